import base64
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import pytest

from tests.support.agent import found, hit
from tests.support.programs import free_port
from tests.support.web import Response, redirect


async def test_results_are_listed_in_each_layout(agent, searxng):
    searxng["/search"] = found(
        hit("https://a.example/", "A", "First.", publishedDate="2026-03-04T05:06:07.5+02:00"),
        hit("https://b.example/", "B", "", engines=["beta", "alpha"]),
        hit(None),
    )
    assert await agent.call("search", query="x") == (
        "1. A [2026-03-04T05:06:07+02:00]\n   URL: https://a.example/\n   Source: alpha\n   First."
        "\n\n2. B\n   URL: https://b.example/\n   Source: alpha"
    )
    assert await agent.call("searxng_web_search", query="x") == (
        "Title: A\nURL: https://a.example/\nSnippet: First.\nEngines: alpha\n\n---\n"
        "Title: B\nURL: https://b.example/\nSnippet: \nEngines: alpha, beta\n"
    )


async def test_filters_and_credentials_reach_searxng(connect, searxng):
    searxng["/search"] = found(hit("https://a.example/"))
    async with connect(AUTH_USERNAME="me", AUTH_PASSWORD="pässword") as agent:
        await agent.call("search", query="x", category="it", time_range="week", language="de")
        await agent.call(
            "searxng_web_search", query="x", safesearch="1", categories="news, it", pageno=2
        )
    first, second = searxng.requests
    common = {"q": "x", "format": "json", "locale": "en", "timeout_limit": "8.0"}
    assert first.params == common | {
        "categories": "it",
        "pageno": "1",
        "time_range": "week",
        "language": "de",
    }
    assert second.params == common | {"categories": "news,it", "pageno": "2", "safesearch": "1"}
    assert base64.b64decode(first.headers["Authorization"][6:]).decode() == "me:pässword"
    assert "text/html" in first.headers["Accept"]
    assert first.headers["Accept-Language"] == "*"


@pytest.mark.parametrize("ending", ["/sx", "/sx/", "/sx/search", "/sx/search?q=<query>"])
async def test_a_sub_path_is_reached_however_it_is_written(connect, searxng, ending):
    searxng["/sx/search"] = found(hit("https://a.example/"))
    async with connect(SEARXNG_URL=searxng.url + ending) as agent:
        assert "a.example" in await agent.call("search", query="x")


async def test_answers_and_infoboxes_are_shown_briefly(agent, searxng):
    searxng["/search"] = found(
        answers=[{"answer": "42 km", "url": None}, {"translations": [{"text": "Zahnrad"}]}],
        infoboxes=[
            {
                "infobox": "Gear",
                "id": "https://a.example/gear",
                "content": "A wheel with teeth. " * 100,
                "attributes": [{"label": "Teeth", "value": "12"}, {"label": "Map", "image": {}}],
            }
        ],
    )
    text = await agent.call("search", query="x")
    assert text.startswith("Answer: 42 km\nAnswer: Zahnrad\nGear: A wheel")
    assert text.endswith("… Teeth: 12 (https://a.example/gear)")


async def test_a_keyword_that_skips_the_engines_is_searched_too(agent, searxng):
    alone = found(answers=[{"answer": "aGk", "engine": "answerer: random"}])
    searched = found(hit("https://a.example/"))
    searxng["/search"] = lambda r: searched if r.params["q"] == '"random" string' else alone
    text = await agent.call("search", query="random string")
    assert "a.example" in text
    assert "Answer: aGk" in text


async def test_failed_engines_differ_from_an_empty_result(agent, searxng):
    failed = [["brave", "Suspended: CAPTCHA"], ["qwant", "timeout"]]
    searxng["/search"] = found(unresponsive_engines=failed)
    error = await agent.error("search", query="x")
    assert "brave: Suspended: CAPTCHA, qwant: timeout" in error.partition("<sec:fence")[2]

    searxng["/search"] = found(hit("https://a.example/"), unresponsive_engines=failed[1:])
    assert (await agent.call("search", query="x")).endswith("Some engines failed: qwant: timeout.")

    searxng["/search"] = found()
    assert await agent.raw("search", query="y") == "No results found."


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Response("Forbidden", 403), "Add `json` to `search.formats`"),
        (Response("Too Many Requests", 429), "pass_ip"),
        (Response("", 401), "AUTH_USERNAME"),
        (Response({"error": "Invalid value"}, 400), "Invalid value"),
        (Response("<html>Sign in</html>"), "SEARXNG_URL"),
        (Response({"results": [7]}), "not the JSON expected"),
    ],
)
async def test_a_bad_reply_names_the_fix_and_is_not_retried(agent, searxng, reply, advice):
    searxng["/search"] = reply
    assert advice in await agent.error("search", query="x", time_range="day")
    assert len(searxng.requests) == 1


