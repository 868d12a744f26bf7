"""SearXNG's JSON search."""

from collections.abc import Sequence, Set
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response

from searchwell.core.arguments import Categories, Engines, Language, Period, Words, clamped, up_to
from searchwell.core.client import Searchwell
from searchwell.core.guard import Operation, Reply
from searchwell.models import Findings, Result
from searchwell.search.base import Blocked, UnknownEngines
from searchwell.server.apis.requests import body_of
from searchwell.server.apis.standin import Fields, StandIn, as_reply, warning
from searchwell.server.routes import Route
from searchwell.tools import listing

PAGE_SIZE = 20


class _Search(Fields):
    q: Words
    format: Literal["json"]
    pageno: Annotated[int, up_to(100, default=1)] = 1
    categories: Categories = ()
    engines: Engines = ()
    language: Language | None = None
    time_range: Period | None = None
    safesearch: Annotated[int, clamped(0, 2)] | None = None


_SEARCH = Operation("searxng_search", "search", _Search)


def routes(web: Searchwell, offered: Set[str]) -> dict[str, Route]:
    api = StandIn(web, offered, lambda _, text: {"error": text}, {})
    form = ("application/x-www-form-urlencoded",)
    search = api.route(_search, "search", methods=("GET", "POST"), media_types=form)
    return {"/searxng": search, "/searxng/search": search}


async def _search(api: StandIn, request: Request) -> Response:
    async def answer(asked: _Search) -> Reply:
        # Apps send one list of engines whatever the category, and it would override that.
        engines = asked.engines if {*asked.categories} <= {"general"} else ()
        found, unused = await _with_usable_engines(api.web, asked, engines)
        category = next(iter(asked.categories), "general")
        value = {
            "query": asked.q,
            "number_of_results": len(found.results),
            "results": [_result(hit, category) for hit in found.results],
            "answers": [{"answer": hit.snippet, "url": hit.url} for hit in found.answers],
            "corrections": [],
            "infoboxes": [],
            "suggestions": [],
            "unresponsive_engines": unused
            + [(name, "not asked: categories chose") for name in asked.engines if not engines],
        }
        facts = listing.facts(found, category, asked.pageno)
        return await as_reply(value | warning(*found.notes), 0, **facts)

    form = parse_qsl((await body_of(request)).decode(errors="replace"))
    return await api.call(request, _SEARCH, {**request.query_params, **dict(form)}, answer)


async def _with_usable_engines(
    web: Searchwell, asked: _Search, engines: Sequence[str]
) -> tuple[Findings, list[tuple[str, str]]]:
    """As in SearXNG, unknown engines are passed over, and those of a category are asked too."""
    unused: list[tuple[str, str]] = []
    while True:
        try:
            return await web.search(
                asked.q,
                num_results=PAGE_SIZE,
                page=asked.pageno,
                category=asked.categories or ["general"],
                engines=engines,
                language=asked.language,
                time_range=asked.time_range,
                safesearch=asked.safesearch,
            ), unused
        except UnknownEngines as error:
            unused += ((name, "unknown engine") for name in error.names)
            engines = [name for name in engines if name not in error.names]
        except Blocked:
            if not (engines and asked.categories):
                raise
            unused += ((name, "failed") for name in engines)
            engines = ()


def _result(hit: Result, category: str) -> dict[str, object]:
    return {
        "url": hit.url,
        "title": hit.title,
        "content": hit.snippet,
        "engine": next(iter(hit.engines), ""),
        "engines": hit.engines,
        "score": hit.score,
        "category": category,
        "publishedDate": hit.published,
    }
