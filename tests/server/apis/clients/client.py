"""Drives the Python clients, unchanged. It runs in an environment of their own."""

import sys

import tavily
from firecrawl import Firecrawl
from firecrawl.v2.utils import error_handler
from langchain_tavily import TavilyCrawl, TavilyExtract, TavilyMap, TavilySearch

server, key, site, forbidden = sys.argv[1:]
base, stone, QUERY, ANSWER = f"{server}/tavily", f"{site}/stone", "millstone weight", "900 kilo"


def raises(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind:
        return True
    return False


client = tavily.TavilyClient(key, api_base_url=base)
assert ANSWER in client.search(QUERY, search_depth="advanced")["results"][0]["content"]
assert ANSWER in client.extract(stone)["results"][0]["raw_content"]
assert stone in client.map(site)["results"]
assert ANSWER in client.crawl(site, limit=2)["results"][1]["raw_content"]
assert raises(tavily.BadRequestError, client.search, QUERY, exact_match=True)
assert raises(tavily.errors.ForbiddenError, client.crawl, forbidden)
assert raises(tavily.InvalidAPIKeyError, tavily.TavilyClient("no", api_base_url=base).search, "x")

where = {"tavily_api_key": key, "api_base_url": base}
assert TavilySearch(**where).invoke({"query": QUERY})["results"][0]["url"] == stone
assert ANSWER in TavilyExtract(**where).invoke({"urls": [stone]})["results"][0]["raw_content"]
assert stone in TavilyMap(**where).invoke({"url": site})["results"]
assert ANSWER in TavilyCrawl(**where).invoke({"url": site})["results"][1]["raw_content"]

client = Firecrawl(api_key=key, api_url=server)
page = client.scrape(stone, formats=["markdown", "html", "rawHtml", "links"])
assert all(ANSWER in text for text in (page.markdown, page.html, page.raw_html))
assert (page.metadata.title, page.metadata.status_code) == ("The stone", 200) and page.links
assert client.scrape(f"{site}/gone").metadata.status_code == 404
assert ANSWER in client.v1.scrape_url(stone, formats=["markdown"]).markdown
assert client.search(QUERY, limit=1).web[0].url == stone
[page, _] = client.search(QUERY, scrape_options={"formats": ["markdown"]}).web
assert ANSWER in page.markdown and page.metadata.url == stone
assert stone in [link.url for link in client.map(site).links]
assert raises(error_handler.BadRequestError, client.crawl, site)
assert raises(error_handler.BadRequestError, client.scrape, stone, formats=["screenshot"])
assert raises(error_handler.WebsiteNotSupportedError, client.scrape, forbidden)
assert raises(error_handler.UnauthorizedError, Firecrawl("no", api_url=server).scrape, stone)
