"""The operator's SearXNG, or its predecessor searx."""

from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from searchwell.errors import BadSetting, Unavailable
from searchwell.models import Findings, Query, Result
from searchwell.net.service import Service, ServiceReply
from searchwell.search.base import Backend, engine_text, iso_date, plain
from searchwell.settings import Settings
from searchwell.text import counted, one_line

_SECONDS = 10
_PING_SECONDS = 5
_ADVICE = {
    401: "It wants a password: check AUTH_USERNAME and AUTH_PASSWORD.",
    403: "SearXNG refused JSON output. Add `json` to `search.formats` in its settings.yml.",
    404: "Check that SEARXNG_URL is SearXNG's address, with its sub-path if it has one.",
    429: "Its limiter refused us, so do not retry now. The operator can add this server's "
    "address to `pass_ip` in limiter.toml.",
}


class _Shape(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    pass


class _Hit(_Shape):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    engine: str | None = None
    engines: tuple[str, ...] = ()
    publishedDate: str | None = None
    pubdate: str | None = None  # searx, whose publishedDate is display text


class _Answer(_Shape):
    answer: str | None = None
    url: str | None = None
    engine: str | None = None
    translations: list[dict[str, Any]] = []


class _Infobox(_Shape):
    infobox: str | None = None
    id: str | None = None
    content: str | None = None
    attributes: list[dict[str, Any]] | None = None


class _Reply(_Shape):
    results: list[_Hit]
    answers: list[_Answer | str] = []
    infoboxes: list[_Infobox] = []
    corrections: list[str] = []
    unresponsive_engines: list[list[str]] = []


def connect(settings: Settings, url: str) -> Service:
    password = settings.auth_password.get_secret_value() if settings.auth_password else ""
    return Service(
        "SearXNG",
        url.partition("?")[0].rstrip("/").removesuffix("/search"),
        setting="SEARXNG_URL",
        timeout=_SECONDS,
        auth=(settings.auth_username, password) if settings.auth_username else None,
        # Its limiter refuses a client that lacks the last two.
        headers={
            "User-Agent": settings.agent,
            "Accept": "application/json, text/html",
            "Accept-Language": "en",
        },
    )


class Searxng(Backend):
    def __init__(self, service: Service) -> None:
        self.service = service
        self.address, self.description = service.url, f"SearXNG at {service.url}"

    async def probe(self) -> str:
        found = await self.search(Query("searxng"))
        if found.failed_engines and not found.results:
            raise BadSetting(
                "Every engine failed. Enable others in SearXNG.", quote=found.failed_engines
            )
        return f"{self.description} gave {counted(len(found.results), 'result')}"

    async def is_reachable(self) -> bool:
        try:
            reply = await self.service.request("GET", "/", timeout=_PING_SECONDS, follow=False)
        except Unavailable:
            return False
        return reply.status < 500

    async def search(self, query: Query) -> Findings:
        reply = await self._ask(query, engine_text(query))
        if not reply.results and any(map(_is_built_in, reply.answers)):
            # A first word such as "random" or "max" makes SearXNG answer alone, with no engine.
            first, _, rest = engine_text(query).partition(" ")
            searched = await self._ask(query, f'"{first}" {rest}')
            reply = searched.model_copy(update={"answers": reply.answers})
        answers = [*map(_answer, reply.answers[:2]), *map(_infobox, reply.infoboxes[:1])]
        failed = ", ".join(": ".join(engine[:2]) for engine in reply.unresponsive_engines)
        return Findings(
            results=tuple(_result(hit) for hit in reply.results if hit.url),
            answers=tuple(answer for answer in answers if answer.snippet),
            notes=tuple(f"Did you mean: {plain(text, 200)}" for text in reply.corrections[:1]),
            failed_engines=one_line(failed, 600),
        )

    async def _ask(self, query: Query, text: str) -> _Reply:
        params: dict[str, str | int | None] = {
            "q": text,
            "format": "json",
            "categories": ",".join(query.categories) or None,
            "pageno": query.page,
            "time_range": query.time_range,
            "language": query.language,
            "safesearch": query.safesearch,
        }
        reply = await self.service.request(
            "GET",
            "/search",
            params={name: value for name, value in params.items() if value is not None},
        )
        if reply.status != 200:
            raise _failure(reply)
        return reply.parse(_Reply)


def _failure(reply: ServiceReply) -> Unavailable:
    advice, quote = _ADVICE.get(reply.status), ""
    if 300 <= reply.status < 400:
        advice = "Its redirect was not followed. Set SEARXNG_URL to SearXNG's final address."
    elif advice is None:
        advice = "Change the arguments." if reply.status == 400 else "Try again, or check its log."
        quote = reply.excerpt
    return Unavailable(
        f"SearXNG error: {reply.status}; search backend returned HTTP {reply.status}. {advice}",
        quote=quote,
    )


def _is_built_in(answer: _Answer | str) -> bool:
    return isinstance(answer, _Answer) and (answer.engine or "").startswith("answerer")


def _result(hit: _Hit) -> Result:
    return Result(
        url=hit.url or "",
        title=plain(hit.title, 300),
        snippet=plain(hit.content),
        engines=_engines(hit.engine, *hit.engines),
        published=iso_date(hit.publishedDate, hit.pubdate),
    )


@lru_cache(maxsize=64)  # most results share a few
def _engines(*names: str | None) -> tuple[str, ...]:
    return tuple(one_line(name, 40) for name in dict.fromkeys(names) if name)


def _answer(answer: _Answer | str) -> Result:
    if isinstance(answer, str):
        return Result("", "Answer", plain(answer, 400))
    text = answer.answer or "; ".join(str(item.get("text", "")) for item in answer.translations)
    return Result(answer.url or "", "Answer", plain(text, 400))


def _infobox(box: _Infobox) -> Result:
    facts = [
        f"{fact.get('label')}: {fact['value']}"
        for fact in box.attributes or []
        if isinstance(fact.get("value"), str)
    ]
    text = f"{plain(box.content, 400)} {plain('; '.join(facts), 200)}".strip()
    return Result(box.id or "", plain(box.infobox, 100) or "Infobox", text)
