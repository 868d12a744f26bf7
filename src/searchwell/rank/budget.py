"""Takes chunks, best first, while the passages that they make fit a reply."""

from dataclasses import replace

from searchwell.rank.chunked import Chunked
from searchwell.rank.passages import BETWEEN, Passage, render

_MAX_MISFITS = 10  # further down, what still fits is a scrap that has no bearing


class Budget:
    def __init__(self, max_chars: int) -> None:
        self._room, self._misfits = max_chars + len(BETWEEN), 0
        self._runs: dict[Chunked, dict[tuple[int, int], Passage]] = {}

    @property
    def spent(self) -> bool:
        return self._misfits >= _MAX_MISFITS

    def take(self, page: Chunked, index: int, score: float = 0) -> bool:
        """Neighbours join, and share a label."""
        runs = self._runs.setdefault(page, {})
        touching = [
            run
            for run in runs
            if (run[1] == index - 1 and page.joins(index))
            or (run[0] == index + 1 and page.joins(index + 1))
        ]
        edges = [index, *(edge for run in touching for edge in run)]
        passage = page.passage(min(edges), max(edges))
        added = _cost(passage) - sum(_cost(runs[run]) for run in touching)
        if added > self._room and not any(self._runs.values()):  # a bare label is better than none
            passage = replace(passage, link=passage.url, heading="")
            added = _cost(passage)
        if added > self._room:
            self._misfits += 1
            return False
        self._room -= added
        best = max([score, *(runs.pop(run).score for run in touching)])
        runs[min(edges), max(edges)] = replace(passage, score=best)
        return True

    def passages(self, page: Chunked) -> list[Passage]:
        runs = self._runs.get(page, {})
        return [runs[run] for run in sorted(runs)]


def _cost(passage: Passage) -> int:
    return len(BETWEEN) + len(render([passage]))
