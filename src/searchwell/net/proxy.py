"""The browser's only way out: a loopback HTTP proxy in front of Egress.

Each page has its own, with its own password, so finding the port gains another process nothing.
"""

import asyncio
import contextvars
import secrets
from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Self

import h11
import httpcore2

from searchwell import urls
from searchwell.errors import SearchwellError
from searchwell.net.decoding import paced
from searchwell.net.egress import Egress
from searchwell.urls import Url

MAX_PAGE_BYTES = 100_000_000  # both ways, over all of a page's connections
_CHUNK = 65536
_PASSWORD_SECONDS = 10
_CHALLENGE = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\n"
    b'Proxy-Authenticate: Basic realm="page"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
)
_HOP_BY_HOP = (b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection")


class Proxy:
    """`check` can refuse a URL. Of a tunnel it is shown the origin, since that is all we see."""

    username = "page"

    def __init__(self, egress: Egress, check: Callable[[Url], None]) -> None:
        self._egress, self._check = egress, check
        self.password = secrets.token_urlsafe()
        self._failures: dict[tuple[str, int], SearchwellError] = {}
        self._connections: set[asyncio.Task[None]] = set()
        self._bytes = 0

    async def __aenter__(self) -> Self:
        # Connections belong to the call that opened the proxy, so that it learns their hosts.
        accept = partial(self._accept, contextvars.copy_context())
        self._server = await asyncio.start_server(accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    @property
    def overspent(self) -> bool:
        return self._bytes > MAX_PAGE_BYTES

    def failure(self, url: Url) -> SearchwellError | None:
        """Why this URL's host was not reached. The browser only sees a closed connection."""
        return self._failures.get((url.host, url.port))

    def _accept(
        self, call: contextvars.Context, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if not self._server.is_serving():
            writer.close()
            return
        connection = asyncio.create_task(self._serve(_Client(reader, writer)), context=call.copy())
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: "_Client") -> None:
        with suppress(OSError, h11.ProtocolError, SearchwellError):
            async with asyncio.timeout(_PASSWORD_SECONDS):
                request = await client.receive()
            if not isinstance(request, h11.Request):
                return
            if not self._has_password(request):
                await client.write(_CHALLENGE)
                return
            tunnel, target = request.method == b"CONNECT", request.target.decode()
            url = urls.parse(f"https://{target}" if tunnel else target)
            try:
                self._check(url)
                await (self._tunnel(client, url) if tunnel else self._relay(client, request, url))
            except SearchwellError as error:
                self._failures[url.host, url.port] = error

    def _has_password(self, request: h11.Request) -> bool:
        expected = b"Basic " + b64encode(f"{self.username}:{self.password}".encode())
        given = dict(request.headers).get(b"proxy-authorization", b"")
        return secrets.compare_digest(given, expected)

    async def _relay(self, client: "_Client", request: h11.Request, url: Url) -> None:
        """One request to a connection: the browser would reuse it for any other host."""
        body = bytearray()
        while isinstance(part := await client.receive(), h11.Data):
            body += self._counted(part.data)
        headers = _end_to_end(request.headers.raw_items())
        async with self._egress.relay(request.method, url, headers, bytes(body)) as reply:
            headers = [*_end_to_end(reply.headers), (b"Connection", b"close")]
            await client.send(h11.Response(status_code=reply.status, headers=headers))
            async for chunk in paced(reply.aiter_stream()):
                await client.send(h11.Data(self._counted(chunk)))
            await client.send(h11.EndOfMessage())

    async def _tunnel(self, client: "_Client", url: Url) -> None:
        async with self._egress.connect(url) as site:
            await client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            pumps = [
                asyncio.create_task(self._pump(client.read, site.write)),
                asyncio.create_task(self._pump(site.read, client.write)),
            ]
            try:
                await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for pump in pumps:
                    pump.cancel()
                await asyncio.gather(*pumps, return_exceptions=True)

    async def _pump(
        self, read: Callable[[int], Awaitable[bytes]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        with suppress(OSError, httpcore2.NetworkError):
            while chunk := await read(_CHUNK):
                await write(self._counted(chunk))

    def _counted(self, chunk: bytes) -> bytes:
        self._bytes += len(chunk)
        if self.overspent:
            raise ConnectionAbortedError
        return chunk


def _end_to_end(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP]


class _Client:
    """One connection from the browser."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.read, self._writer = reader.read, writer
        self._http = h11.Connection(h11.SERVER)

    async def receive(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self.read(_CHUNK))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.write(self._http.send(event) or b"")

    async def write(self, data: bytes) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(data)
        await self._writer.drain()
