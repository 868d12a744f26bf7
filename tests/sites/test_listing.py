import itertools
import json
import re
import time

import pytest

import searchwell
from searchwell.sites import traps
from tests.support.sites import page, pages_asked, sitemap
from tests.support.web import Response, redirect


async def test_pages_are_listed_once_and_only_under_the_path(agent, site, forbidden):
    links = {
        "A": "a#one",
        "again": "a?utm_source=x#two",
        "moved": "old",
        "home": "index.html",
        "up": "/blog",
        "sly": "..%2fblog",
        "away": "away",
        "inside": forbidden.url,
        "picture": "a.png",
        "private": "private/x",
    }
    site["/robots.txt"] = "User-agent: *\nDisallow: /docs/private"
    site["/docs/"], site["/docs/a"], site["/docs/b"] = page("Home", **links), page("A|1"), page("B")
    site["/docs/old"], site["/docs/away"] = redirect("/docs/"), redirect("/blog")
    site["/sitemap.xml"] = sitemap(f"{site.url}/docs/b", f"{site.url}/blog", forbidden.url)
    text = await agent.call("crawl_site", url=f"{site.url}/docs/")
    rows = re.findall(rf"(?m)^\| \d \| {site.url}(\S+) \| (.*?) \| Nothing", text)
    assert rows == [("/docs/", "Home"), ("/docs/a", "A\\|1"), ("/docs/b", "B")]
    assert text.startswith("Strategy: sitemap") and "robots.txt disallows" in text
    assert set(pages_asked(site)) == {f"/docs/{name}" for name in ("", "a", "b", "old", "away")}
    assert (len(site.seen("/docs/a")), forbidden.requests) == (1, [])


async def test_paths_and_a_count_limit_the_list(web, site):
    site["*"] = lambda request: page(request.path)
    site["/"] = page("Home", **{path: path for path in ("a/1", "a/old/2", "b/3", "a/4", "a/5")})
    found = await web.map(site.url, include_path="/a/", exclude_path=["a/old"], max_pages=2)
    assert [entry.title for entry in found] == ["/a/1", "/a/4"]
    assert "max_pages" in found.notes[0]
    site.requests.clear()
    assert len(await web.map(site.url, titles=False, max_pages=6)) == 6
    assert not pages_asked(site)


@pytest.mark.parametrize(
    ("following", "most"),
    [
        (lambda n: f"/events/{2026 + n // 12}/{n % 12 + 1:02}/", traps.MAX_DATED),
        (lambda n: f"/list?offset={n}", traps.MAX_VARIANTS),
        (lambda n: "more/", traps.MAX_REPEATS),
    ],
)
async def test_an_endless_site_ends(web, site, following, most):
    count = itertools.count()
    site["*"] = lambda request: page(request.target, Next=following(next(count)))
    found = await web.map(site.url, max_pages=500)
    assert len(found) == most + 1 and "followed" in found.notes[0]


async def test_an_oversized_sitemap_is_named_and_spoils_nothing(library, site):
    site["/"], site["/sitemap.xml"] = page("Home"), sitemap(*["/x"] * 1000)
    async with library(max_body_bytes=5000) as web:
        found = await web.map(site.url)
    assert len(found) == 1 and "MAX_BODY_BYTES" in found.notes[0]


@pytest.mark.parametrize("robots", [Response("", 503), Response("", 429), redirect("/robots.txt")])
async def test_a_robots_txt_that_cannot_be_reached_stops_a_crawl(web, site, robots):
    site["/"], site["/robots.txt"] = page("Home"), robots
    with pytest.raises(searchwell.Unavailable, match=r"robots\.txt cannot be reached"):
        await web.crawl(site.url)
    assert not pages_asked(site)


async def test_a_forbidden_site_is_refused_as_such(web, forbidden):
    with pytest.raises(searchwell.Refused, match="non-public"):
        await web.crawl(forbidden.url)
    assert not forbidden.requests


async def test_the_site_sets_the_pace(web, site):
    times, answers = [], [Response("", 429, headers={"Retry-After": "1"}), page("A")]
    site["/robots.txt"], site["/"] = "User-agent: *\nCrawl-delay: 0.2", page("Home", A="a", B="b")
    site["/a"] = lambda _: (times.append(time.monotonic()), answers.pop(0))[1]
    site["/b"] = page("B")
    assert [each.title for each in await web.crawl(site.url)] == ["Home", "A", "B"]
    assert times[1] - times[0] >= 1


async def test_access_rules_hold_for_every_page_and_the_trail_lists_them(library, site, tmp_path):
    site["*"] = lambda request: page(request.path, A="/a", Secret="/hr/x")
    (rules := tmp_path / "access.json").write_text('{"default": {"block": ["127.0.0.1/hr"]}}')
    async with library(access_file=rules, audit_log_file=(trail := tmp_path / "trail")) as web:
        listed = await web.map(site.url, max_pages=3, titles=False)
        await web.crawl(site.url)
    assert [entry.url for entry in listed] == [f"{site.url}/", f"{site.url}/a"]
    assert not site.seen("/hr/x")
    shown = json.loads(trail.read_text().splitlines()[-1])["shown"]
    assert [each["url"] for each in shown] == [f"{site.url}/", f"{site.url}/a"]
