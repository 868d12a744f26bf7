"""Cookies, meta refreshes and routes: the ways to a page that are not its URL alone."""

import pytest

from searchwell import urls
from tests.support.agent import found, hit
from tests.support.web import Response, article

TEXT = "Pilots now board at buoy nine."


def stub(target):
    return f'<meta http-equiv="refresh" content="0; url={target}"><p>Redirecting…</p>'


def gate(closed):
    return lambda request: article(TEXT) if request.headers["Cookie"] == "seen=1" else closed


async def test_a_redirects_cookie_is_kept_for_that_call_only(agent, site):
    site["/"] = gate(Response(status=302, headers={"Set-Cookie": "seen=1", "Location": "/"}))
    for _ in range(2):
        assert TEXT in await agent.call("fetch_url", url=site.url, force_refresh=True)
    assert [request.headers["Cookie"] for request in site.seen("/")] == [None, "seen=1"] * 2


async def test_a_cookie_does_not_follow_to_another_host(connect, site):
    elsewhere = f"http://b.example:{site.port}/b"
    site["/a"] = Response(status=302, headers={"Set-Cookie": "seen=1", "Location": elsewhere})
    site["/b"] = article(TEXT)
    async with connect({"*": "127.0.0.1"}) as agent:
        await agent.call("fetch_url", url=f"http://a.example:{site.port}/a")
    assert site.seen("/b")[0].headers["Cookie"] is None


async def test_a_meta_refresh_is_followed_with_its_cookie(agent, site):
    site["/old"], site["/new"] = Response(stub("new"), headers={"Set-Cookie": "seen=1"}), gate("")
    page = await agent.web.read(f"{site.url}/old")
    assert (page.url, page.text, page.hops) == (f"{site.url}/new", TEXT, (f"{site.url}/new",))


async def test_a_meta_refresh_meets_the_address_policy_and_robots_txt(agent, site, forbidden):
    site["/in"], site["/no"] = stub(forbidden.url), stub("/private")
    site["/robots.txt"] = Response("User-agent: *\nDisallow: /private", type="text/plain")
    assert "non-public" in await agent.error("fetch_url", url=f"{site.url}/in")
    assert f"disallows fetch: {site.url}/no " in await agent.error(
        "fetch_url", url=f"{site.url}/no"
    )
    assert not forbidden.requests and not site.seen("/private")


async def test_a_loop_of_meta_refreshes_ends(agent, site):
    site["/a"], site["/b"] = stub("/b"), stub("/a")
    assert "keeps redirecting" in await agent.error("fetch_url", url=f"{site.url}/a")


@pytest.mark.parametrize(
    ("fragment", "route"),
    [("#/pumps?x=1", "#/pumps?x=1"), ("#!/a", "#!/a"), ("#!a", "#!a"), ("#/", ""), ("#a/b", "")],
)
def test_only_a_route_is_part_of_an_address(fragment, route):
    url = urls.parse(f"https://a.example/app/{fragment}")
    assert (url.href, url.target) == (f"https://a.example/app/{route}", "/app/")


async def test_two_routes_are_two_results(agent, searxng):
    addresses = [f"https://a.example/app/#/{name}" for name in ("pumps", "tides")]
    searxng["/search"] = found(*map(hit, addresses))
    assert [result.url for result in (await agent.web.search("x")).results] == addresses


async def test_a_route_that_no_script_showed_says_so(agent, site):
    site["/app/"] = article("The home page. " * 30) + '<script src="/app.js"></script>'
    text = await agent.call("fetch_url", url=f"{site.url}/app/#/pumps")
    assert f"URL: {site.url}/app/#/pumps\n" in text and "scripts, which did not run" in text
