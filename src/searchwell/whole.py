"""Puts what was cut from a web page as boilerplate back in its place."""

from bisect import bisect_left
from dataclasses import replace
from heapq import merge
from itertools import groupby
from operator import attrgetter, itemgetter

from searchwell.document import Anchor, Block, Document, Mark
from searchwell.packing import unpack

_START = attrgetter("start")


def whole(document: Document) -> Document:
    """All of the page's text, in order. Its offsets are its own."""
    if not document.aside:
        return document
    sources = (unpack(document.aside), document)
    in_order = merge(
        ((place, 0, b) for place, b in zip(document.places, sources[0].blocks, strict=True)),
        ((block.start, 1, block) for block in document.blocks),
    )
    named = [sorted(source.anchors, key=_START) for source in sources]
    texts: list[str] = []
    blocks: list[Block] = []
    marks: list[Mark] = []
    anchors: list[Anchor] = []
    for number, group in groupby(in_order, itemgetter(1)):
        source, run = sources[number], [block for _, _, block in group]
        start, end = run[0].start, run[-1].end
        shift = (blocks[-1].end + 2 if blocks else 0) - start
        texts.append(source.text[start:end])
        blocks += [each._replace(start=each.start + shift, end=each.end + shift) for each in run]
        first, last = (bisect_left(source.marks, at, key=_START) for at in (start, end))
        marks += [Mark(kind, a + shift, b + shift) for kind, a, b in source.marks[first:last]]
        first, last = (bisect_left(named[number], at, key=_START) for at in (start, end))
        anchors += [Anchor(name, at + shift) for name, at in named[number][first:last]]
    return replace(
        document,
        text="\n\n".join(texts),
        blocks=blocks,
        marks=marks,
        anchors=anchors,
        aside=b"",
        places=(),
        left_out=0,
        capped_at=document.capped_at or sources[0].capped_at,
    )
