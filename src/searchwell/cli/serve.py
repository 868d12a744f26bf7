"""With no subcommand, Searchwell serves MCP."""

from searchwell.cli.running import run
from searchwell.server.stdio import serve_stdio


def serve() -> None:
    run(serve_stdio, serving=True)
