"""mcp-searxng-relay's tools."""

import json
from typing import Annotated

from pydantic import BeforeValidator, Field

from searchwell.models import Query
from searchwell.read import views
from searchwell.search.searcher import SearchRequest
from searchwell.tools import listing, pages
from searchwell.tools.arguments import (
    MAX_READ_CHARS,
    Address,
    Arguments,
    Language,
    Offset,
    Period,
    Words,
    clamped,
    up_to,
)
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool

_Joined = BeforeValidator(lambda v: ",".join(map(str, v)) if isinstance(v, list) else v)

# As Go writes JSON, which also leaves the fence nothing to escape.
_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "&<>"}


class WebSearchArguments(Arguments):
    query: Words
    num_results: Annotated[int, up_to(20, default=10)] = Field(10, description="1-20")
    pageno: Annotated[int, up_to(100, default=1)] = 1
    categories: Annotated[Words | None, _Joined] = Field(
        None, description="Comma-separated, such as general,news"
    )
    language: Language = Field("all", description="Such as en or pt-BR")
    time_range: Period | None = None
    safesearch: Annotated[int, clamped(0, 2)] = Field(0, description="0 off, 1 moderate, 2 strict")


class UrlArguments(Arguments):
    url: Address
    force_refresh: bool = False


class ReadArguments(UrlArguments):
    start_index: Offset = Field(0, description="Character offset to continue from")
    max_chars: Annotated[int, up_to(MAX_READ_CHARS, default=MAX_READ_CHARS)] = MAX_READ_CHARS


def searxng_web_search(core: Core) -> Tool[WebSearchArguments]:
    async def handle(arguments: WebSearchArguments) -> Answer:
        names = (name.strip() for name in (arguments.categories or "").lower().split(","))
        query = Query(
            arguments.query,
            tuple(filter(None, names)),
            arguments.time_range,
            None if arguments.language == "all" else arguments.language,
            arguments.pageno,
            arguments.safesearch,
        )
        request = SearchRequest(query, arguments.num_results)
        findings = await core.searcher.search(request)
        return core.search_answer(listing.labelled(findings), request, findings)

    return Tool(
        "searxng_web_search",
        "Search the web",
        "Search the web. Returns titles, URLs and snippets.",
        WebSearchArguments,
        handle,
        "search",
    )


def searxng_read_url(core: Core) -> Tool[ReadArguments]:
    async def handle(arguments: ReadArguments) -> Answer:
        document = await core.reader.read(arguments.url, refresh=arguments.force_refresh)
        if document.image:
            return pages.image_answer(document)
        # This layout has no header, so the title is the text's first heading.
        # A PDF starts with its page marker, and its pages keep their own headings.
        heading = f"# {document.title}\n\n" if document.title and document.kind != "pdf" else ""
        window = views.window(heading + document.text, arguments.start_index, arguments.max_chars)
        text = pages.with_notices(document, window, "searxng_read_url")
        return pages.window_answer(text, arguments.url, window)

    return Tool(
        "searxng_read_url",
        "Read a page",
        "Read a web page or document as Markdown. A long one comes in windows.",
        ReadArguments,
        handle,
        "fetch",
    )


def searxng_url_metadata(core: Core) -> Tool[UrlArguments]:
    async def handle(arguments: UrlArguments) -> Answer:
        document = await core.reader.read(arguments.url, refresh=arguments.force_refresh)
        known = views.metadata(document)
        text = json.dumps(known, ensure_ascii=False, separators=(",", ":")).translate(_GO_ESCAPES)
        facts = {"has_title": "title" in known, "has_date": "date" in known}
        return Answer(text, arguments.url, "data", value=known, facts=facts)

    return Tool(
        "searxng_url_metadata",
        "Describe a page",
        "Get a page's title, author, date and description as JSON, without its text.",
        UrlArguments,
        handle,
        "metadata",
    )
