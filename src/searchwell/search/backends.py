"""Which backend a query goes to. The privacy rule lives here."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from searchwell.errors import BadArgument, BadSetting
from searchwell.local.library import Library
from searchwell.models import Query
from searchwell.search import embedded, searxng
from searchwell.search.base import Backend
from searchwell.search.kiwix import KiwixSearch
from searchwell.search.offline import Offline, Search
from searchwell.services import kiwix
from searchwell.settings import Settings


class Backends:
    def __init__(self, settings: Settings, stack: AsyncExitStack, library: Library | None) -> None:
        sources: list[Search] = [library.search] if library else []
        if settings.kiwix_url:
            books = kiwix.Library(settings.kiwix_url)
            stack.push_async_callback(books.aclose)
            sources.append(KiwixSearch(books).search)
        self.local = Offline(sources) if sources else None
        if settings.search_backend == "local" and not self.local:
            raise BadSetting("SEARCH_BACKEND=local needs LOCAL_SOURCES or KIWIX_URL. Set one.")
        self._web = None if settings.search_backend == "local" else _web_backend(settings)
        self.searxng = self._web.service if isinstance(self._web, searxng.Searxng) else None
        if self.searxng:
            stack.push_async_callback(self.searxng.aclose)

    def is_local(self, categories: Sequence[str]) -> bool:
        return self._web is None or "local" in categories

    def for_query(self, query: Query) -> Backend:
        if backend := self.local if self.is_local(query.categories) else self._web:
            return backend
        raise BadArgument(
            "This server has no local sources, so nothing was searched. Use another category, or "
            "ask the operator to set LOCAL_SOURCES or KIWIX_URL."
        )

    def describe(self) -> str:
        if self._web is None:
            return "local sources only"
        if self.searxng:
            return f"SearXNG at {self.searxng.url}"
        names = dict.fromkeys(name for names in embedded.ENGINES.values() for name in names)
        return f"built-in metasearch: queries go directly to {', '.join(names)}"


def _web_backend(settings: Settings) -> Backend:
    asked = settings.search_backend
    if settings.searxng_url:
        if asked == "embedded":
            raise BadSetting(
                "SEARCH_BACKEND=embedded would send queries past SEARXNG_URL. Remove one of them."
            )
        return searxng.Searxng(searxng.connect(settings, settings.searxng_url))
    if asked == "searxng" or not settings.profile.allows_metasearch:
        raise BadSetting("SEARXNG_URL is required. Set it to your SearXNG's address.")
    if settings.mcp_port and asked != "embedded":
        raise BadSetting(
            "SEARXNG_URL is not set. Set it, or set SEARCH_BACKEND=embedded to send everyone's "
            "queries directly to public engines."
        )
    return embedded.Embedded()
