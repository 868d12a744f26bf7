"""With no subcommand, Searchwell serves MCP."""

import gc
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from searchwell.core.client import Searchwell


def serve() -> None:
    # Starting makes many lasting objects and no garbage, so collecting would only slow it.
    gc.disable()
    from searchwell.cli.running import run

    run(_serve, serving=True)


async def _serve(web: "Searchwell") -> None:
    if web.runtime.settings.mcp_port:
        from searchwell.server.http import serve_http as serve_on
    else:
        from searchwell.server.stdio import serve_stdio as serve_on
    gc.freeze()
    gc.enable()
    await serve_on(web)
