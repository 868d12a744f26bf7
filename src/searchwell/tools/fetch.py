"""searxng-mcp's `fetch_url`."""

from typing import Annotated

from pydantic import Field

from searchwell.read import views
from searchwell.tools import pages
from searchwell.tools.arguments import MAX_READ_CHARS, Address, Arguments, Offset, up_to
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool


class FetchUrlArguments(Arguments):
    url: Address
    start_index: Offset = Field(0, description="Character offset to continue from")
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
        window = views.window(document.text, arguments.start_index, arguments.max_chars)
        text = pages.header(document) + pages.with_notices(document, window, "fetch_url")
        return pages.window_answer(text, arguments.url, window)

    return Tool(
        "fetch_url",
        "Read a page",
        "Read a web page or document as Markdown.",
        FetchUrlArguments,
        handle,
        "fetch",
    )
