"""The container of the binary formats, DOC, XLS and PPT; and the slides of a PPT file."""

import struct
from collections.abc import Iterator
from io import BytesIO

from olefile import OleFileIO

from searchwell.extract.office.package import Prepared
from searchwell.text import one_line

_DOCUMENT, _SLIDE_LIST, _SLIDE_ENTRY, _DIRECTORY = 0x03E8, 0x0FF0, 0x03F3, 0x1772
_COMMENT, _STRING = 0x2EE0, 0x0FBA
_TEXTS = {0x0FA0: "utf-16-le", 0x0FA8: "latin-1"}
_MAX_DEPTH = 16

Record = tuple[int, int, memoryview]  # its type, its version and instance, and its data


class Container:
    def __init__(self, body: bytes) -> None:
        self._file = BytesIO(body)
        self._ole = OleFileIO(self._file, write_mode=True)

    def read(self, name: str) -> bytes:
        return bytes(self._ole.openstream(name).read()) if self._ole.exists(name) else b""

    def write(self, name: str, data: bytes) -> None:
        """`data` is as long as what it replaces."""
        self._ole.write_stream(name, data)

    def prepared(self) -> Prepared:
        about = self._ole.get_metadata()
        encoding = {-535: "utf-8", 10000: "mac-roman"}.get(about.codepage, "cp1252")
        found = {"author": about.author, "description": about.comments}
        metadata = {
            name: one_line(value.decode(encoding, "replace"), 1000)
            for name, value in found.items()
            if value and isinstance(value, bytes)
        }
        if about.create_time and about.create_time.year > 1980:
            metadata["date"] = f"{about.create_time:%Y-%m-%dT%H:%M:%SZ}"
        return Prepared(self._file.getvalue(), metadata)


def prepare_slides(container: Container) -> Prepared:
    stream, prepared = memoryview(container.read("PowerPoint Document")), container.prepared()
    prepared.notes = ["in this format, a table comes as one paragraph for each cell that has text"]
    top, offsets = list(_records(stream)), dict[int, int]()
    for data in (data for kind, _, data in top if kind == _DIRECTORY):  # later saves win
        numbers = iter(data[: len(data) // 4 * 4].cast("I"))
        for entry in numbers:
            first = entry & 0xFFFFF
            offsets.update(zip(range(first, first + (entry >> 20)), numbers, strict=False))
    document = next((data for kind, _, data in reversed(top) if kind == _DOCUMENT), stream[:0])
    lists = (
        data for kind, flags, data in _records(document) if (kind, flags >> 4) == (_SLIDE_LIST, 0)
    )
    for kind, _, data in _records(next(lists, stream[:0])):
        if kind == _SLIDE_ENTRY:
            at = offsets.get(int.from_bytes(data[:4], "little"), len(stream))
            slide = list(_within(next(_records(stream[at:]), (0, 0, stream[:0]))[2]))
            prepared.slides.append("".join(_text(each, text) for each, _, text in slide))
            prepared.comments += (
                f"Slide {len(prepared.slides)}: {said}" for said in _comments(slide)
            )
        elif prepared.slides:
            prepared.slides[-1] += _text(kind, data)
    return prepared


def _records(data: memoryview) -> Iterator[Record]:
    at = 0
    while at + 8 <= len(data):
        flags, kind, size = struct.unpack_from("<HHI", data, at)
        yield kind, flags, data[at + 8 : at + 8 + size]
        at += 8 + size


def _within(data: memoryview, depth: int = _MAX_DEPTH) -> Iterator[Record]:
    for kind, flags, inner in _records(data):
        yield kind, flags, inner
        if depth and (flags & 0xF == 0xF or kind == 0x138B):  # a container, or an extension's data
            yield from _within(inner, depth - 1)


def _text(kind: int, data: memoryview) -> str:
    return str(data, _TEXTS[kind], "replace") if kind in _TEXTS else ""


def _comments(slide: list[Record]) -> Iterator[str]:
    for comment in (data for kind, _, data in slide if kind == _COMMENT):
        for kind, flags, data in _records(comment):
            if (kind, flags >> 4) == (_STRING, 1):
                yield str(data, "utf-16-le", "replace")
