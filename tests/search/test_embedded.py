"""ddgs's HTTP client is replaced, so nothing leaves the machine."""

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
