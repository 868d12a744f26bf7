"""searxng-mcp's `fetch_url`."""

from typing import Annotated, Literal

from pydantic import Field

from searchwell.document import Document
from searchwell.rank.passages import render
from searchwell.read import views
from searchwell.tools import pages
from searchwell.tools.arguments import (
    MAX_READ_CHARS,
    Address,
    Arguments,
    Lower,
    Offset,
    Words,
    up_to,
)
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool


class FetchUrlArguments(Arguments):
    url: Address
    question: Words | None = Field(None, description="Return only the passages that answer this")
    view: Annotated[Literal["text", "outline"], Lower] = Field(
        "text", description="outline: metadata, headings and links"
    )
    start_index: Offset = Field(0, description="Character offset to read from")
    max_chars: Annotated[int, up_to(MAX_READ_CHARS, default=8000)] = Field(
        8000, description="Up to 100000"
    )
    force_refresh: bool = False
    domain_profile: str | None = None


def fetch_url(core: Core) -> Tool[FetchUrlArguments]:
    async def handle(arguments: FetchUrlArguments) -> Answer:
        document = await core.reader.read(
            arguments.url, domain_profile=arguments.domain_profile, refresh=arguments.force_refresh
        )
        if document.image:
            return pages.image_answer(document)
        window, text = await view(document, arguments)
        return pages.window_answer(pages.header(document) + text, arguments.url, window)

    async def view(document: Document, asked: FetchUrlArguments) -> tuple[views.Window, str]:
        text, again = document.text, "fetch_url"
        if asked.view == "outline":
            text, again = views.outline(document), 'fetch_url with view="outline"'
        # With an offset too, the caller is reading on from a passage.
        elif asked.question and not asked.start_index:
            best = await core.ranker.passages(asked.question, text, asked.max_chars)
            if best and not best[0].whole:
                window = views.Window(render(best), best[0].start, best[-1].end, len(text))
                notices = [pages.passages_notice(len(text), "fetch_url")]
                return window, pages.joined(
                    window.text, notices + pages.notices(document.remarks())
                )
        window = views.window(text, asked.start_index, asked.max_chars)
        return window, pages.with_notices(document, window, again)

    return Tool(
        "fetch_url",
        "Read a page",
        "Read a web page, PDF, Office file or image. Text comes as Markdown.",
        FetchUrlArguments,
        handle,
        "fetch",
    )
