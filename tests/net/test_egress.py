import asyncio
import gzip
import threading
import time
from ipaddress import ip_address

import pytest

from tests.support.programs import free_port
from tests.support.web import Response, article, redirect


async def test_a_private_address_is_refused(agent, forbidden):
    error = await agent.error("fetch_url", url=forbidden.url)
    assert "Internal/private addresses are not allowed" in error
    assert "FETCH_ALLOWED_HOSTS" in error
    assert not forbidden.requests


@pytest.mark.parametrize("host", ["127.0.0.2", "inside.example"])
async def test_redirect_to_a_private_address_is_refused(connect, site, forbidden, host):
    site["/"] = redirect(f"http://{host}:{forbidden.port}/")
    async with connect({"inside.example": "127.0.0.2"}) as agent:
        assert "non-public address" in await agent.error("fetch_url", url=site.url)
    assert not forbidden.requests


async def test_one_private_address_among_several_refuses_the_host(connect, site):
    async with connect({"a.example": ["127.0.0.1", "127.0.0.2"]}) as agent:
        assert "non-public" in await agent.error("fetch_url", url=f"http://a.example:{site.port}/")
    assert not site.requests


async def test_the_checked_address_is_the_one_dialled(connect, site):
    site["/"] = article("Outside.")
    answers = iter(["127.0.0.1"])

    async def rebinding(_):
        return [ip_address(next(answers, "127.0.0.2"))]

    async with connect(resolver=rebinding, RESPECT_ROBOTS="false") as agent:
        assert "Outside." in await agent.call("fetch_url", url=f"http://a.example:{site.port}/")
    assert site.requests[0].headers["Host"] == f"a.example:{site.port}"


async def test_an_allowed_host_is_read_and_not_shared_with_a_stricter_server(connect, forbidden):
    names, url = {"wiki.example": "127.0.0.2"}, f"http://wiki.example:{forbidden.port}/"
    async with connect(names, FETCH_ALLOWED_HOSTS="Wiki.Example.") as agent:
        assert "internal" in await agent.call("fetch_url", url=url)
    async with connect(names) as agent:
        assert "non-public" in await agent.error("fetch_url", url=url)


async def test_fake_ip_dns_is_explained(connect):
    async with connect({"*": "198.18.0.7"}) as agent:
        error = await agent.error("fetch_url", url="https://a.example/")
    assert "fake-IP DNS" in error
    assert "FETCH_ALLOWED_CIDRS=198.18.0.0/15" in error


@pytest.mark.parametrize("url", ["file:///etc/hostname", "/etc/hostname", "ftp://a.example/"])
async def test_only_web_addresses_are_read(agent, site, url):
    assert "Only http/https URLs" in await agent.error("fetch_url", url=url)
    site["/"] = redirect("file:///etc/hostname")
    assert "Only http/https URLs" in await agent.error("fetch_url", url=site.url)


async def test_a_redirect_loop_ends(agent, site):
    site["/"] = redirect("/")
    assert "redirects more than 10 times" in await agent.error("fetch_url", url=site.url)


async def test_requests_are_honest_and_carry_no_cookies(agent, site):
    site["*"] = Response(article("Hello."), headers={"Set-Cookie": "who=first"})
    await agent.call("fetch_url", url=f"{site.url}/a")
    await agent.call("fetch_url", url=f"{site.url}/b")
    (request,) = site.seen("/b")
    assert request.headers["User-Agent"].startswith("searchwell/")
    assert "Cookie" not in request.headers


async def test_the_size_limit_holds_after_decompression(connect, site):
    packed = gzip.compress(b"a" * 5_000_000)
    site["/"] = Response(packed, type="text/plain", headers={"Content-Encoding": "gzip"})
    async with connect(MAX_BODY_BYTES=100_000) as agent:
        assert "MAX_BODY_BYTES" in await agent.error("fetch_url", url=site.url)


async def test_a_garbled_body_is_an_error(agent, site):
    site["/"] = Response(b"not gzip", type="text/plain", headers={"Content-Encoding": "gzip"})
    assert "broken or incomplete" in await agent.error("fetch_url", url=site.url)


async def test_a_dead_host_is_named_as_such(agent, monkeypatch, site):
    assert "does not resolve" in await agent.error("fetch_url", url="https://gone.example/")
    monkeypatch.setenv("HTTPS_PROXY", site.url)
    error = await agent.error("fetch_url", url=f"http://127.0.0.1:{free_port()}/")
    assert "Could not connect" in error
    assert "FETCH_PROXY" in error
    assert not site.requests


class Drip:
    def __init__(self):
        self.started, self.stopped = threading.Event(), threading.Event()

    def __iter__(self):
        self.started.set()
        try:
            for _ in range(1200):
                yield b"x"
                time.sleep(0.05)
        except GeneratorExit:
            self.stopped.set()


async def test_a_dripping_site_ends_at_the_deadline(connect, site):
    site["/"] = Response(Drip(), type="text/html")
    async with connect(TOOL_TIMEOUT_SECONDS=0.5) as agent:
        assert "too slow" in await agent.error("fetch_url", url=site.url)


async def test_a_cancelled_call_hangs_up(spawn, site):
    drip = Drip()
    site["/"] = Response(drip, type="text/html")
    async with spawn(TOOL_TIMEOUT_SECONDS=120) as agent:
        call = asyncio.create_task(agent.call("fetch_url", url=site.url))
        assert await asyncio.to_thread(drip.started.wait, 30)
        call.cancel()
        assert await asyncio.to_thread(drip.stopped.wait, 30)
