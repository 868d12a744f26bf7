"""Tavily's search, extract, map and crawl."""

import asyncio
import time
from collections.abc import Set
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt
from starlette.requests import Request
from starlette.responses import Response

from searchwell.call import current_call
from searchwell.core.arguments import Address, DomainList, Language, Period, Words
from searchwell.core.batches import each_page
from searchwell.core.client import Filters, Searchwell
from searchwell.core.guard import Operation, Reply
from searchwell.core.sites import Bounds
from searchwell.document import Document
from searchwell.errors import BadArgument, SearchwellError
from searchwell.models import Result
from searchwell.rank import wording
from searchwell.scheduler import compute
from searchwell.server.apis.requests import call_each, json_body
from searchwell.server.apis.standin import (
    Fields,
    StandIn,
    as_reply,
    left_out,
    not_applied,
    warning,
    with_notes,
)
from searchwell.server.replies import Refusal, large_json_reply
from searchwell.server.routes import Route
from searchwell.text import scrub
from searchwell.tools import listing, pages

MAX_URLS = 20
_CHUNK_CHARS = 600
_PERIODS: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
_BY_LETTER = {period[0]: period for period in _PERIODS}

_Format = Literal["markdown", "text"]
_Chunks = Annotated[int, Field(ge=1, le=5)]


class _Search(Fields):
    REFUSED = frozenset(
        {"start_date", "end_date", "exact_match", "filter_by_language"}
        | {"include_images", "include_domains_mode"}
    )
    USUAL = {"include_domains_mode": "restrict"}  # noqa: RUF012

    query: Words
    max_results: Annotated[int, Field(ge=0, le=20)] = 5
    search_depth: Literal["basic", "advanced", "fast", "ultra-fast"] = "basic"
    topic: Literal["general", "news", "finance"] = "general"
    time_range: Literal["day", "week", "month", "year", "d", "w", "m", "y"] | None = None
    days: Annotated[int, Field(ge=1, le=366)] | None = None
    include_domains: DomainList = ()
    exclude_domains: DomainList = ()
    include_answer: bool | Literal["basic", "advanced"] = False
    include_raw_content: bool | _Format = False
    chunks_per_source: _Chunks = 3
    language: Language | None = None
    safe_search: bool = False
    max_age_hours: Annotated[float, Field(ge=0)] = float("inf")
    country: str = ""
    auto_parameters: bool = False


class _Extract(Fields):
    REFUSED = frozenset({"include_images"})

    url: Address
    format: _Format = "markdown"
    query: Words | None = None
    chunks_per_source: _Chunks = 3
    timeout: PositiveFloat | None = None


class _Site(Fields):
    REFUSED = frozenset({"instructions", "categories", "allow_external", "include_images"})

    url: Address
    max_depth: PositiveInt = 1
    max_breadth: PositiveInt = 20
    limit: PositiveInt = 50
    select_paths: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()
    select_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    format: _Format = "markdown"
    timeout: PositiveFloat | None = None


_SEARCH = Operation("tavily_search", "search", _Search)
_EXTRACT = Operation("tavily_extract", "fetch", _Extract)
_MAP = Operation("tavily_map", "fetch", _Site)
_CRAWL = Operation("tavily_crawl", "fetch", _Site)


def routes(web: Searchwell, offered: Set[str]) -> dict[str, Route]:
    api = StandIn(web, offered, lambda _, text: {"detail": {"error": text}}, {})
    return {
        "/tavily/search": api.route(_search, "search"),
        "/tavily/extract": api.route(_extract, "fetch"),
        "/tavily/map": api.route(_map, "search_site", "crawl_site"),
        "/tavily/crawl": api.route(_crawl, "search_site", "crawl_site"),
        "/tavily/research/*": api.refusing("research jobs", "search with include_answer"),
    }


async def _search(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Search) -> Reply:
        if asked.include_raw_content or asked.search_depth == "advanced":
            api.check_reading("include_raw_content" if asked.include_raw_content else "advanced")
        # Started first, since the first step sets the deadline, and a model's is the longer.
        summary = asyncio.create_task(_summary(api, asked))
        try:
            if asked.include_answer:
                await asyncio.sleep(0)
            count = asked.max_results
            found = await api.web.search(asked.query, num_results=count, **_filters(asked))
            rows, unread = await _rows(api.web, asked, found.results[:count])
            said, why_not = await summary
        finally:
            summary.cancel()
            await asyncio.gather(summary, return_exceptions=True)
        value = {"query": asked.query, "answer": said, "images": [], "results": rows}
        value |= warning(*found.notes, *unread, why_not, *_approximations(asked))
        chars = sum(len(row["raw_content"] or "") for row in rows)
        return await as_reply(value | _receipt(began), chars, **listing.facts(found))

    began = time.monotonic()
    return await api.call(request, _SEARCH, await json_body(request), answer)


def _filters(asked: _Search) -> Filters:
    days = asked.days if asked.topic == "news" else None  # clients send it with any topic
    covering = next((name for name, most in _PERIODS.items() if days and days <= most), None)
    return Filters(
        category=["news" if asked.topic == "news" else "general"],
        time_range=_BY_LETTER[asked.time_range[0]] if asked.time_range else covering,
        language=asked.language,
        safesearch=2 if asked.safe_search else None,
        include_domains=asked.include_domains,
        exclude_domains=asked.exclude_domains,
    )


def _approximations(asked: _Search) -> list[str]:
    notes = [not_applied(asked, "country", "auto_parameters")]
    if asked.topic == "finance":
        notes.append("topic finance was searched as general.")
    if asked.days and not asked.time_range and (period := _filters(asked)["time_range"]):
        notes.append(f"days was searched as time_range={period}.")
    return notes


