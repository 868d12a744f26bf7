"""Writes a layout as Markdown, and notes its blocks and marks on the way."""

import re
from bisect import bisect_left
from dataclasses import replace

from searchwell.document import Anchor, Block, BlockKind, Document, Mark
from searchwell.extract.html.blocks import LINE_BREAK, Layout
from searchwell.extract.html.inline import (
    ANCHOR_SIGNS,
    BREAK,
    ESCAPE,
    Inline,
    Piece,
    escaped,
    longest_backticks,
)
from searchwell.extract.html.links import Addresses
from searchwell.extract.html.lists import Nesting, Place, indent
from searchwell.extract.html.sections import Sections
from searchwell.extract.html.tables import Row, data_tables
from searchwell.extract.html.verbatim import language
from searchwell.packing import pack
from searchwell.text import one_line, scrub

MAX_HEADING_CHARS = 300  # in a path

# What a reader would take for a heading or a fence. Text that looks like a list is meant as one.
_LOOKS_LIKE_MARKUP = re.compile(r"#{1,6}(?: |$)|```|~~~")
_TOP = Place()


class Writer:
    """One text, from some of a layout's blocks, which it takes in order."""

    def __init__(self, layout: Layout, addresses: Addresses) -> None:
        self._layout = layout
        self._nesting = Nesting(layout)
        self._sections = Sections(layout)
        self.inline = Inline(addresses)
        self._parts: list[str] = []
        self.length = 0
        self._blocks: list[Block] = []
        self._marks: list[Mark] = []
        self.sources: list[int] = []  # for each block written, its first in the layout
        self._nest: tuple[int, ...] = ()
        self._begun: set[int] = set()  # boxes whose marker is written

    def document(self, url: str) -> Document:
        return Document(
            url, "".join(self._parts), blocks=tuple(self._blocks), marks=tuple(self._marks)
        )

    def offset(self, block: int) -> int:
        """Where the layout's block is in the text or, if it was left out, what follows it."""
        at = bisect_left(self.sources, block)
        return self._blocks[at].start if at < len(self._blocks) else self.length

    def write(self, block: int) -> None:
        layout = self._layout
        box = layout.boxes[block]
        place = self._nesting.place(box)
        if layout.tags[box] == "pre" and not place.title:
            self._code(block, box, place)
        elif pieces := self._pieces(block, title=bool(place.title)):
            if place.title:
                self._title(block, place, pieces)
            else:
                lines = _in_lines(pieces, place.margin)
                self._add("paragraph", block, place, lines, *self._sections.at(block))

    def write_table(self, rows: list[Row]) -> None:
        width = max(sum(cell.gap + 1 for cell in row) for row in rows)
        for number, row in enumerate(rows):
            pieces: list[Piece] = [("|", None)]
            for cell in row:
                pieces.append(("  |" * cell.gap + " ", None))
                pieces += self._cell(cell.blocks)
                pieces.append((" |", None))
            padding = "  |" * (width - sum(cell.gap + 1 for cell in row))
            pieces.append((padding if number else f"{padding}\n|{' --- |' * width}", None))
            block = min(row[0].blocks.start, rows[-1][-1].blocks.stop - 1)
            self._add("row" if number else "header", block, _TOP, pieces, *self._sections.at(block))

    def _pieces(self, block: int, *, title: bool = False) -> list[Piece]:
        runs = self._layout.runs[block]
        if len(runs) == 1 and runs[0][1] is None and not runs[0][2]:
            return [(words, None)] if (words := one_line(runs[0][0])) else []
        return self.inline.pieces(runs, title=title)

    def _cell(self, blocks: range) -> list[Piece]:
        pieces: list[Piece] = []
        for block in blocks:
            for number, piece in enumerate(self._pieces(block)):
                if pieces and not number:
                    pieces.append((" ", None))
                if piece is BREAK:
                    pieces.append((" ", None))
                else:
                    pieces += escaped(piece, r"\|") if "|" in piece[0] else (piece,)
        return pieces

    def _title(self, block: int, place: Place, pieces: list[Piece]) -> None:
        tag = self._layout.tags[place.title]
        level = 0 if tag == "dt" else int(tag[1])
        wording = "".join([text for text, mark in pieces if mark is None])
        if not wording.strip(ANCHOR_SIGNS + LINE_BREAK):
            wording = "".join([text for text, _ in pieces])
        label = one_line(wording, MAX_HEADING_CHARS)
        path, anchor = self._sections.enter(block, place.title, label, level)
        if level:
            line = [(" ", None) if piece is BREAK else piece for piece in pieces]
            self._add("heading", block, place, [("#" * level + " ", None), *line], path, anchor)
            self._blocks[-1] = self._blocks[-1]._replace(level=level)
        else:
            self._add("term", block, place, _in_lines(pieces, place.margin), path, anchor)

    def _code(self, block: int, box: int, place: Place) -> None:
        code = self._layout.runs[block][0][0].replace("\xa0", " ")
        if code := scrub(code).strip("\n").rstrip():
            fence = "`" * max(3, longest_backticks(code) + 1)
            text = f"{fence}{language(self._layout.nodes[box])}\n{code}\n{fence}"
            if place.margin:
                text = text.replace("\n", "\n" + place.margin)
            self._add("code", block, place, [(text, None)], *self._sections.at(block))

    def _add(
        self,
        kind: BlockKind,
        source: int,
        place: Place,
        pieces: list[Piece],
        path: tuple[str, ...],
        anchor: str,
    ) -> None:
        lead, gap = place.margin, "\n" if kind == "row" else "\n\n"
        if place.nest:
            lead, gap, starts_item = self._margins(place)
            kind = "item" if starts_item and kind == "paragraph" else kind
        self._nest = place.nest
        if not self._blocks:
            gap = ""
        parts, marks = self._parts, self._marks
        parts.append(gap + lead)
        start = self.length + len(gap)
        end = start + len(lead)
        for text, mark in pieces:
            parts.append(text)
            if mark and text:
                marks.append(Mark(mark, end, end + len(text)))
            end += len(text)
        self.length = end
        self._blocks.append(Block(kind, start, end, path, anchor))
        self.sources.append(source)

    def _margins(self, place: Place) -> tuple[str, str, bool]:
        """What starts a block's first line, what parts it from the last, and if it is an item."""
        markers, layout = self._nesting.markers, self._layout
        lead, starts_item = "", False
        for box in place.nest:
            if box in self._begun:
                lead += indent(markers[box])
            else:
                self._begun.add(box)
                lead += markers[box]
                starts_item |= layout.tags[box] == "li"
        follows_item = (
            self._nest
            and self._blocks[-1].kind == "item"
            and layout.parents[self._nest[0]] == layout.parents[place.nest[0]]
        )
        return lead, "\n" if starts_item and follows_item else "\n\n", starts_item


