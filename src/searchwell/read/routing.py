"""Which sources a URL goes to, in what order, and what their answers teach."""

from collections.abc import AsyncGenerator, Iterator, Sequence

from searchwell.errors import BadStatus, ServiceDown, Unavailable
from searchwell.extract import kinds
from searchwell.read import turns
from searchwell.read.quality import Shell, Walled
from searchwell.read.record import TIERS
from searchwell.read.records import Records
from searchwell.read.robots import Robots
from searchwell.read.source import Request, Source
from searchwell.read.trail import Skipped, Trail, reason
from searchwell.services import kiwix
from searchwell.telemetry.observe import observe
from searchwell.urls import Url

Turn = tuple[Source, float]  # and the seconds that it may take

_SCRAPERS = ("firecrawl", "crawl4ai")
_WHY_SKIPPED = {
    "operator_override": "Skipped, as tier_skip in the domain rules asks.",
    "low_success_rate": "Skipped, since it keeps failing on this domain.",
}


class Router:
    def __init__(
        self,
        fast_paths: Sequence[Source],
        tiers: Sequence[Source],
        *,
        robots: Robots | None,
        records: Records,
    ) -> None:
        self._fast_paths, self._tiers = fast_paths, tiers
        self._robots, self._records = robots, records
        self.trims_for_summaries = any(tier.name == "crawl4ai" for tier in tiers)

    async def route(self, request: Request, trail: Trail) -> AsyncGenerator[Turn]:
        """Turns, until one is a hit. Each outcome must be in `trail` before the next is taken."""
        tiers = self._tiers_for(request)
        for source in self._fast_paths:
            if source.accepts(request):
                yield source, turns.share(_fallbacks(tiers) + 1)
                if trail.hit:
                    return
        if request.url.host == kiwix.HOST and trail.failures:  # the web must not hear of it
            return
        if self._robots:
            await self._robots.check(request.url, request)
        live = [tier.name for tier in tiers if tier.name in TIERS]
        skips = await self._skips(request, live)
        for place, tier in enumerate(tiers, 1):
            if trail.hit or not _can_help(tier.name, trail):
                continue
            why = skips.get(tier.name)
            if why and not (why == "low_success_rate" and _is_last(tier.name, live, skips, trail)):
                with observe("source", source=tier.name, url=request.url.href) as event:
                    event.set(outcome="skipped", reason=why)
                trail.note(tier.name, Skipped(_WHY_SKIPPED[why]))
            else:
                yield tier, turns.share(_fallbacks(tiers[place:]))
        self._learn(request.url, trail)

    def _tiers_for(self, request: Request) -> list[Source]:
        is_file = kinds.claimed("", request.url.href) not in (None, "html")
        unfit = _SCRAPERS if is_file else ()
        return [tier for tier in self._tiers if tier.name not in unfit and tier.accepts(request)]

    async def _skips(self, request: Request, live: list[str]) -> dict[str, str]:
        if len(live) < 2:
            return {}
        named = request.rules.skipped_tiers(request.url)
        overridden = [name for name in live if TIERS[name] in named][: len(live) - 1]
        record = await self._records.consult(request.url)
        poor = [name for name in live if record and record.tier(name).is_resting()]
        return dict.fromkeys(poor, "low_success_rate") | dict.fromkeys(
            overridden, "operator_override"
        )

    def _learn(self, url: Url, trail: Trail) -> None:
        for tier, failure in _verdicts(trail):
            self._records.attempted(url, tier, reason(failure) if failure else None)
        if trail.page and trail.page.kind == "html" and trail.hit != "wayback":
            self._records.sampled(url, trail.page.signals)


def _fallbacks(tiers: Sequence[Source]) -> int:
    """How many could run after a timeout. The browser could not."""
    return sum(tier.name != "browser" for tier in tiers)


def _can_help(tier: str, trail: Trail) -> bool:
    if tier == "browser":
        return isinstance(trail.failures.get("direct"), Shell | Walled)
    return tier != "wayback" or trail.page is None  # a short live page beats an old one


def _is_last(tier: str, live: list[str], skips: dict[str, str], trail: Trail) -> bool:
    """Whether skipping this tier would leave the site unasked."""
    others = [name for name in live if name != tier and skips.get(name) != "operator_override"]
    return all(isinstance(trail.failures.get(name), Skipped | ServiceDown) for name in others)


def _verdicts(trail: Trail) -> Iterator[tuple[str, Unavailable | None]]:
    """Each tier that the domain answers for, with its failure or None."""
    served = {trail.hit, trail.page.source if trail.page else ""}
    gone = any(map(_is_gone, trail.failures.values()))  # not every tier can tell
    for tier in TIERS:
        failure = trail.failures.get(tier)
        # The browser runs only after direct HTTP, so skipping one would lose the other.
        if tier in served or (tier == "direct" and "browser" in served):
            yield tier, None
        elif failure and not isinstance(failure, Skipped | ServiceDown) and not gone:
            yield tier, failure


def _is_gone(failure: Unavailable) -> bool:
    return isinstance(failure, BadStatus) and failure.status in (404, 410)
