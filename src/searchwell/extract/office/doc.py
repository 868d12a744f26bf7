"""Mends a binary Word file in place, and reads its comments, headers and footers.

The layout is that of [MS-DOC], whose text is in pieces.
"""

import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from searchwell.extract.office import fields
from searchwell.extract.office.binary import Container
from searchwell.extract.office.characters import written_out
from searchwell.extract.office.doc_formats import Formats, part
from searchwell.extract.office.looks import Look
from searchwell.extract.office.package import Prepared
from searchwell.extract.scripts import Patch

_WORD_97, _ENCRYPTED = 0xC1, 0x100
_NOTHING = "\x1f"  # an optional hyphen, which is not shown
_SHOWN = re.compile("[^\x00-\x1f]")
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*+")
_FIELD = re.compile("\x13([^\x13-\x15]*+)(?:\x14[\x01\x08]?)?\x15")  # with no text as its result
_CONTEXT = 8


class _Piece(NamedTuple):
    start: int  # in the stream
    end: int
    encoding: str

    @property
    def size(self) -> int:
        return self.end - self.start

    def text(self, stream: bytes | bytearray, start: int = 0, end: int = 2**32) -> str:
        return stream[max(start, self.start) : min(end, self.end)].decode(self.encoding, "replace")


def prepare(container: Container) -> Prepared:
    stream = bytearray(container.read("WordDocument"))
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if version < _WORD_97 or flags & _ENCRYPTED:
        return container.prepared()
    table = container.read("1Table" if flags & 0x200 else "0Table")
    pieces = list(_pieces(part(stream, table, 0x1A2)))
    runs = [
        (piece, max(start, piece.start), min(end, piece.end), look, symbol)
        for start, end, look, symbol in Formats(stream, table).runs()
        if symbol or look.is_unseen or look.shown("a") != "a"
        for piece in pieces
        if start < piece.end and end > piece.start
    ]
    for piece, start, end, look, _ in runs:
        if look.is_unseen and not look.shown(text := piece.text(stream, start, end)):
            nothing = _SHOWN.sub(_NOTHING, text).encode(piece.encoding)
            stream[start:end] = nothing.ljust(end - start, b"\0")
    for piece in pieces:
        text = _FIELD.sub(_as_text, was := piece.text(stream))
        if text != was and len(mended := text.encode(piece.encoding, "replace")) == piece.size:
            stream[piece.start : piece.end] = mended
    container.write("WordDocument", bytes(stream))
    prepared = container.prepared()
    prepared.patches = [patch for run in runs if (patch := _patch(stream, *run))]
    text = "".join(piece.text(stream) for piece in pieces)
    edges = accumulate(struct.unpack_from("<3I4xI", stream, 0x4C), initial=0)
    _, _, margins, comments = (_FIELD_CODE.sub("", text[a:b]) for a, b in pairwise(edges))
    prepared.margins = re.split("[\r\x07]", margins)
    prepared.comments = [f"Comment: {said}" for said in comments.split("\x05") if said.strip()]
    return prepared


def _as_text(field: re.Match[str]) -> str:
    """In as many characters, since the file cannot grow."""
    shown = fields.drawn(field[1].replace(_NOTHING, ""))
    return (_NOTHING + shown).ljust(len(field[0]), _NOTHING) if shown else field[0]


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


def _patch(
    stream: bytearray, piece: _Piece, start: int, end: int, look: Look, symbol: str
) -> Patch | None:
    """The file cannot grow, so these are put into the Markdown."""
    text = piece.text(stream, start, end)
    if not _SHOWN.search(text):
        return None
    written = written_out(look._replace(font="").shown(symbol * len(text)) or look.shown(text))
    text = "" if symbol else text
    before = piece.text(stream, start - 2 * _CONTEXT, start).rpartition("\r")[2]
    after = piece.text(stream, end, end + 2 * _CONTEXT).partition("\r")[0]
    return Patch(before, text, after, written)
