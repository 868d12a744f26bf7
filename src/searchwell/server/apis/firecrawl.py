"""Firecrawl's scrape, search and map. They are at the root, since its clients drop any path."""

from collections.abc import Set
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt
from starlette.requests import Request
from starlette.responses import Response

from searchwell.call import charge
from searchwell.core.arguments import Address, DomainList, Period, Words
from searchwell.core.batches import each_page
from searchwell.core.client import Searchwell
from searchwell.core.guard import Operation, Reply
from searchwell.errors import SearchwellError, Unavailable
from searchwell.models import Result
from searchwell.server.apis.requests import json_body
from searchwell.server.apis.standin import (
    Fields,
    StandIn,
    TooSlow,
    as_reply,
    left_out,
    not_applied,
    warning,
    with_notes,
)
from searchwell.server.routes import Route
from searchwell.text import one_line

MAX_RESULTS = 20  # for each source
_CODES = {400: "BAD_REQUEST", 408: "SCRAPE_TIMEOUT"}
_PERIODS: dict[str, Period] = {"qdr:d": "day", "qdr:w": "week", "qdr:m": "month", "qdr:y": "year"}
_METADATA = {"description": "description", "language": "language", "site_name": "ogSiteName"}


def _among(*names: str) -> BeforeValidator:
    """A list whose items are names, or objects with the name as their `type`."""

    def named(items: Any) -> list[str]:
        items = items if isinstance(items, list) else [items]
        given = [str(item.get("type") if isinstance(item, dict) else item) for item in items]
        if others := [name for name in given if name not in names]:
            unsupported = one_line(", ".join(others), 200)
            raise ValueError(f"Searchwell does not support {unsupported}; use {', '.join(names)}")
        return list(dict.fromkeys(given or names[:1]))

    return BeforeValidator(named)


class _PageOptions(Fields):
    REFUSED = frozenset(
        {"actions", "headers", "includeTags", "excludeTags", "mobile", "proxy", "profile"}
        | {"extract", "jsonOptions", "agent", "changeTrackingOptions", "minAge", "lockdown"}
        | {"zeroDataRetention", "redactPII", "checkPromptInjection", "threatProtection"}
    )
    USUAL = {"proxy": "auto"}  # noqa: RUF012

    formats: Annotated[tuple[str, ...], _among("markdown", "html", "rawHtml", "links")] = ()
    onlyMainContent: bool = True
    maxAge: Annotated[float, Field(ge=0)] = float("inf")
    timeout: PositiveFloat | None = None
    storeInCache: Literal[True] = True
    waitFor: int = 0
    location: Any = None


class _Scrape(_PageOptions):
    url: Address


class _Search(_PageOptions):
    REFUSED = _PageOptions.REFUSED | {"categories", "enterprise"}

    query: Words
    limit: PositiveInt = 5
    sources: Annotated[tuple[str, ...], _among("web", "news")] = ("web",)
    includeDomains: DomainList = ()
    excludeDomains: DomainList = ()
    tbs: Literal["qdr:d", "qdr:w", "qdr:m", "qdr:y"] | None = None
    country: str = ""


class _Map(Fields):
    REFUSED = frozenset({"includeSubdomains", "headers"})

    url: Address
    limit: PositiveInt = 5000
    search: Words | None = None
    sitemap: Literal["include", "skip", "only"] = "include"
    ignoreQueryParameters: bool = True
    timeout: PositiveFloat | None = None


_SCRAPE = Operation("firecrawl_scrape", "fetch", _Scrape)
_SEARCH = Operation("firecrawl_search", "search", _Search)
_MAP = Operation("firecrawl_map", "fetch", _Map)


def routes(web: Searchwell, offered: Set[str]) -> dict[str, Route]:
    api = StandIn(web, offered, _error, {TooSlow: 408})
    refused = {
        "crawl": api.refusing("crawl jobs", "map, then scrape"),
        "batch": api.refusing("batch jobs", "scrape"),
        "extract": api.refusing("model extraction", "scrape"),
        "agent": api.refusing("agent jobs", "search and scrape"),
    }
    return {
        "/v1/scrape": api.route(_scrape, "fetch"),
        "/v2/scrape": api.route(_scrape, "fetch"),
        "/v2/search": api.route(_search, "search"),
        "/v2/map": api.route(_map, "search_site", "crawl_site"),
        "/v1/search": api.refusing("/v1/search", "/v2/search"),
        "/v1/map": api.refusing("/v1/map", "/v2/map"),
        **{f"/{v}/{name}/*": route for name, route in refused.items() for v in ("v1", "v2")},
    }


def _error(status: int, text: str) -> dict[str, object]:
    return {"success": False, "error": text} | (
        {"code": _CODES[status]} if status in _CODES else {}
    )


