"""Cuts Markdown into the chunks that are scored."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from searchwell.rank.passages import Passage
from searchwell.text import one_line

CHUNK_CHARS = 500
WHOLE_CHARS = 4000  # a code block or table row is kept whole up to here, if the reply has room
_HEADING_CHARS = 60
_LABEL_CHARS = 40  # a label, less its heading

_BLOCK = re.compile(
    r"""^(?:
      ---\ \[PDF\ page\ (?P<page>[0-9]{1,7})\ of\ [0-9]+\]\ ---
    | \#{1,6}\ (?P<heading>.*)
    | (?P<code>[ \t]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:\n[ \t]*+(?P=fence)[`~ \t\r]*+$|\Z))
    | (?P<table>(?P<header>\ *+\|.*\n\ *+\|[ :|]*+-[-:| \r]*+$)(?:\n\ *+\|.*)*+)
    | .+
    )""",
    re.MULTILINE | re.VERBOSE,
)
_CODE_LINE = re.compile(r".+")
_SENTENCE_END = re.compile(r"""(?<=[^\W\d][^\W\d]|.[\d)\]%*`])[.!?]["”’)*]*\s+|[。！？।؟]\s*""")
_LINK_TARGET = re.compile(r"\]\((?:[^()\s]|\([^()\s]*+\))*+(?: \"[^\"\n]*+\")?\)")
_MARKUP = re.compile(r"!?\[|\*\*|^#+ ", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Piece:
    """What is never cut: a sentence, a heading, a table row or a code block."""

    start: int
    end: int
    heading: str
    page: int | None
    table_header: str = ""
    is_heading: bool = False


def wording(text: str) -> str:
    """The text that is scored: link targets and markup say nothing."""
    return _MARKUP.sub("", _LINK_TARGET.sub("", text))


def split(text: str, max_chars: int) -> list[Passage]:
    """Each chunk, rendered, fits `max_chars`."""
    room = max(1, max_chars - _LABEL_CHARS - _HEADING_CHARS)
    size = min(CHUNK_CHARS, room)
    groups: list[list[_Piece]] = []
    for piece in _pieces(text, size, min(WHOLE_CHARS, room)):
        if groups and _continues(groups[-1], piece, size):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [_chunk(text, group, room) for group in groups]


def _continues(group: list[_Piece], piece: _Piece, size: int) -> bool:
    first, last = group[0], group[-1]
    if piece.page != last.page or (piece.is_heading and not last.is_heading):
        return False
    return piece.end - first.start <= size


def _chunk(text: str, group: list[_Piece], room: int) -> Passage:
    first = group[0]
    body = text[first.start : group[-1].end].rstrip()
    header = first.table_header if len(first.table_header) + len(body) < room else ""
    heading = "" if first.is_heading else first.heading
    return Passage(first.start, first.start + len(body), body, heading, first.page, header)


def _pieces(text: str, size: int, whole: int) -> Iterator[_Piece]:
    heading, page = "", None
    for block in _BLOCK.finditer(text):
        start, end = block.span()
        if block["page"]:
            page = int(block["page"])
            continue
        if block["heading"]:
            heading = one_line(wording(block["heading"]), _HEADING_CHARS)
        if block["code"] and end - start <= whole:
            spans: Iterator[tuple[int, int]] = iter([(start, end)])
        elif block["code"] or block["table"]:
            lines = _CODE_LINE.finditer(text, start, end)
            spans = (span for line in lines for span in _cut(text, *line.span(), whole))
        else:
            spans = _sentences(text, start, end, size)
        header = block["header"] or ""
        for span in spans:
            if not text[slice(*span)].isspace():
                above = header if span[0] > start + len(header) else ""
                yield _Piece(*span, heading, page, above, bool(block["heading"]))


def _sentences(text: str, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    for stop in [*(found.end() for found in _SENTENCE_END.finditer(text, start, end)), end]:
        yield from _cut(text, start, stop, size)
        start = stop


def _cut(text: str, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """Spans of at most `size`, which end at a space where there is one."""
    while end - start > size:
        stop = text.rfind(" ", start + size // 2, start + size) + 1 or start + size
        yield start, stop
        start = stop
    if start < end:
        yield start, end
