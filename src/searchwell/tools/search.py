"""searxng-mcp's `search`, and the arguments that its sister tools share."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from searchwell.models import Query
from searchwell.search.searcher import SearchRequest
from searchwell.tools import listing
from searchwell.tools.arguments import (
    Arguments,
    DomainList,
    Language,
    Lower,
    Period,
    Words,
    up_to,
)
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool


class QueryArguments(Arguments):
    query: Words
    category: Annotated[Literal["general", "news", "it", "science"], Lower] = "general"
    time_range: Period | None = None
    language: Language | None = Field(None, description="Such as en or pt-BR")
    include_domains: DomainList = Field((), description="Only these sites")
    exclude_domains: DomainList = ()
    domain_profile: str | None = Field(None, description="Site preferences: homelab or dev")
    expand: bool | None = Field(None, description="Also search rewrites")

    def request(self, count: int, page: int = 1) -> SearchRequest:
        query = Query(
            self.query,
            (self.category,),
            self.time_range,
            self.language,
            page,
            sites=self.include_domains,
        )
        return SearchRequest(query, count, self.exclude_domains, self.domain_profile, self.expand)


Q = TypeVar("Q", bound=QueryArguments)


class _WithLocal(Arguments):
    category: Annotated[Literal["general", "news", "it", "science", "local"], Lower] = Field(
        "general", description="local: own documents"
    )


def fitted(arguments: type[Q], core: Core) -> type[Q]:
    """The `local` category is offered only where it has a source."""
    if core.searcher.backends.local is None:
        return arguments
    return type(arguments.__name__, (_WithLocal, arguments), {})


class SearchArguments(QueryArguments):
    num_results: Annotated[int, up_to(20, default=5)] = Field(5, description="1-20")
    page: Annotated[int, up_to(100, default=1)] = 1


def search(core: Core) -> Tool[SearchArguments]:
    async def handle(arguments: SearchArguments) -> Answer:
        request = arguments.request(arguments.num_results, arguments.page)
        findings = await core.searcher.search(request)
        return core.search_answer(listing.numbered(findings), request, findings)

    return Tool(
        "search",
        "Search the web",
        "Search the web. Returns ranked titles, URLs and snippets.",
        fitted(SearchArguments, core),
        handle,
        "search",
    )
