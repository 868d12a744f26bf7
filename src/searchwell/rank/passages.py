"""Verbatim parts of a document: how they are shown, and which fit a reply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

_BETWEEN = "\n\n"
_MAX_MISFITS = 10  # further down, what still fits is a scrap that has no bearing


@dataclass(frozen=True, slots=True)
class Passage:
    start: int
    end: int
    text: str  # the document's [start:end]
    heading: str = ""  # the nearest one above, unless the text opens with its own
    page: int | None = None
    table_header: str = ""  # set when the text starts below it
    whole: bool = False  # the text is all of the document


def render(passages: Sequence[Passage]) -> str:
    """Each passage under its label. A document that is whole needs none."""
    if len(passages) == 1 and passages[0].whole:
        return passages[0].text
    return _BETWEEN.join(map(_rendered, passages))


def _rendered(passage: Passage) -> str:
    facts = (
        f"start_index={passage.start}",
        f"page {passage.page}" if passage.page else "",
        passage.heading,
    )
    label = f"[{', '.join(filter(None, facts))}]"
    return "\n".join(filter(None, (label, passage.table_header, passage.text)))


def pack(
    text: str, chunks: Sequence[Passage], order: Iterable[int], max_chars: int
) -> list[Passage]:
    """Take chunks in `order` while their rendering fits. Neighbours join, and share a label."""
    taken: set[int] = set()

    def joins(index: int) -> bool:
        return index - 1 in taken and chunks[index - 1].page == chunks[index].page

    def cost(index: int) -> int:
        if index not in taken:
            return 0
        if joins(index):
            return chunks[index].end - chunks[index - 1].end
        return len(_BETWEEN) + len(_rendered(chunks[index]))

    room, misfits = max_chars + len(_BETWEEN), 0
    for index in order:
        before = cost(index + 1)
        taken.add(index)
        if (added := cost(index) + cost(index + 1) - before) <= room:
            room -= added
        else:
            taken.remove(index)
            if (misfits := misfits + 1) == _MAX_MISFITS:
                break

    runs: list[Passage] = []
    for index in sorted(taken):
        chunk = chunks[index]
        runs.append(replace(runs.pop(), end=chunk.end) if joins(index) else chunk)
    return [replace(run, text=text[run.start : run.end]) for run in runs]
