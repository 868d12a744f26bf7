"""Mends a binary Word file in place, and reads its comments, headers and footers.

The layout is that of [MS-DOC]: pieces of text, and pages of properties for runs of bytes.
"""

import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from searchwell.extract.office.binary import Container
from searchwell.extract.office.characters import in_font
from searchwell.extract.office.package import Prepared
from searchwell.extract.scripts import Patch, lowered, raised

_WORD_97, _ENCRYPTED = 0xC1, 0x100
_DELETED, _HIDDEN, _RISE, _SYMBOL, _FONT = 0x0800, 0x083C, 0x2A48, 0x6A09, 0x4A4F
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a property's top bits; 0 means that it says so
_NOTHING = "\x1f"  # an optional hyphen, which is not shown
_SHOWN = re.compile("[^\x00-\x1f]")
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*+")
_CONTEXT = 8


class _Piece(NamedTuple):
    start: int  # in the stream
    end: int
    encoding: str

    def text(self, stream: bytes | bytearray, start: int = 0, end: int = 2**32) -> str:
        return stream[max(start, self.start) : min(end, self.end)].decode(self.encoding, "replace")


def prepare(container: Container) -> Prepared:
    stream = bytearray(container.read("WordDocument"))
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if version < _WORD_97 or flags & _ENCRYPTED:
        return container.prepared()
    table = container.read("1Table" if flags & 0x200 else "0Table")
    pieces, fonts = list(_pieces(_part(stream, table, 0x1A2))), _fonts(_part(stream, table, 0x112))
    runs = [
        (piece, max(start, piece.start), min(end, piece.end), set_to)
        for start, end, set_to in _runs(stream, _part(stream, table, 0xFA))
        if set_to.keys() & {_DELETED, _HIDDEN, _RISE, _SYMBOL} or set_to.get(_FONT) in fonts
        for piece in pieces
        if start < piece.end and end > piece.start
    ]
    for piece, start, end, set_to in runs:
        if set_to.get(_HIDDEN, 0) & 1 or set_to.get(_DELETED, 0) & 1:
            nothing = _SHOWN.sub(_NOTHING, piece.text(stream, start, end)).encode(piece.encoding)
            stream[start:end] = nothing.ljust(end - start, b"\0")
    container.write("WordDocument", bytes(stream))
    prepared = container.prepared()
    prepared.patches = [patch for run in runs if (patch := _patch(stream, fonts, *run))]
    text = "".join(piece.text(stream) for piece in pieces)
    edges = accumulate(struct.unpack_from("<3I4xI", stream, 0x4C), initial=0)
    _, _, margins, comments = (_FIELD_CODE.sub("", text[a:b]) for a, b in pairwise(edges))
    prepared.margins = re.split("[\r\x07]", margins)
    prepared.comments = [f"Comment: {said}" for said in comments.split("\x05") if said.strip()]
    return prepared


def _part(stream: bytearray, table: bytes, pointer: int) -> bytes:
    start, size = struct.unpack_from("<II", stream, pointer)
    return table[start : start + size]


def _pieces(data: bytes) -> Iterator[_Piece]:
    at = 0
    while data[at] == 1:  # properties come first
        at += 3 + int.from_bytes(data[at + 1 : at + 3], "little")
    count = (len(data) - at - 9) // 12
    edges = struct.unpack_from(f"<{count + 1}I", data, at + 5)
    for number, (first, last) in enumerate(pairwise(edges)):
        (start,) = struct.unpack_from("<2xI", data, at + 9 + 4 * count + 8 * number)
        if start & 0x40000000:
            start = (start & 0x3FFFFFFF) // 2
            yield _Piece(start, start + last - first, "cp1252")
        else:
            yield _Piece(start, start + 2 * (last - first), "utf-16-le")


def _fonts(data: bytes) -> dict[int, str]:
    """Those that are of symbols."""
    names, at = [], 4
    while at < len(data):
        name = data[at + 40 : at + 1 + data[at]].decode("utf-16-le", "replace")
        names.append(name.partition("\0")[0])
        at += 1 + data[at]
    return {number: name for number, name in enumerate(names) if in_font("a", name) != "a"}


def _runs(stream: bytearray, index: bytes) -> Iterator[tuple[int, int, dict[int, int]]]:
    count = (len(index) - 4) // 8
    for number in struct.unpack_from(f"<{count}I", index, 4 * count + 4):
        page = stream[number * 512 : number * 512 + 512]
        edges = struct.unpack_from(f"<{page[511] + 1}I", page)
        for (start, end), half in zip(pairwise(edges), page[4 * len(edges) :], strict=False):
            if half:
                yield start, end, dict(_properties(page[2 * half + 1 :][: page[2 * half]]))


def _properties(data: bytearray) -> Iterator[tuple[int, int]]:
    at = 0
    while at + 2 < len(data):
        code = int.from_bytes(data[at : at + 2], "little")
        size = _OPERAND_BYTES[code >> 13] or data[at + 2] + 1
        yield code, int.from_bytes(data[at + 2 : at + 2 + size], "little")
        at += 2 + size


def _patch(
    stream: bytearray,
    fonts: dict[int, str],
    piece: _Piece,
    start: int,
    end: int,
    set_to: dict[int, int],
) -> Patch | None:
    """The file cannot grow, so these are put into the Markdown."""
    text = written = piece.text(stream, start, end)
    if not _SHOWN.search(text):
        return None
    if symbol := set_to.get(_SYMBOL):
        font = fonts.get(symbol & 0xFFFF, "")
        text, written = "", in_font(chr(symbol >> 16), font) * len(text)
    elif font := fonts.get(set_to.get(_FONT, -1), ""):
        written = in_font(text, font)
    if rise := set_to.get(_RISE):
        written = raised(written) if rise == 1 else lowered(written)
    before = piece.text(stream, start - 2 * _CONTEXT, start).rpartition("\r")[2]
    after = piece.text(stream, end, end + 2 * _CONTEXT).partition("\r")[0]
    return Patch(before, text, after, written)
