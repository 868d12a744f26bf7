"""Every tool, and which of them a server offers."""

from typing import Any

from searchwell.errors import BadSetting
from searchwell.settings import Settings
from searchwell.tools import cache, fetch, relay, research, search
from searchwell.tools.core import Core
from searchwell.tools.tool import Tool

_STANDARD = (
    search.search,
    research.search_and_fetch,
    research.search_and_summarize,
    fetch.fetch_url,
    cache.clear_cache,
)
_RELAY = (relay.searxng_web_search, relay.searxng_read_url, relay.searxng_url_metadata)


def every_tool(core: Core) -> list[Tool[Any]]:
    return [make(core) for make in (*_STANDARD, *_RELAY)]


def offered(core: Core, settings: Settings) -> list[Tool[Any]]:
    tools = {tool.name: tool for tool in every_tool(core)}
    names = [name.lower() for name in settings.mcp_tools]
    if not names:
        chosen = [make(core) for make in (_RELAY if settings.profile.relay_tools else _STANDARD)]
        # Over HTTP the cache is everyone's, so clearing it has to be asked for.
        return [tool for tool in chosen if not (settings.mcp_port and tool.kind == "admin")]
    if unknown := [name for name in names if name not in (*tools, "all")]:
        raise BadSetting(
            f"MCP_TOOLS: there is no tool {unknown[0]!r}. Use all, or any of: {', '.join(tools)}."
        )
    return [tool for name, tool in tools.items() if name in names or "all" in names]
