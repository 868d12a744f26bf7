"""The tools that search and then read."""

from typing import Annotated

from pydantic import Field

from searchwell.research.researcher import Reading
from searchwell.text import one_line
from searchwell.tools import listing
from searchwell.tools.arguments import MAX_READ_CHARS, up_to
from searchwell.tools.core import Core
from searchwell.tools.search import QueryArguments
from searchwell.tools.tool import Answer, Tool


class FetchArguments(QueryArguments):
    fetch_count: Annotated[int, up_to(3, default=1)] = Field(1, description="Pages to read, 1-3")
    max_chars: Annotated[int, up_to(MAX_READ_CHARS, default=8000)] = 8000


def search_and_fetch(core: Core) -> Tool[FetchArguments]:
    async def handle(arguments: FetchArguments) -> Answer:
        request = arguments.request(5)
        done = await core.researcher.research(
            request, pages=arguments.fetch_count, max_chars=arguments.max_chars
        )
        text = listing.numbered(done.findings) + "".join(map(_page, done.readings))
        return core.search_answer(text, request, done.findings, done)

    return Tool(
        "search_and_fetch",
        "Search and read",
        "Search the web and read the best results. Use this to answer a question in one call.",
        FetchArguments,
        handle,
        "search",
    )


def _page(reading: Reading) -> str:
    if reading.error:
        return f"\n\n--- Could not fetch result {reading.number}: {one_line(reading.error)} ---"
    page = f"\n\n--- Full content: {reading.title} ---\n{reading.text}"
    if (end := len(reading.text)) < reading.total_chars:
        page += (
            f"\n\n[content truncated — showing chars 0-{end} of {reading.total_chars}; call "
            f"fetch_url on {reading.url} with start_index={end} to continue]"
        )
    return page
