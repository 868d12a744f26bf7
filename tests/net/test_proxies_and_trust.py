import asyncio
import ssl
from contextlib import asynccontextmanager

import pytest
import trustme

from tests.support.agent import found, hit
from tests.support.web import article


@asynccontextmanager
async def socks_proxy(port):
    """Sends every connection to one loopback port, and notes the host asked for."""
    asked = []

    async def pipe(source, sink):
        while data := await source.read(65536):
            sink.write(data)
        sink.close()

    async def serve(reader, writer):
        await reader.read(16)
        writer.write(b"\x05\x00")
        asked.append((await reader.read(300))[5:-2].decode())
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        from_site, to_site = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, to_site), pipe(from_site, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
    server.close()


async def test_pages_go_through_fetch_proxy_and_are_still_checked(connect, site):
    site["/page"] = article("By proxy.")
    proxy = site.url.replace("://", "://me:proxy-secret@")
    async with connect({"inside.example": "127.0.0.2"}, FETCH_PROXY=proxy) as agent:
        assert "By proxy." in await agent.call("fetch_url", url="http://far.example/page")
        assert "non-public" in await agent.error("fetch_url", url="http://inside.example/page")
    (request,) = site.seen("/page")
    assert request.target.startswith("http://far.example")
    assert request.headers["Proxy-Authorization"].startswith("Basic ")


async def test_socks_works_for_pages_and_services(connect, site, monkeypatch):
    site["/"], site["/search"] = article("By socks."), found(hit("https://a.example/"))
    async with socks_proxy(site.port) as (proxy, asked):
        monkeypatch.setenv("HTTP_PROXY", proxy)
        async with connect(FETCH_PROXY=proxy, SEARXNG_URL="http://sx.example") as agent:
            assert "By socks." in await agent.call("fetch_url", url="http://far.example/")
            assert "a.example" in await agent.call("search", query="x")
    assert set(asked) == {"far.example", "sx.example"}


async def test_a_socks_proxy_that_hangs_up_is_named(connect):
    async def hang_up(reader, writer):
        await reader.read(16)
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        proxy = f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with connect(FETCH_PROXY=proxy) as agent:
            assert "FETCH_PROXY" in await agent.error("fetch_url", url="http://far.example/")


@pytest.mark.parametrize(
    ("host", "exempt"),
    [
        ("localhost", "localhost"),
        ("localhost", "a.example,*"),
        ("localhost", "a.example, LOCALHOST:{port}"),
        ("127.0.0.1", "http://127.0.0.1"),
        ("127.0.0.1", "::1, 127.0.0.0/8"),
    ],
)
async def test_no_proxy_exempts_searxng(connect, site, searxng, monkeypatch, host, exempt):
    monkeypatch.setenv("HTTP_PROXY", site.url)
    monkeypatch.setenv("NO_PROXY", exempt.format(port=searxng.port))
    async with connect(SEARXNG_URL=f"http://{host}:{searxng.port}") as agent:
        await agent.call("search", query="x")
    assert searxng.requests
    assert not site.requests


@pytest.mark.parametrize("trusted", [True, False])
async def test_a_private_ca_works_through_ssl_cert_file(spawn, new_web, tmp_path, trusted):
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    web = new_web(tls=context)
    web["/"], web["/search"] = article("Over TLS."), found(hit("https://a.example/", "Over TLS."))
    bundle = tmp_path / "ca.pem" if trusted else None
    async with spawn(SEARXNG_URL=web.url, SSL_CERT_FILE=bundle) as agent:
        ask, expected = (agent.call, "Over TLS.") if trusted else (agent.error, "SSL_CERT_FILE")
        assert expected in await ask("fetch_url", url=web.url)
        assert expected in await ask("search", query="x")