def _in_lines(pieces: list[Piece], margin: str) -> list[Piece]:
    if BREAK not in pieces and not _LOOKS_LIKE_MARKUP.match(pieces[0][0]):
        return pieces
    lines: list[Piece] = []
    for before, piece in zip([BREAK, *pieces], pieces, strict=False):
        if before is BREAK and piece[1] is None and _LOOKS_LIKE_MARKUP.match(piece[0]):
            lines.append(ESCAPE)
        lines.append((f"  \n{margin}", None) if piece is BREAK else piece)
    return lines


def write_page(
    layout: Layout, keep: list[bool], skip: set[int], url: str, addresses: Addresses
) -> tuple[Document, set[str]]:
    """The kept blocks, with the others aside, and the addresses that the kept ones link to."""
    kept, cut = Writer(layout, addresses), Writer(layout, addresses)
    tables = data_tables(layout)
    homes: list[tuple[Writer, int]] = []  # for each block: its text, and where its row starts
    for block, wanted in enumerate(keep):
        if block < len(homes):
            continue
        if rows := tables.get(block):  # a table with holes would misinform
            writer = kept if any(keep[block : rows[-1][-1].blocks.stop]) else cut
            writer.write_table(rows)
            for row in rows:
                homes += [(writer, row[0].blocks.start)] * (row[-1].blocks.stop - len(homes))
        if block == len(homes):
            writer = kept if wanted or block in skip else cut
            homes.append((writer, block))
            if block not in skip:
                writer.write(block)
    homes.append((kept, len(keep)))
    anchors: dict[Writer, list[Anchor]] = {kept: [], cut: []}
    for name, block in layout.anchors.items():
        writer, first = homes[block]
        anchors[writer].append(Anchor(name, writer.offset(first)))
    document = replace(kept.document(url), anchors=tuple(anchors[kept]))
    if cut.length:
        aside = pack(replace(cut.document(url), anchors=anchors[cut]))
        document = replace(document, aside=aside, places=tuple(map(kept.offset, cut.sources)))
    return document, kept.inline.linked
