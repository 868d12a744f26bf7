"""Orders results, and picks the passages of a page that answer a question."""

import asyncio
from collections.abc import Callable, Sequence

from searchwell.models import Result
from searchwell.rank import bm25
from searchwell.rank.chunks import split, wording
from searchwell.rank.passages import Passage, pack
from searchwell.settings import Settings


class Ranker:
    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self._settings, self._serving = settings, serving

    async def aclose(self) -> None:
        pass

    def describe(self) -> str:
        return "off"

    def advice(self) -> str | None:
        return None

    async def check(self) -> str:
        return self.describe()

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
        return sorted(results, key=lambda result: not boosted(result))[:count], False

    async def passages(self, question: str, text: str, max_chars: int) -> list[Passage]:
        """The best passages in document order. Rendered, they fit `max_chars`."""
        if len(text) <= max_chars:
            return [Passage(0, len(text), text, whole=True)]
        return await asyncio.to_thread(_by_words, question, text, max_chars)


def _by_words(question: str, text: str, max_chars: int) -> list[Passage]:
    chunks = split(text, max_chars)
    scores = bm25.scores(question, [wording(f"{c.heading} {c.text}") for c in chunks])
    return pack(text, chunks, sorted(range(len(chunks)), key=lambda i: -scores[i]), max_chars)