async def _scrape(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Scrape) -> Reply:
        async with api.timeout(asked.timeout and asked.timeout / 1000):
            data = await _document(api.web, asked, asked.url)
        return await as_reply({"success": True, "data": data}, _chars(data), kind="text")

    body = await json_body(request)
    reply = await api.reply(request, _SCRAPE, body, answer)
    # In this API, the page's own status is no failure.
    if isinstance(reply.error, Unavailable) and reply.error.status:
        reply = await as_reply({"success": True, "data": _unread(body["url"], reply.error)})
    return api.response(reply)


async def _document(web: Searchwell, asked: _PageOptions, url: str) -> dict[str, Any]:
    formats = asked.formats or ("markdown",)
    scraped = await web.scrape(
        url,
        full=not asked.onlyMainContent,
        html="html" in formats,
        raw_html="rawHtml" in formats,
        max_age=asked.maxAge / 1000,
    )
    page = scraped.document
    notes = left_out(page, "onlyMainContent=false shows the whole page")
    made = {
        "markdown": with_notes(page, page.text, *notes),
        "html": scraped.html,
        "rawHtml": scraped.raw_html,
        "links": "links" in formats and list(dict.fromkeys(link.url for link in page.links)),
    }
    if "rawHtml" in formats and scraped.raw_html is None:
        notes.append("There is no rawHtml, since this did not come as HTML.")
    metadata = {
        "title": page.title,
        **{name: page.metadata[key] for key, name in _METADATA.items() if key in page.metadata},
        "sourceURL": url,
        "url": page.url,
        "statusCode": 200,
        **({"cacheState": "hit", "cachedAt": page.fetched} if page.cached else {}),
    }
    data = {name: made[name] for name in formats if made[name] is not None}
    unapplied = not_applied(asked, "waitFor", "location")
    return data | {"metadata": metadata} | warning(*notes, *page.remarks(), unapplied)


def _unread(url: str, error: SearchwellError) -> dict[str, Any]:
    status = {"statusCode": error.status} if isinstance(error, Unavailable) and error.status else {}
    return {"metadata": {"sourceURL": url, "url": url, **status, "error": error.in_full()}}


def _chars(data: dict[str, Any]) -> int:
    return sum(len(data.get(name, "")) for name in ("markdown", "html", "rawHtml"))


async def _search(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Search) -> Reply:
        if asked.formats:
            api.check_reading("scrapeOptions")
        await charge(len(asked.sources) - 1)
        data, notes = {}, [not_applied(asked, "location", "country")]
        if asked.limit > MAX_RESULTS:
            notes.append(f"limit was lowered to {MAX_RESULTS}.")
        async with api.timeout(asked.timeout and asked.timeout / 1000):
            for source in asked.sources:
                found = await api.web.search(
                    asked.query,
                    num_results=min(asked.limit, MAX_RESULTS),
                    category=["news" if source == "news" else "general"],
                    time_range=asked.tbs and _PERIODS[asked.tbs],
                    include_domains=asked.includeDomains,
                    exclude_domains=asked.excludeDomains,
                )
                data[source] = [_hit(source, *each) for each in enumerate(found.results, 1)]
                notes += found.notes
            hits = [hit for source in data.values() for hit in source]
            if asked.formats:
                await _add_pages(api.web, asked, hits)
        value = {"success": True, "data": data} | warning(*dict.fromkeys(notes))
        return await as_reply(value, sum(map(_chars, hits)), results=len(hits))

    body = await json_body(request)
    options = body.get("scrapeOptions")
    return await api.call(
        request, _SEARCH, (options if isinstance(options, dict) else {}) | body, answer
    )


def _hit(source: str, position: int, hit: Result) -> dict[str, Any]:
    said = {"snippet": hit.snippet, "date": hit.published}
    row = {"url": hit.url, "title": hit.title, "position": position}
    return row | (said if source == "news" else {"description": hit.snippet})


async def _add_pages(web: Searchwell, asked: _Search, hits: list[dict[str, Any]]) -> None:
    read = await each_page([hit["url"] for hit in hits], partial(_document, web, asked))
    for hit, page in zip(hits, read, strict=True):
        hit |= _unread(hit["url"], page) if isinstance(page, SearchwellError) else page


async def _map(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Map) -> Reply:
        async with api.timeout(asked.timeout and asked.timeout / 1000):
            found = await api.web.map(
                asked.url,
                max_pages=asked.limit,
                titles=False,
                about=asked.search,
                sitemap=asked.sitemap,
            )
        links: dict[str, dict[str, str]] = {}
        for entry in found:
            key = entry.url.partition("?")[0] if asked.ignoreQueryParameters else entry.url
            links.setdefault(
                key, {"url": entry.url} | ({"title": entry.title} if entry.title else {})
            )
        value = {"success": True, "links": [*links.values()]} | warning(*found.notes)
        return await as_reply(value, sum(map(len, links)), kind="site")

    return await api.call(request, _MAP, await json_body(request), answer)
