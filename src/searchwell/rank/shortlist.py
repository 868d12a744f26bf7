"""The chunks of a document in BM25's order, of which a reranker sees the first few."""

from collections.abc import Sequence

from searchwell.document import Document
from searchwell.rank import bm25
from searchwell.rank.passages import Chunked, Passage, pack

RERANKED = 32
_NEIGHBOUR = 0.25  # an answer often stands next to the words that were asked for
_OPENING = 0.5  # a page says early what it is about, in words that are common in it
_PRIOR = 4  # logits, for the best BM25 score


class Shortlist:
    def __init__(self, question: str, document: Document, max_chars: int) -> None:
        self._page, self._max_chars = Chunked(document, max_chars), max_chars
        texts = list(map(self._page.searched, self._page.chunks))
        own = [0, *bm25.scores(question, texts), 0]
        near = [own[n + 1] + _NEIGHBOUR * (own[n] + own[n + 2]) for n in range(len(texts))]
        top = max(near, default=0) or 1
        self._scores = [score / top + _OPENING / place for place, score in enumerate(near, 1)]
        self._order = sorted(range(len(texts)), key=lambda index: -self._scores[index])
        self.texts = [" ".join(texts[index].split()) for index in self._order[:RERANKED]]

    def best(self, logits: Sequence[float] | None) -> list[Passage]:
        """`logits` are those of `texts`."""
        scores = {
            index: logit + _PRIOR * self._scores[index]
            for index, logit in zip(self._order, logits or (), strict=False)
        }
        order = sorted(scores, key=lambda index: -scores[index]) + self._order[len(scores) :]
        return pack(self._page, order, self._max_chars)
