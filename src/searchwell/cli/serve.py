"""With no subcommand, Searchwell serves MCP."""

from searchwell.app import App
from searchwell.cli.running import run


def serve() -> None:
    run(_serve, serving=True)


async def _serve(app: App) -> None:
    if app.settings.mcp_port:
        from searchwell.server.http import serve_http

        await serve_http(app)
    else:
        from searchwell.server.stdio import serve_stdio

        await serve_stdio(app)
