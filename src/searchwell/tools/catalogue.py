"""Every tool, and which of them a server offers."""

from collections.abc import Callable, Sequence
from typing import Any

from searchwell.errors import BadSetting
from searchwell.settings import Settings
from searchwell.tools import cache, fetch, relay, research, search
from searchwell.tools.core import Core
from searchwell.tools.tool import Tool

_STANDARD = ("search", "search_and_fetch", "search_and_summarize", "fetch_url")
_RELAY = ("searxng_web_search", "searxng_read_url", "searxng_url_metadata")
_TOOLS: dict[str, Callable[[Core], Tool[Any]]] = {
    "search": search.search,
    "search_and_fetch": research.search_and_fetch,
    "search_and_summarize": research.search_and_summarize,
    "fetch_url": fetch.fetch_url,
    "clear_cache": cache.clear_cache,
    "searxng_web_search": relay.searxng_web_search,
    "searxng_read_url": relay.searxng_read_url,
    "searxng_url_metadata": relay.searxng_url_metadata,
}


def offered(core: Core, settings: Settings) -> list[Tool[Any]]:
    return [_TOOLS[name](core) for name in offered_names(settings)]


def offered_names(settings: Settings) -> Sequence[str]:
    names = [name.lower() for name in settings.mcp_tools]
    if unknown := [name for name in names if name not in (*_TOOLS, "all")]:
        raise BadSetting(
            f"MCP_TOOLS: there is no tool {unknown[0]!r}. Use all, or any of: {', '.join(_TOOLS)}."
        )
    if names:
        return [name for name in _TOOLS if name in names or "all" in names]
    if settings.profile.relay_tools:
        return _RELAY
    # Over HTTP the cache is everyone's, so clearing it has to be asked for.
    return _STANDARD if settings.mcp_port else (*_STANDARD, "clear_cache")
