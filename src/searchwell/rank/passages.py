"""Parts of a document in its own words: how they are shown, and which fit a reply."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from searchwell.document import Document
from searchwell.rank import wording
from searchwell.rank.chunks import Chunk, split
from searchwell.rank.wording import UNSHOWN, bare
from searchwell.text import one_line

_BETWEEN = "\n\n"
_MAX_MISFITS = 10  # further down, what still fits is a scrap that has no bearing
_LEAST_CHARS = 50  # a shorter chunk says nothing
_LABEL_CHARS = 110
_HEADING_CHARS = 70
_TERM_CHARS = 200
_PADDING = re.compile(r"(?<= ) +|(?<=---)-+")


@dataclass(frozen=True, slots=True)
class Passage:
    url: str
    start: int
    end: int
    # The document's [start:end], less link targets, images and citation marks. A table row comes
    # under its header, and a part of a definition under its name.
    text: str
    heading: str = ""  # the headings above it
    page: int | None = None
    whole: bool = False  # the text is all of the document, as it is


def whole(document: Document) -> Passage:
    return Passage(document.url, 0, len(document.text), document.text, whole=True)


def render(passages: Sequence[Passage]) -> str:
    """Each passage under its label. A document that is whole needs none."""
    if len(passages) == 1 and passages[0].whole:
        return passages[0].text
    return _BETWEEN.join(map(_rendered, passages))


def _rendered(passage: Passage) -> str:
    page = f"page {passage.page}" if passage.page else ""
    facts = (f"start_index={passage.start}", page, passage.heading)
    return f"[{', '.join(filter(None, facts))}]\n{passage.text}"


class Chunked:
    """A document's chunks, and the passages that they make."""

    def __init__(self, document: Document, max_chars: int) -> None:
        self.document = document
        self._text = wording.blanked(document, UNSHOWN)
        self._room = max(_LEAST_CHARS, max_chars - _LABEL_CHARS)
        self.chunks = split(document, self._text, self._room)

    def searched(self, chunk: Chunk) -> str:
        lead = self._lead(chunk) if chunk.first.kind == "row" else ""
        body = bare(self._text[chunk.start : chunk.end])
        return " ".join([*chunk.first.path, lead, body])

    def joins(self, index: int) -> bool:
        """Whether a chunk may share the label of the one before it."""
        before, block = self.chunks[index - 1].last, self.chunks[index].first
        return (before.page, before.path) == (block.page, block.path) and block.kind != "term"

    def passage(self, first: int, last: int) -> Passage:
        chunk, end = self.chunks[first], self.chunks[last].end
        block, ending = chunk.first, self.chunks[last].last
        body = bare(self._text[chunk.start : end]).rstrip()
        opening = wording.fences(self._text, block)[0] if chunk.start > block.start else ""
        closing = wording.fences(self._text, ending)[1] if end < ending.end else ""
        lead = self._lead(chunk)
        if len(lead) + chunk.size > self._room:
            lead = ""
        named = block.kind in ("heading", "term") or (lead and block.kind != "row")
        heading = self._heading(block.path[:-1] if named else block.path)
        text = "\n".join(filter(None, (lead, opening, body, closing)))
        return Passage(self.document.url, chunk.start, end, text, heading, block.page)

    def _lead(self, chunk: Chunk) -> str:
        if not (lead := chunk.lead):
            return ""
        text = bare(self._text[lead.start : lead.end])
        if lead.kind == "header":
            return _PADDING.sub("", text).rstrip()
        follows = not self._text[lead.end : chunk.start].strip()
        return one_line(text, _TERM_CHARS) + ("" if follows else "\n…")

    def _heading(self, path: Sequence[str]) -> str:
        """As much of the path's end as is short."""
        names = list(path)
        while len(names) > 1 and len(" > ".join(names)) > _HEADING_CHARS:
            del names[0]
        return one_line(" > ".join(names), _HEADING_CHARS)


def pack(page: Chunked, order: Iterable[int], max_chars: int) -> list[Passage]:
    """Take chunks in `order` while their rendering fits. Neighbours join, and share a label."""
    runs: dict[tuple[int, int], Passage] = {}
    room, misfits = max_chars + len(_BETWEEN), 0
    for index in order:
        touching = [
            run
            for run in runs
            if (run[1] == index - 1 and page.joins(index))
            or (run[0] == index + 1 and page.joins(index + 1))
        ]
        edges = [index, *(edge for run in touching for edge in run)]
        passage = page.passage(min(edges), max(edges))
        added = _cost(passage) - sum(_cost(runs[run]) for run in touching)
        if added <= room:
            room -= added
            for run in touching:
                del runs[run]
            runs[min(edges), max(edges)] = passage
        elif (misfits := misfits + 1) == _MAX_MISFITS:
            break
    return [runs[run] for run in sorted(runs)]


def _cost(passage: Passage) -> int:
    return len(_BETWEEN) + len(_rendered(passage))
