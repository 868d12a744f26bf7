"""ddgs's HTTP client is replaced, so nothing leaves the machine."""

import json
from types import SimpleNamespace

import pytest
from ddgs.http_client import HttpClient

from searchwell.errors import BadSetting
from tests.support.web import Response

PAGES = {
    "html.duckduckgo.com": '<div class="body"><h2>Duck</h2><a href="https://a.example/">One</a></div>',
    "www.mojeek.com": '<ul class="results"><li><h2><a href="https://b.example/">Moj</a></h2>'
    '<p class="s">Two</p></li></ul>',
}


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    state = SimpleNamespace(asked={}, pages=dict(PAGES))

    def request(_, method, url, **options):
        host = url.split("/")[2]
        state.asked[host] = options.get("params") or options.get("data")
        text = state.pages.get(host, "")
        return SimpleNamespace(status_code=200 if text else 429, text=text, content=text.encode())

    monkeypatch.setattr(HttpClient, "request", request)
    return state


async def test_the_reply_names_exactly_the_engines_that_saw_the_query(connect, engines):
    async with connect(SEARXNG_URL=None) as agent:
        text = await agent.call("search", query="!w gears", language="de")
    assert "URL: https://a.example/\n   Source: duckduckgo" in text
    assert "URL: https://b.example/\n   Source: mojeek" in text
    assert "went directly to: duckduckgo, brave, mojeek." in text
    assert set(engines.asked) == {*PAGES, "search.brave.com"}
    assert engines.asked["html.duckduckgo.com"] == {"q": '"!w" gears', "b": "", "l": "de-de"}


async def test_being_blocked_everywhere_is_an_error(connect, engines):
    engines.pages.clear()
    async with connect(SEARXNG_URL=None) as agent:
        assert "duckduckgo: no results, or blocked" in await agent.error("search", query="x")


async def test_a_failing_searxng_never_falls_back(agent, searxng, engines):
    searxng["/search"] = Response("", 500)
    await agent.error("search", query="x")
    assert not engines.asked


@pytest.mark.parametrize(
    "settings",
    [
        {"SEARXNG_URL": ""},
        {"SEARXNG_URL": None, "MCP_PROFILE": "relay"},
        {"SEARXNG_URL": None, "MCP_PROFILE": "relay", "SEARCH_BACKEND": "embedded"},
        {"SEARXNG_URL": None, "MCP_PORT": "8080"},
        {"SEARCH_BACKEND": "embedded"},
    ],
)
async def test_the_metasearch_never_starts_by_accident(connect, settings):
    with pytest.raises(BadSetting, match="SEARXNG_URL"):
        async with connect(**settings):
            pass


async def test_addresses_and_snippets_arrive_as_the_engine_sent_them(connect, engines):
    url = "https://a.example/a%20b/C%23?x=%26"
    engines.pages["html.duckduckgo.com"] = (
        f'<div class="body"><h2>Duck</h2><a href="{url}">A <b>vector</b>&lt;int&gt;</a></div>'
    )
    async with connect(SEARXNG_URL=None) as agent:
        text = await agent.call("search", query="x", engines="duckduckgo")
        assert "duckduckgo, brave, mojeek" in await agent.error("search", query="x", engines="bing")
    assert f"URL: {url}\n   Source: duckduckgo\n   A vector<int>" in text
    assert set(engines.asked) == {"html.duckduckgo.com"}


async def test_news_keeps_its_address_and_date(connect, engines):
    item = {"url": "https://a.example/a%20b", "title": "T", "excerpt": "<b>a</b>", "date": 86400}
    # One page serves for both requests: the first only looks for the `vqd` key.
    engines.pages["duckduckgo.com"] = json.dumps({"next": "vqd=1&", "results": [item]})
    async with connect(SEARXNG_URL=None) as agent:
        text = await agent.call("search", query="x", category="news")
    assert text.startswith("1. T [1970-01-02T00:00:00+00:00]\n   URL: https://a.example/a%20b\n")
    assert set(engines.asked) == {"duckduckgo.com"}


@pytest.mark.parametrize(
    ("language", "region"),
    [
        (None, "wt-wt"),
        ("en-GB", "uk-en"),
        ("ja", "jp-jp"),
        ("zh-TW", "tw-tzh"),
        ("ar", "xa-ar"),
        ("de-LU", "de-de"),
        ("sw", "wt-wt"),
    ],
)
async def test_duckduckgo_gets_a_region_that_it_has(connect, engines, language, region):
    async with connect(SEARXNG_URL=None) as agent:
        assert "b.example" in await agent.call("search", query="x", language=language)
    assert engines.asked["html.duckduckgo.com"]["l"] == region