async def _summary(api: StandIn, asked: _Search) -> tuple[str | None, str]:
    """The answer, or why there is none."""
    settings = api.web.runtime.settings
    if not asked.include_answer:
        return None, ""
    if "search_and_summarize" not in api.offered or not (
        settings.llm_base_url or settings.ollama_url
    ):
        return None, "No answer: this server offers no chat model."
    done = await api.web.research(asked.query, **_filters(asked))
    if done.summary:
        return done.summary.text, ""
    return None, f"No answer: {done.no_summary_because or 'no page could be read.'}"


async def _rows(
    web: Searchwell, asked: _Search, hits: tuple[Result, ...]
) -> tuple[list[dict[str, Any]], list[str]]:
    """The results, and a line for each whose page was wanted and could not be read."""

    async def read(url: str) -> dict[str, str]:
        page, more = (await web.scrape(url, max_age=asked.max_age_hours * 3600)).document, {}
        if asked.include_raw_content:
            more["raw_content"] = await _content(page, as_text=asked.include_raw_content == "text")
        if asked.search_depth == "advanced" and page.text:
            more["content"] = await _chunks(web, page, asked.query, asked.chunks_per_source)
        return more

    rows, unread = list(map(_row, hits)), []
    if asked.include_raw_content or asked.search_depth == "advanced":
        for row, more in zip(rows, await each_page([hit.url for hit in hits], read), strict=True):
            if isinstance(more, SearchwellError):
                unread.append(f"{row['url']} was not read: {more.in_full()}")
            else:
                row.update(more)
    return rows, unread


def _row(hit: Result) -> dict[str, Any]:
    row = {"title": hit.title, "url": hit.url, "content": hit.snippet, "score": hit.score}
    if hit.published:
        date = datetime.fromisoformat(hit.published)
        date = date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
        row["published_date"] = format_datetime(date, usegmt=True)
    return {**row, "raw_content": None}


async def _extract(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Extract) -> Reply:
        async with api.timeout(asked.timeout):
            page = await api.web.read(asked.url)
            if asked.query:
                text = await _chunks(api.web, page, asked.query, asked.chunks_per_source)
            else:
                text = await _content(page, as_text=asked.format == "text")
        about: dict[str, object] = {
            "title": scrub(page.title),
            "images": [],
            **pages.age_as_json(page),
        }
        return Reply(await compute(scrub, text), value=about, facts={"kind": "text"})

    began, body = time.monotonic(), await json_body(request)
    urls = [given] if isinstance(given := body.get("urls"), str) else given
    if not (isinstance(urls, list) and 0 < len(urls) <= MAX_URLS):
        raise Refusal(400, f"urls must be a URL, or a list of at most {MAX_URLS}")
    options = _Extract.known(body | {"url": "-"})
    try:  # a bad option fails the request, and a bad URL only itself
        _Extract.parse(options)
    except BadArgument as error:
        raise Refusal(400, str(error)) from None
    each = [options | {"url": url} for url in urls]
    results, failed = [], []
    for url, reply in zip(
        urls, await call_each(api.web, request, _EXTRACT, each, answer), strict=True
    ):
        asked_as = {"url": scrub(url) if isinstance(url, str) else ""}  # LibreChat matches by it
        if not reply.error:
            results.append({**asked_as, **reply.value, "raw_content": reply.text})
        elif getattr(reply.error, "rule", "") == "access.tools":
            raise api.refusal(reply)
        else:
            failed.append({**asked_as, "error": reply.text})
    return await large_json_reply({"results": results, "failed_results": failed, **_receipt(began)})


async def _map(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Site) -> Reply:
        async with api.timeout(asked.timeout):
            found = await api.web.map(
                asked.url, max_pages=asked.limit, titles=False, **_bounds(asked)
            )
        value = {"base_url": asked.url, "results": [entry.url for entry in found]}
        return await as_reply(value | warning(*found.notes) | _receipt(began), kind="site")

    began = time.monotonic()
    return await api.call(request, _MAP, await json_body(request), answer)


async def _crawl(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Site) -> Reply:
        async with api.timeout(asked.timeout):
            found = await api.web.crawl(asked.url, max_pages=asked.limit, **_bounds(asked))
        rows = [
            {"url": page.url, "raw_content": await _content(page, as_text=asked.format == "text")}
            for page in found
            if not page.image
        ]
        value = {"base_url": asked.url, "results": rows} | warning(*found.notes) | _receipt(began)
        return await as_reply(value, sum(len(page.text) for page in found), kind="site")

    began = time.monotonic()
    return await api.call(request, _CRAWL, await json_body(request), answer)


def _bounds(asked: _Site) -> Bounds:
    return Bounds(
        max_depth=asked.max_depth,
        max_links=asked.max_breadth,
        sitemap="skip",  # depth and breadth are about links
        path_regex=asked.select_paths,
        exclude_path_regex=asked.exclude_paths,
        host_regex=asked.select_domains,
        exclude_host_regex=asked.exclude_domains,
    )


async def _content(page: Document, *, as_text: bool) -> str:
    text = await compute(wording.plain, page, 0, len(page.text)) if as_text else page.text
    return with_notes(page, text, *left_out(page, "a query searches that too"))


async def _chunks(web: Searchwell, page: Document, query: str, most: int) -> str:
    passages = await web.passages(page, query, max_chars=most * _CHUNK_CHARS)
    best = sorted(passages, key=lambda passage: -passage.score)[:most]
    return with_notes(page, " [...] ".join(passage.text for passage in best), *passages.notes)


def _receipt(began: float) -> dict[str, Any]:
    return {
        "response_time": round(time.monotonic() - began, 2),
        "request_id": current_call().request_id,
        "usage": {"credits": 0},
    }
