"""uvicorn, with what it lacks: a deadline and a size for a request's arrival, and an exit code."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import HANDLED_SIGNALS

from searchwell.errors import BadSetting, SearchwellError
from searchwell.settings import Settings

READ_SECONDS = 30
IDLE_SECONDS = 120
DRAIN_SECONDS = 30
MAX_HEAD_BYTES = 65_536


class _Connection(HttpToolsProtocol):
    _clock: asyncio.TimerHandle | None = None
    _head_bytes: int | None = None  # None once the headers are in

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"request headers over {MAX_HEAD_BYTES} bytes\n")
        # Any byte stops uvicorn's idle timer, even one that begins no request.
        if self._clock is None and self.cycle.response_complete:
            self._start_clock()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0
        self._start_clock()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._stop_clock()
        super().on_message_complete()

    def _start_clock(self) -> None:
        self._stop_clock()
        self._clock = self.loop.call_later(READ_SECONDS, self.transport.close)

    def _stop_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
        self._clock = None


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
        http=_Connection,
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
