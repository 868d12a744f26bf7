import asyncio
import threading

import pytest
from protego import Protego

from searchwell.read import robots
from tests.support.web import Response, article, redirect


def rules(text):
    return Response(text, type="text/plain")


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("User-agent: *\nDisallow: /a", "/a/b", False),
        ("User-agent: *\nDisallow: /a\nAllow: /a/b", "/a/b", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.php$", "/x/y.php", False),
        ("User-agent: *\nDisallow: /*.php$", "/y.php?z", True),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", False),
        ("\ufeffUser-agent: *\r\nDisallow: / # all\r\n", "/a", False),
        ("User-agent: *\nDisallow: /\n\nUser-agent: SearchWell/2\nDisallow:", "/a", True),
        ("User-agent: a\nUser-agent: searchwell\nDisallow: /", "/a", False),
        ("User-agent: search\nDisallow: /", "/a", True),
        ("User-agent: *\nDisallow: /a\n" + "# padding\n" * 60_000, "/a", False),
    ],
    ids=range(11),
)
async def test_rules_match_as_the_rfc_says(agent, site, text, path, allowed):
    site["/robots.txt"], site["*"] = rules(text), article("The page.")
    if allowed:
        assert "The page." in await agent.call("fetch_url", url=site.url + path)
    else:
        error = await agent.error("fetch_url", url=site.url + path)
        assert f"robots.txt disallows fetch: {site.url}{path}" in error
        assert [request.path for request in site.requests] == ["/robots.txt"]


async def test_a_disallow_reaches_no_service(connect, site, new_web):
    site["/robots.txt"], service = rules("User-agent: *\nDisallow: /"), new_web()
    services = {"FIRECRAWL_URL": service.url, "WAYBACK_URL": service.url}
    async with connect(**services, WAYBACK_ENABLED=True) as agent:
        assert "robots.txt disallows" in await agent.error("fetch_url", url=site.url)
    assert not service.requests


async def test_a_redirect_to_a_disallowed_page_is_not_followed(agent, site, new_web):
    other = new_web()
    site["/"], other["/robots.txt"] = (
        redirect(f"{other.url}/x"),
        rules("User-agent: *\nDisallow: /"),
    )
    assert "robots.txt disallows" in await agent.error("fetch_url", url=site.url)
    assert not other.seen("/x")


async def test_one_download_serves_concurrent_calls_and_a_restart(connect, site):
    site["/robots.txt"], site["*"] = rules("User-agent: *\nDisallow: /no"), article("The page.")
    async with connect() as agent:
        await asyncio.gather(*(agent.call("fetch_url", url=f"{site.url}/{n}") for n in range(8)))
        await agent.call("clear_cache")
    async with connect() as agent:
        assert "robots.txt" in await agent.error("fetch_url", url=f"{site.url}/no")
    assert len(site.seen("/robots.txt")) == 1


@pytest.mark.parametrize(("status", "downloads"), [(404, 1), (403, 1), (429, 2)])
async def test_only_a_failed_download_is_soon_repeated(agent, site, monkeypatch, status, downloads):
    monkeypatch.setattr(robots, "RETRY_SECONDS", 0)
    site["/robots.txt"] = Response("User-agent: *\nDisallow: /", status)
    site["*"] = article("The page.")
    for path in "ab":
        assert "The page." in await agent.call("fetch_url", url=f"{site.url}/{path}")
    assert len(site.seen("/robots.txt")) == downloads


async def test_a_server_error_refuses_the_whole_site(agent, site):
    site["/robots.txt"], site["/"] = Response("", 503), article("The page.")
    for _ in range(2):
        assert "robots.txt answered HTTP 503" in await agent.error("fetch_url", url=site.url)
    assert [request.path for request in site.requests] == ["/robots.txt"]


async def test_the_refusal_ends_after_its_minute(agent, site, monkeypatch):
    monkeypatch.setattr(robots, "ERROR_SECONDS", 0)
    site["/robots.txt"], site["/"] = Response("", 500), article("The page.")
    await agent.error("fetch_url", url=site.url)
    site["/robots.txt"] = rules("")
    assert "The page." in await agent.call("fetch_url", url=site.url)


async def test_a_file_that_hangs_allows(agent, site, monkeypatch):
    monkeypatch.setattr(robots, "_WAIT_SECONDS", 0.1)
    done = threading.Event()
    site["/robots.txt"], site["/"] = lambda _: str(done.wait(30)), article("The page.")
    assert "The page." in await agent.call("fetch_url", url=site.url)
    done.set()


async def test_a_file_that_has_moved_still_applies(agent, site):
    site["/robots.txt"], site["/moved"] = redirect("/moved"), rules("User-agent: *\nDisallow: /")
    assert "robots.txt disallows" in await agent.error("fetch_url", url=site.url)


async def test_a_file_cannot_redirect_to_a_forbidden_host(agent, site, forbidden):
    site["/robots.txt"], site["/"] = redirect(forbidden.url), article("The page.")
    assert "The page." in await agent.call("fetch_url", url=site.url)
    assert not forbidden.requests


@pytest.mark.parametrize("settings", [{"RESPECT_ROBOTS": "false"}, {"MCP_PROFILE": "relay"}])
async def test_it_can_be_off(connect, site, settings):
    site["/"] = article("The page.")
    async with connect(**settings) as agent:
        await agent.call("searxng_read_url", url=site.url)
    assert not site.seen("/robots.txt")


async def test_a_long_match_runs_off_the_loop(agent, site, monkeypatch):
    threads, match = [], Protego.can_fetch
    monkeypatch.setattr(
        Protego, "can_fetch", lambda *given: threads.append(threading.get_ident()) or match(*given)
    )
    site["/robots.txt"] = rules("User-agent: *\n" + "Disallow: /*a*b\n" * 200)
    assert "disallows" in await agent.error("fetch_url", url=f"{site.url}/{'a' * 5000}b")
    assert threads and threading.get_ident() not in threads