async def test_a_dead_searxng_is_named_without_its_password(connect):
    async with connect(SEARXNG_URL=f"http://me:hunter22@127.0.0.1:{free_port()}") as agent:
        error = await agent.error("search", query="x")
    assert "cannot be reached" in error
    assert "hunter22" not in error


async def test_a_redirect_to_another_host_is_never_followed(agent, searxng, site):
    searxng["/search"] = redirect(f"{site.url}/?q=x")
    assert "not followed" in await agent.error("search", query="x")
    assert not site.requests


async def test_an_empty_time_range_is_retried_and_filtered_here(agent, searxng):
    wide = found(
        hit("https://old.example/", publishedDate="2001-01-01T00:00:00"),
        hit("https://new.example/", publishedDate=datetime.now(UTC).isoformat()),
    )
    searxng["/search"] = lambda request: found() if "time_range" in request.params else wide
    text = await agent.call("search", query="x", time_range="week")
    assert "new.example" in text
    assert "old.example" not in text
    assert "repeated without it" in text


async def test_snippets_are_cleaned_and_spellings_of_a_page_merge(agent, searxng):
    searxng["/search"] = found(
        hit("https://a.example/x", content="<b>Nuts</b> &amp; vector<int>\n\ud83d"),
        hit("https://www.a.example/x/", content="", engine="beta", engines=["beta"]),
        hit("http://a.example/x?utm_source=feed#top", content=""),
    )
    assert await agent.call("searxng_web_search", query="x") == (
        "Title: A result\nURL: https://a.example/x\nSnippet: Nuts & vector<int>\n"
        "Engines: alpha, beta\n"
    )


@pytest.mark.parametrize(
    ("path", "snippet", "notice"),
    [("", "word & " * 700, "snippets were cut"), ("p" * 3000, "字" * 3000, "did not fit")],
    ids=["long snippets", "long addresses"],
)
async def test_a_huge_list_stays_within_its_cap(agent, searxng, path, snippet, notice):
    searxng["/search"] = found(
        *(hit(f"https://a.example/{n}{path}", "T", snippet) for n in range(100))
    )
    text = await agent.raw("searxng_web_search", query="x", num_results=100)
    assert len(text) <= 20_000
    assert notice in text


async def test_dated_results_are_filtered_whatever_the_engines_did(agent, searxng):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date().isoformat()
    searxng["/search"] = found(
        hit("https://old.example/", publishedDate="2014-01-01T00:00:00"),
        hit("https://new.example/", publishedDate=yesterday),
        hit("https://undated.example/"),
    )
    text = await agent.call("search", query="x", time_range="day")
    assert re.findall(r"//(\w+)", text) == ["new", "undated"]
    assert text.endswith("The time range removed 1 result.")


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ({"query": "x site:a.example"}, "12"),
        ({"query": "SITE:a.example/2 x"}, "2"),
        ({"query": "x (site:b.example OR site:nota.example)"}, "34"),
        ({"query": "x -site:a.example"}, "34"),
        ({"query": 'the "use site:a.example here" hint, website:b.example'}, "1234"),
        ({"query": "x", "include_domains": "a.example:8443"}, "2"),
        ({"query": "x site:a.example", "include_domains": "b.example"}, ""),
    ],
)
async def test_sites_are_enforced(agent, searxng, arguments, kept):
    pages = ("a.example/1", "docs.a.example:8443/2", "b.example/3", "nota.example/4")
    searxng["/search"] = found(*(hit(f"https://{page}") for page in pages))
    assert re.findall(r"/(\d)\n", await agent.call("search", **arguments)) == list(kept)


@pytest.mark.parametrize("odd", [None, 7, "text", {}, [None], [[]], [[None]], [{"attributes": 7}]])
async def test_an_odd_extra_is_skipped(agent, searxng, odd):
    extras = ("infoboxes", "answers", "corrections", "suggestions", "unresponsive_engines")
    good = hit("https://a.example/", engines=odd, publishedDate=odd, content=odd)
    searxng["/search"] = found(odd, good, **dict.fromkeys(extras, odd))
    text = await agent.call("search", query="x")
    assert text.startswith("1. A result\n   URL: https://a.example/")
    assert "\n\n" not in text


async def test_a_long_query_is_posted(agent, searxng):
    await agent.call("search", query="歯車" * 500)
    (request,) = searxng.requests
    assert (request.method, request.target) == ("POST", "/search")
    assert parse_qs(request.body.decode())["q"] == ["歯車" * 500]


@pytest.mark.parametrize(
    "answer",
    [
        {"answer": "Deine IP ist: 203.0.113.9", "engine": "plugin: self_info"},
        {"answer": "You are not using Tor and you have the external IP address 203.0.113.9"},
        "Your IP is: 203.0.113.9",
        "203.0.113.9",
        "2001:db8::9",
    ],
)
async def test_our_own_address_is_not_shown(agent, searxng, answer):
    searxng["/search"] = found(answers=[answer, "12:30:05"])
    assert await agent.call("search", query="ip route add default") == "Answer: 12:30:05"
