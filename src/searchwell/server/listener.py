"""Runs uvicorn until a signal comes, and tells whether the requests under way finished."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import HANDLED_SIGNALS

from searchwell.errors import BadSetting, SearchwellError
from searchwell.server.connection import Connection
from searchwell.settings import Settings

IDLE_SECONDS = 120
DRAIN_SECONDS = 30


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # With uvicorn's own handler, the SDK's event streams hear the signal and drop their
        # replies, and the process dies of it afterwards with its resources still open.
        def stop(*_: object) -> None:
            self.should_exit = True

        before = {number: signal.signal(number, stop) for number in HANDLED_SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


async def listen(app: ASGIApp, settings: Settings) -> None:
    """Serves until SIGTERM or SIGINT, then lets the requests under way finish."""
    proxies = [str(network) for network in settings.mcp_trusted_proxies]
    config = uvicorn.Config(
        app,
        host=(settings.mcp_host or "").strip("[]"),
        port=settings.mcp_port or 0,
        http=Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(proxies),
        forwarded_allow_ips=proxies,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = _Server(config)
    try:
        await server.serve()
    except SystemExit as failure:  # uvicorn's answer to a port that it cannot bind
        raise BadSetting(
            f"Cannot listen on {address(settings)}. Check MCP_HOST and MCP_PORT.",
            quote=str(failure.__context__),
        ) from None
    if server.server_state.tasks:
        raise SearchwellError(f"Requests still under way after {DRAIN_SECONDS} s were cut off.")


def address(settings: Settings) -> str:
    return f"{settings.mcp_host or ''}:{settings.mcp_port}"
