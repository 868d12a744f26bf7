"""The built-in metasearch, for people with no SearXNG. Queries go straight to public engines."""

import asyncio
import ssl

from searchwell.call import current_call
from searchwell.errors import Unavailable
from searchwell.models import Findings, Query, Result
from searchwell.search.base import Backend, engine_text, iso_date, plain
from searchwell.search.filters import interleaved
from searchwell.telemetry.observe import observe

# Always named: left to choose, ddgs also sends every query to encyclopedias.
ENGINES = {
    "text": ("duckduckgo", "brave", "mojeek"),
    "news": ("duckduckgo", "bing"),
}
_ALL_ENGINES = dict.fromkeys(name for names in ENGINES.values() for name in names)
_IGNORES_TIME = "mojeek"
_SAFESEARCH = {0: "off", 1: "moderate", 2: "on", None: "moderate"}
_SECONDS = 6
_HOME_COUNTRY = {"en": "us", "ja": "jp", "ko": "kr", "zh": "cn", "sv": "se", "da": "dk"}
_HOME_COUNTRY |= {"cs": "cz", "el": "gr", "he": "il", "uk": "ua", "vi": "vn", "hi": "in"}


class Embedded(Backend):
    """Its probe sends nothing, so that no test query goes to a public engine."""

    address = "built-in metasearch"
    description = f"{address}: queries go directly to {', '.join(_ALL_ENGINES)}"

    async def search(self, query: Query) -> Findings:
        kind = "news" if "news" in query.categories else "text"
        known = await asyncio.to_thread(_known_engines, kind)
        engines = [
            name
            for name in ENGINES[kind]
            if name in known and not (query.time_range and name == _IGNORES_TIME)
        ]
        if not engines:
            raise Unavailable("This version of ddgs has none of our engines. Set SEARXNG_URL.")
        current_call().touch(*(known[name] for name in engines))
        outcomes = await asyncio.gather(*(_ask(name, kind, query) for name in engines))
        found = [outcome for outcome in outcomes if isinstance(outcome, list)]
        failed = [outcome for outcome in outcomes if isinstance(outcome, str)]
        seen_by = ", ".join(engines)
        return Findings(
            results=interleaved(found),
            notes=(f"SEARXNG_URL is not set, so this query went directly to: {seen_by}.",),
            failed_engines=", ".join(failed),
        )


def _known_engines(kind: str) -> dict[str, str]:
    """Each engine's host. An unknown name would make ddgs fall back to all of its engines."""
    from ddgs.engines import ENGINES as INSTALLED

    return {name: engine.search_url.split("/")[2] for name, engine in INSTALLED[kind].items()}


async def _ask(engine: str, kind: str, query: Query) -> list[Result] | str:
    """An engine's results, or its name and why there are none."""
    from ddgs.exceptions import DDGSException, TimeoutException

    try:
        with observe("service", service=engine, path=""):
            async with asyncio.timeout(_SECONDS + 1):
                return await asyncio.to_thread(_search, engine, kind, query)
    except (TimeoutError, TimeoutException):
        return f"{engine}: timeout"
    except DDGSException as error:
        # ddgs cannot tell an empty page from a refusal.
        empty = str(error) == "No results found."
        return f"{engine}: {'no results, or blocked' if empty else 'cannot be reached'}"


def _search(engine: str, kind: str, query: Query) -> list[Result]:
    from ddgs import DDGS

    client = DDGS(timeout=_SECONDS, verify=ssl.get_default_verify_paths().cafile or True)
    hits = getattr(client, kind)(
        engine_text(query),
        backend=engine,
        region=_region(query.language),
        safesearch=_SAFESEARCH[query.safesearch],
        timelimit=query.time_range and query.time_range[0],
        page=query.page,
        max_results=20,
    )
    return [
        Result(
            url=hit.get("href") or hit.get("url") or "",
            title=plain(hit.get("title"), 300),
            snippet=plain(hit.get("body")),
            engines=(engine,),
            published=iso_date(hit.get("date")),
        )
        for hit in hits
    ]


def _region(language: str | None) -> str:
    tongue, _, country = (
        "en" if not language or language in ("all", "auto") else language
    ).partition("-")
    return f"{country.lower() or _HOME_COUNTRY.get(tongue, tongue)}-{tongue}"
