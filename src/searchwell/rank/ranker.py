"""Orders results, and picks the passages of a page that answer a question."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from searchwell.call import time_left
from searchwell.document import Document
from searchwell.errors import Unavailable
from searchwell.models import Result
from searchwell.rank import blend
from searchwell.rank.builtin import BuiltinReranker
from searchwell.rank.language import is_english
from searchwell.rank.passages import Passage, whole
from searchwell.rank.remote import RemoteReranker
from searchwell.rank.shortlist import Shortlist
from searchwell.settings import Settings
from searchwell.telemetry.observe import observe

log = logging.getLogger(__name__)

MAX_POOL = 20
MAX_SCORINGS = 16  # at once; further calls do without
MAX_SECONDS = 10
_SPARE_SECONDS = 1  # left for the rest of the call

Reranker = RemoteReranker | BuiltinReranker


class Ranker:
    """Never fails a call: with no scores, results keep their order and passages use BM25."""

    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self._recency_weight = blend.checked_weight(settings.rerank_recency_weight)
        self._remote = RemoteReranker(settings.reranker_url) if settings.reranker_url else None
        wanted = settings.rerank_model != "off"
        self._builtin = BuiltinReranker(settings, serving=serving) if wanted else None
        self._rerankers: list[Reranker] = [r for r in (self._remote, self._builtin) if r]
        # A profile's address is a guess, so nothing is wrong when no service is there.
        self._guessed = None if settings.was_given("reranker_url") else self._remote
        self._failing: set[Reranker] = set()
        self._scorings = 0
        # Not the loop's own threads, where a long document would hold up name look-ups.
        self._threads = ThreadPoolExecutor(2, "passages")

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for reranker in self._rerankers:
            await reranker.aclose()

    def describe(self) -> str:
        names = ", else ".join(reranker.name for reranker in self._rerankers) or "off"
        return (
            f"{names} (not prepared yet)" if self._builtin and not self._builtin.prepared else names
        )

    def advice(self) -> str | None:
        if self._builtin and self._builtin.missed:
            return "Run `searchwell warm` once for better ranking: the rerank model is not ready."
        return None

    async def check(self) -> str:
        """Score for real, with the reranker that should be in use."""
        texts = ["Paris is the capital of France.", "Bananas are yellow."]
        for reranker in self._rerankers:
            try:
                if not await reranker.scores("What is the capital of France?", texts, quick=True):
                    raise Unavailable("The rerank model is not prepared. Run `searchwell warm`.")
            except Unavailable:
                if reranker is not self._guessed:
                    raise
            else:
                return reranker.name
        return "off"

    async def order(
        self,
        query: str,
        results: Sequence[Result],
        *,
        count: int,
        boosted: Callable[[Result], bool],
        recency: bool,
    ) -> tuple[list[Result], bool]:
        """The best `count` results, and whether a reranker chose them."""
        places = sorted(range(len(results)), key=lambda place: not boosted(results[place]))
        pool = places[: min(3 * count, MAX_POOL)]
        texts = [". ".join(filter(None, (results[p].title, results[p].snippet))) for p in pool]
        if logits := await self._scores(self._rerankers, query, texts, quick=True):
            weight = self._recency_weight if recency else 0
            scores = {
                place: blend.relevance(logit, place + 1)
                + weight * blend.freshness(results[place].published)
                + blend.BOOST * boosted(results[place])
                for place, logit in zip(pool, logits, strict=True)
            }
            places[: len(pool)] = sorted(pool, key=lambda place: -scores[place])
        return [results[place] for place in places[:count]], bool(logits)

    async def passages(self, question: str, document: Document, max_chars: int) -> list[Passage]:
        """The best passages in document order. Rendered, they fit `max_chars`."""
        if len(document.text) <= max_chars:
            return [whole(document)]
        run = asyncio.get_running_loop().run_in_executor
        shortlist = await run(self._threads, Shortlist, question, document, max_chars)
        # A service does not say which languages it knows, and here a wrong guess costs the answer.
        english = is_english(question, shortlist.texts)
        rerankers = [r for r in self._rerankers if english or r is not self._remote]
        logits = await self._scores(rerankers, question, shortlist.texts, quick=False)
        return await run(self._threads, shortlist.best, logits)

    async def _scores(
        self, rerankers: Sequence[Reranker], query: str, texts: Sequence[str], *, quick: bool
    ) -> list[float] | None:
        seconds = min(MAX_SECONDS, time_left() - _SPARE_SECONDS)
        if not rerankers or len(texts) < 2:
            return None
        with observe("rerank", candidates=len(texts)) as event:
            if seconds <= 0 or self._scorings >= MAX_SCORINGS:
                event.set(outcome="busy")
                return None
            self._scorings += 1
            try:
                async with asyncio.timeout(seconds):
                    logits = await self._first_to_answer(rerankers, query, texts, quick=quick)
            except TimeoutError:
                log.warning("reranking ran out of time, and was skipped")
                logits = None
            finally:
                self._scorings -= 1
            event.set(outcome="hit" if logits else "miss")
            return logits

    async def _first_to_answer(
        self, rerankers: Sequence[Reranker], query: str, texts: Sequence[str], *, quick: bool
    ) -> list[float] | None:
        for reranker in rerankers:
            try:
                logits = await reranker.scores(query, texts, quick=quick)
            except Unavailable as error:
                if reranker not in self._failing:  # once an outage, not once a call
                    level = logging.INFO if reranker is self._guessed else logging.WARNING
                    log.log(level, "reranker unavailable", extra={"error": error.in_full()})
                self._failing.add(reranker)
            else:
                self._failing.discard(reranker)
                return logits
        return None
