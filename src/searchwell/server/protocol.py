"""A Toolbox as an MCP server."""

import base64
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from searchwell import __version__
from searchwell.call import Call
from searchwell.core.guard import Reply
from searchwell.tools.tool import Tool
from searchwell.tools.toolbox import Toolbox

Context = ServerRequestContext[Any, Any]


def mcp_server(
    name: str,
    toolbox: Toolbox,
    caller: Callable[[Context], Call],
    running: Callable[[Context], AbstractAsyncContextManager[object]] = nullcontext,
) -> Server[Any]:
    """Each tool call runs inside `running`, which may refuse or cancel it."""

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        listed = toolbox.listed(caller(context))
        return types.ListToolsResult(tools=[_described(*each) for each in listed])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = caller(context)
        call.progress = context.session.report_progress
        async with running(context):
            reply = await toolbox.invoke(params.name, params.arguments or {}, call)
        return types.CallToolResult(content=[_block(reply)], is_error=reply.error is not None)

    def input_schema(name: str) -> dict[str, Any] | None:
        return toolbox.tools[name].schema if name in toolbox.tools else None

    server: Server[Any] = Server(
        name,
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=input_schema,
    )
    server.middleware.clear()  # the SDK's own spans would bypass redaction
    return server


def _described(tool: Tool[Any], schema: dict[str, Any]) -> types.Tool:
    hints = (
        types.ToolAnnotations(read_only_hint=False, idempotent_hint=True, open_world_hint=False)
        if tool.kind == "admin"
        else types.ToolAnnotations(read_only_hint=True, open_world_hint=True)
    )
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=schema,
        annotations=hints,
    )


def _block(reply: Reply) -> types.TextContent | types.ImageContent:
    if image := reply.image:
        data = base64.b64encode(image.data).decode()
        return types.ImageContent(type="image", data=data, mime_type=image.mime_type)
    return types.TextContent(type="text", text=reply.text)
