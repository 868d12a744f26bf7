"""One client, over standard input and output."""

import sys

from mcp.server.stdio import stdio_server

from searchwell.app import App
from searchwell.call import Call
from searchwell.server.pipes import Replies, standard_streams
from searchwell.server.protocol import mcp_server
from searchwell.settings.banner import banner
from searchwell.tools.catalogue import offered


async def serve_stdio(app: App) -> None:
    toolbox = app.toolbox(offered(app.core, app.settings), fenced=True)
    server = mcp_server(app.settings.profile.server_name, toolbox, lambda _: Call())
    facts = {"mode": "stdio", "tools": ", ".join(toolbox.tools), **app.facts()}
    print(banner(app.settings, facts), file=sys.stderr)
    stdin, stdout = standard_streams()
    async with stdio_server(stdin, stdout) as (incoming, outgoing):  # type: ignore[arg-type]
        options = server.create_initialization_options()
        await server.run(incoming, Replies(stdout, outgoing), options)
    await stdout.flush()
