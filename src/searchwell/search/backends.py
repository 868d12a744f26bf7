"""Which backend a query goes to. The privacy rule lives here."""

from contextlib import AsyncExitStack

from searchwell.errors import BadSetting
from searchwell.models import Query
from searchwell.search import embedded, searxng
from searchwell.search.base import Backend
from searchwell.settings import Settings


class Backends:
    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self._web = _web_backend(settings)
        self.searxng = self._web.service if isinstance(self._web, searxng.Searxng) else None
        if self.searxng:
            stack.push_async_callback(self.searxng.aclose)

    def for_query(self, query: Query) -> Backend:
        return self._web

    def describe(self) -> str:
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
