"""One client, over standard input and output."""

import sys

from mcp.server.stdio import stdio_server

from searchwell.call import Call
from searchwell.core.client import Searchwell
from searchwell.server.pipes import Replies, standard_streams
from searchwell.server.protocol import mcp_server
from searchwell.settings.banner import banner
from searchwell.tools.toolbox import Toolbox


async def serve_stdio(web: Searchwell) -> None:
    runtime, toolbox = web.runtime, Toolbox(web)
    server = mcp_server(runtime.settings.profile.server_name, toolbox, lambda _: Call())
    facts = {"mode": "stdio", "tools": ", ".join(toolbox.tools), **runtime.facts()}
    print(banner(runtime.settings, facts), file=sys.stderr)
    stdin, stdout = standard_streams()
    async with stdio_server(stdin, stdout) as (incoming, outgoing):  # type: ignore[arg-type]
        options = server.create_initialization_options()
        await server.run(incoming, Replies(stdout, outgoing), options)
    await stdout.flush()
