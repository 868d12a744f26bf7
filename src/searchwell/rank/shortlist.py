"""The chunks of a document in BM25's order, of which a reranker sees the first few."""

import math
from collections.abc import Sequence

from searchwell.rank import bm25
from searchwell.rank.chunks import split, wording
from searchwell.rank.passages import Passage, pack

RERANKED = 24
_PRIOR = 1.0


class Shortlist:
    def __init__(self, question: str, text: str, max_chars: int) -> None:
        self._text, self._max_chars = text, max_chars
        self._chunks = split(text, max_chars)
        texts = [wording(f"{c.heading}\n{c.table_header}\n{c.text}") for c in self._chunks]
        scores = bm25.scores(question, texts)
        self._order = sorted(range(len(texts)), key=lambda index: -scores[index])
        self.texts = [texts[index] for index in self._order[:RERANKED]]

    def best(self, logits: Sequence[float] | None) -> list[Passage]:
        """`logits` are those of `texts`."""
        scores = [logit - _PRIOR * math.log(rank) for rank, logit in enumerate(logits or (), 1)]
        places = sorted(range(len(scores)), key=lambda place: -scores[place])
        order = [self._order[place] for place in places] + self._order[len(places) :]
        return pack(self._text, self._chunks, order, self._max_chars)
