"""A byte stream to a host, through the operator's proxy."""

from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import httpcore2

# The library speaks SOCKS only on behalf of its own requests, and exports no handshake.
from httpcore2._async.socks_proxy import _init_socks5_connection

from searchwell.net import wire
from searchwell.urls import Url

_SOCKS_PORT = 1080


@asynccontextmanager
async def through(
    proxy: httpcore2.Proxy, url: Url, seconds: float
) -> AsyncIterator[httpcore2.AsyncNetworkStream]:
    host = f"[{url.host}]" if ":" in url.host else url.host
    there = proxy.url
    if there.scheme.startswith(b"socks"):
        sockets: httpcore2.AsyncNetworkBackend = httpcore2.AnyIOBackend()
        stream = await sockets.connect_tcp(there.host.decode(), there.port or _SOCKS_PORT, seconds)
        async with aclosing(stream):
            await _init_socks5_connection(
                stream, host=url.host.encode(), port=url.port, auth=proxy.auth
            )
            yield stream
        return
    target = f"{host}:{url.port}".encode()
    headers = [(b"Host", target)]
    if proxy.auth:
        headers.append((b"Proxy-Authorization", b"Basic " + b64encode(b":".join(proxy.auth))))
    async with (
        httpcore2.AsyncConnectionPool(ssl_context=wire.tls_context()) as pool,
        pool.stream(
            "CONNECT",
            httpcore2.URL(scheme=there.scheme, host=there.host, port=there.port, target=target),
            headers=headers,
            extensions={"timeout": {"connect": seconds}},
        ) as reply,
    ):
        if not 200 <= reply.status < 300:
            raise httpcore2.ProxyError(f"HTTP {reply.status}")
        yield reply.extensions["network_stream"]
