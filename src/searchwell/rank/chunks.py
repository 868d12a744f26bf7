"""Cuts Markdown into the chunks that are scored."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from searchwell.rank.passages import Passage
from searchwell.text import one_line

CHUNK_CHARS = 350
WHOLE_CHARS = 4000  # a code block or table row is kept whole up to here, if the reply has room
_LEAST_CHARS = 50  # a shorter chunk says nothing
_HEADING_CHARS = 60
_LABEL_CHARS = 40  # a label, less its heading

_BLOCK = re.compile(
    r"""^(?:
      ---\ \[PDF\ page\ (?P<page>[0-9]{1,7})\ of\ [0-9]+\]\ ---$
    | \#{1,6}\ (?P<heading>.*)
    | (?P<table>(?P<header>\ *+\|.*\n\ *+\|[ :|]*+-[-:| ]*+$)(?:\n\ *+\|.*)*+)
    | (?=.)(?:[ \t>]|[-*+]\ |[0-9]{1,9}[.)]\ )*+  # the marks of lists and quotes
      (?: (?P<code>(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)
            (?:\n[ \t>]*+(?P=fence)[`~ \t]*+$|(?=\n---\ \[PDF\ page\ )|\Z))
        | (?P<prose>.*) )
    )""",
    re.MULTILINE | re.VERBOSE,
)
_LINE = re.compile(r".+")
_PADDING = re.compile(r"(?<= ) +|(?<=---)-+")
_SENTENCE_END = re.compile(r"""(?<=[^\W\d][^\W\d]|.[\d)\]%*`])[.!?]["”’)*]*\s+|[。！？।؟]\s*""")
_LINK_TARGET = re.compile(r"\]\((?:[^()\s]|\([^()\s]*+\))*+(?: \"[^\"\n]*+\")?\)")
_MARKUP = re.compile(r"!?\[|\*\*|`|^#+ |^[ |:-]++$|^\||\|$", re.MULTILINE)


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
    return _MARKUP.sub("", _LINK_TARGET.sub("", text)).replace(" | ", ", ")


def split(text: str, max_chars: int) -> list[Passage]:
    """Each chunk, rendered, fits `max_chars`, unless that is tiny."""
    room = max(_LEAST_CHARS, max_chars - _LABEL_CHARS - _HEADING_CHARS)
    groups: list[list[_Piece]] = []
    for piece in _pieces(text, min(CHUNK_CHARS, room), min(WHOLE_CHARS, room)):
        if groups and _continues(groups[-1], piece, room):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [_chunk(text, group, room) for group in groups]


def _continues(group: list[_Piece], piece: _Piece, room: int) -> bool:
    first, last = group[0], group[-1]
    if piece.page != last.page or (piece.is_heading and not last.is_heading):
        return False
    size = room if last.is_heading and not piece.is_heading else CHUNK_CHARS  # no heading alone
    return piece.end - first.start <= min(size, room - len(first.table_header))


def _chunk(text: str, group: list[_Piece], room: int) -> Passage:
    first = group[0]
    body = text[first.start : group[-1].end].rstrip()
    header = first.table_header if len(first.table_header) + len(body) <= room else ""
    heading = "" if first.is_heading else first.heading
    return Passage(first.start, first.start + len(body), body, heading, first.page, header)


def _pieces(text: str, size: int, whole: int) -> Iterator[_Piece]:
    heading, page = "", None
    for block in _BLOCK.finditer(text):
        if block["page"]:
            page = int(block["page"])
            continue
        if block["heading"]:
            heading = one_line(wording(block["heading"][:WHOLE_CHARS]), _HEADING_CHARS)
        header = _PADDING.sub("", block["header"] or "")
        for start, end in _spans(block, size, whole):
            if not text[start:end].isspace():
                above = header if start >= block.end("header") else ""
                yield _Piece(start, end, heading, page, above, bool(block["heading"]))


def _spans(block: re.Match[str], size: int, whole: int) -> Iterator[tuple[int, int]]:
    text, (start, end) = block.string, block.span()
    if block["table"]:
        yield from _cut(text, *block.span("header"), whole)
        start = block.end("header")
    if block["code"] and end - start <= whole:
        yield start, end
    elif block["code"] or block["table"]:
        for line in _LINE.finditer(text, start, end):
            yield from _cut(text, *line.span(), whole)
    else:
        ends = _SENTENCE_END.finditer(text, *block.span("prose"))
        for span in pairwise([start, *(found.end() for found in ends), end]):
            yield from _cut(text, *span, size)


def _cut(text: str, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """Spans of at most `size`, which end at a space where there is one."""
    while end - start > size:
        stop = text.rfind(" ", start + size // 2, start + size) + 1 or start + size
        yield start, stop
        start = stop
    if start < end:
        yield start, end
