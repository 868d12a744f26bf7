"""Drives the Python clients, unchanged. It runs in an environment of their own."""

import asyncio
import json
import sys

import requests
import tavily
from firecrawl import AsyncFirecrawl, Firecrawl
from firecrawl.v2.utils import error_handler as errors
from langchain_tavily import TavilyCrawl, TavilyExtract, TavilyMap, TavilySearch

given = json.loads(sys.argv[1])
server, key, site, forbidden = (given[name] for name in ("server", "key", "site", "forbidden"))
base, stone, QUERY, ANSWER = f"{server}/tavily", f"{site}/stone", "millstone weight", "900 kilo"


def raises(kind, words, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def tavily_python():
    client = tavily.TavilyClient(key, api_base_url=base)
    assert ANSWER in client.search(QUERY, search_depth="advanced")["results"][0]["content"]
    assert ANSWER in client.extract(stone)["results"][0]["raw_content"]
    assert stone in client.map(site)["results"]
    assert ANSWER in client.crawl(site, limit=2)["results"][1]["raw_content"]
    found = asyncio.run(tavily.AsyncTavilyClient(key, api_base_url=base).search(QUERY))
    assert found["results"][0]["url"] == stone

    stranger, hasty = (tavily.TavilyClient(k, api_base_url=base) for k in ("no", given["spent"]))
    raises(tavily.BadRequestError, "exact_match", client.search, QUERY, exact_match=True)
    raises(tavily.InvalidAPIKeyError, "unauthorized", stranger.search, QUERY)
    raises(tavily.errors.ForbiddenError, "non-public", client.crawl, forbidden)
    raises(tavily.UsageLimitExceededError, "rate limit", hasty.search, QUERY)
    raises(requests.HTTPError, "500", client.search, "broken")


def langchain_tavily():
    where = {"tavily_api_key": key, "api_base_url": base}
    search = TavilySearch(**where)
    assert search.invoke({"query": QUERY})["results"][0]["url"] == stone
    assert ANSWER in TavilyExtract(**where).invoke({"urls": [stone]})["results"][0]["raw_content"]
    assert stone in TavilyMap(**where).invoke({"url": site})["results"]
    assert ANSWER in TavilyCrawl(**where).invoke({"url": site})["results"][1]["raw_content"]

    assert "No search results" in search.invoke({"query": "nothing"})
    assert "start_date" in str(search.invoke({"query": QUERY, "start_date": "2020-01-01"})["error"])
    stranger = TavilySearch(tavily_api_key="no", api_base_url=base)
    assert "401: unauthorized" in str(stranger.invoke({"query": QUERY})["error"])


def firecrawl_py():
    client = Firecrawl(api_key=key, api_url=server)
    page = client.scrape(stone, formats=["markdown", "html", "rawHtml", "links"])
    assert all(ANSWER in text for text in (page.markdown, page.html, page.raw_html))
    assert (page.metadata.title, page.metadata.status_code) == ("The stone", 200) and page.links
    assert client.scrape(f"{site}/gone").metadata.status_code == 404
    assert ANSWER in client.v1.scrape_url(stone, formats=["markdown"]).markdown
    assert ANSWER in asyncio.run(AsyncFirecrawl(api_key=key, api_url=server).scrape(stone)).markdown
    assert client.search(QUERY, limit=1).web[0].url == stone
    [page, _] = client.search(QUERY, scrape_options={"formats": ["markdown"]}).web
    assert ANSWER in page.markdown and page.metadata.url == stone
    assert stone in [link.url for link in client.map(site).links]

    stranger, hasty = (Firecrawl(api_key=k, api_url=server) for k in ("no", given["spent"]))
    raises(errors.BadRequestError, "crawl jobs", client.crawl, site)
    raises(errors.BadRequestError, "batch jobs", client.batch_scrape, [stone])
    raises(errors.BadRequestError, "screenshot", client.scrape, stone, formats=["screenshot"])
    raises(errors.UnauthorizedError, "unauthorized", stranger.scrape, stone)
    raises(errors.WebsiteNotSupportedError, "non-public", client.scrape, forbidden)
    raises(errors.RequestTimeoutError, "timeout", client.scrape, f"{site}/slow", timeout=1000)
    raises(errors.RateLimitError, "rate limit", hasty.scrape, stone)
    raises(errors.InternalServerError, "SearXNG", client.search, "broken")


tavily_python()
langchain_tavily()
firecrawl_py()
