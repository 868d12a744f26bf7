"""The chunks of some pages in the order of their words' match. A reranker sees the first few."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from searchwell.document import Document
from searchwell.rank import bm25, wording
from searchwell.rank.budget import Budget
from searchwell.rank.chunked import Chunked, chunked
from searchwell.rank.chunks import Chunk
from searchwell.rank.identifiers import identifiers, pattern
from searchwell.rank.passages import BETWEEN, Passages, whole

RERANKED = 48
_NEIGHBOUR = 0.25  # an answer often stands next to the words that were asked for
_OPENING = 0.5  # a page says early what it is about, in words that are common in it
_BACK_MATTER = 0.5  # lists of sources repeat a page's words, and answer nothing
_PRIOR = 4  # logits, for the best match of words
_NAMED = 1  # for the entry or section that an identifier names
_UNRELATED = -9  # a logit
_FEW = 3  # chunks shown when none answers, and the ranks from which boilerplate is shown
_SOURCES = re.compile(
    "references?|bibliography|(?:foot|end)notes|citations|sources|works cited|external links|"
    "further reading|see also|notes and references|related (?:articles|posts)",
    re.IGNORECASE,
)


@dataclass(slots=True)
class _Candidate:
    page: Chunked
    index: int
    chunk: Chunk
    body: str
    score: float = 0
    matches: bool = False  # it has some of the question's words


class Shortlist:
    def __init__(self, question: str, documents: Sequence[Document], max_chars: int) -> None:
        self._documents, self._max_chars = documents, max_chars
        self._pages = [chunked(document, max_chars) for document in documents]
        self._candidates = [
            _Candidate(page, index, chunk, page.body(chunk))
            for pages in self._pages
            for page in pages
            for index, chunk in enumerate(page.chunks)
        ]
        self._spare = max_chars - sum(len(document.text) for document in documents)
        self._score_words(question)
        self._holders = {name: self._holders_of(name) for name in identifiers(question)}
        self._candidates.sort(key=lambda each: -each.score)
        first = self._candidates[:RERANKED]
        # Pages that fit are shown whole, so only their boilerplate is in question.
        needed = self._spare < 0 or any(each.page.aside and each.matches for each in first)
        self.texts = list(map(_for_model, first)) if needed else []

    def best(self, logits: Sequence[float] | None) -> Passages:
        """`logits` are those of the first `texts`."""
        ranked, fits = self._ranked(logits or ()), self._spare >= 0
        related = max(logits) >= _UNRELATED if logits else any(c.matches for c in ranked)
        related = related or fits or any(self._holders.values())
        budget = Budget(self._spare - len(BETWEEN) if fits else self._max_chars)
        shown: set[str] = set()
        for rank, each in enumerate(ranked):
            if budget.spent or (len(shown) >= _FEW and not related) or (fits and rank >= _FEW):
                break
            wanted = rank < _FEW and each.matches if each.page.aside else not fits
            said = f"{each.chunk.first.path[-1:]}{each.body}"  # pages repeat each other
            if wanted and said not in shown and budget.take(each.page, each.index, each.score):
                shown.add(said)
        passages = Passages(notes=self._notes(related))
        for document, pages in zip(self._documents, self._pages, strict=True):
            passages += [whole(document)] if fits else []
            passages += (passage for page in pages for passage in budget.passages(page))
        return passages

    def _score_words(self, question: str) -> None:
        candidates, alone = self._candidates, len(self._documents) == 1
        # On one page, the title's words say little. Among many, they tell the pages apart.
        texts = [
            " ".join(["" if alone else c.page.document.title, *c.page.path(c.chunk.first), c.body])
            for c in candidates
        ]
        own = [0, *bm25.scores(question, texts, title=self._documents[0].title * alone), 0]
        near = [own[n + 1] + _NEIGHBOUR * (own[n] + own[n + 2]) for n in range(len(texts))]
        top, tops = max(near, default=0) or 1, defaultdict[Chunked, float](float)
        for each, score in zip(candidates, near, strict=True):
            tops[each.page] = max(tops[each.page], score)
        for each, score, its_own in zip(candidates, near, own[1:], strict=False):
            each.score, each.matches = score / top, its_own > 0
            if each.page.aside or any(map(_SOURCES.fullmatch, each.chunk.first.path)):
                each.score -= _BACK_MATTER
            else:
                each.score += _OPENING / (each.index + 1) * (alone or tops[each.page] / top)

    def _holders_of(self, identifier: str) -> list[_Candidate]:
        """The chunks of the entry that it names, which gain by it, or else those that hold it."""
        holds = pattern(identifier).search
        start = identifier.lower()[: 1 if identifier.isdigit() else None]

        def has(text: str) -> bool:
            return start in (text := text.lower()) and bool(holds(text))

        named = [c for c in self._candidates if has("".join(c.chunk.first.path[-1:]))]
        holders = [c for c in self._candidates if has(c.body)]
        if any(has(document.title) for document in self._documents) and len(named) != 1:
            return holders or named or self._candidates[:1]  # all of the page is about it
        for each in named:
            each.score += _NAMED / len({c.chunk.first.path for c in named[:RERANKED]})
        if best := max(named or holders, key=lambda each: each.score, default=None):
            best.score = max(best.score, 1)  # so that the reranker sees it
        return named or holders

    def _ranked(self, logits: Sequence[float]) -> list[_Candidate]:
        """Best first, but each identifier's best chunk comes before all others."""
        for each, logit in zip(self._candidates, logits, strict=False):
            each.score = logit + _PRIOR * each.score
        scored = sorted(self._candidates[: len(logits)], key=lambda each: -each.score)
        rest = self._candidates[len(logits) :]
        for each in rest if scored else ():
            each.score = scored[-1].score - _PRIOR + each.score
        held = filter(None, self._holders.values())
        first = [max(holders, key=lambda each: each.score) for holders in held]
        return [*first, *(c for c in scored + rest if all(c is not each for each in first))]

    def _notes(self, related: bool) -> Iterator[str]:
        where = "this page" if len(self._documents) == 1 else "these pages"
        addresses = " ".join(document.url for document in self._documents).lower()
        texts = (page.document.text.lower() for pages in self._pages for page in pages)
        if absent := [name for name, holders in self._holders.items() if not holders]:
            everywhere = " ".join([addresses, *texts])  # a link's target counts too
            if absent := [name for name in absent if not pattern(name).search(everywhere)]:
                verb = "does" if len(absent) == 1 else "do"
                yield f"{', '.join(absent)} {verb} not occur on {where}"
        if not related:
            yield f"nothing on {where} seems to answer the question, so only the nearest is shown"


def _for_model(candidate: _Candidate) -> str:
    page, chunk = candidate.page, candidate.chunk
    document, start = page.document, chunk.start
    if chunk.first.kind == "heading":  # which stands in front already
        start = min(chunk.first.end, chunk.end)
    header = (
        [wording.content(page.text, chunk.lead)] if chunk.first.kind == "row" and chunk.lead else []
    )
    body = " ".join(wording.plain(document, *span) for span in [*header, (start, chunk.end)])
    names = " - ".join(filter(None, [document.title, *page.path(chunk.last)[-2:]]))
    return " ".join(f"{names}: {body}".split()) if names else " ".join(body.split())
