"""searxng-mcp's `clear_cache`."""

from typing import Annotated, Any, Literal

from searchwell.store.cache import Cache
from searchwell.text import counted
from searchwell.tools.arguments import Arguments, Lower
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool


class ClearArguments(Arguments):
    target: Annotated[Literal["search", "fetch", "all"], Lower] = "all"


def caches(core: Core) -> dict[str, Cache[Any]]:
    return {"search": core.searcher.cache, "fetch": core.reader.cache}


def clear_cache(core: Core) -> Tool[ClearArguments]:
    async def handle(arguments: ClearArguments) -> Answer:
        chosen = [c for name, c in caches(core).items() if arguments.target in (name, "all")]
        cleared = sum([await cache.clear() for cache in chosen])
        text = f"Cleared {counted(cleared, 'cache entry', 'cache entries')}."
        return Answer(text, value={"cleared": cleared})

    return Tool(
        "clear_cache",
        "Clear the cache",
        "Forget cached searches and pages.",
        ClearArguments,
        handle,
        "admin",
    )
