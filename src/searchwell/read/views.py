"""Views of a cached document. Offsets count characters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from searchwell.document import Document
from searchwell.errors import BadArgument
from searchwell.text import one_line

_METADATA = (
    *("url", "title", "author", "description", "site_name", "date", "language", "image"),
    *("categories", "tags", "page_count"),
)
_HEADING = re.compile(r"#{1,6} \S|--- \[PDF page \d+ of \d+\] ---$")
_CODE_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_LINK = re.compile(
    r"(?<!!)\[([^\[\]]{1,300})\]\(<?(https?://(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})[^()]{0,300}\)"
)


@dataclass(frozen=True, slots=True)
class Window:
    text: str
    start: int
    end: int
    total: int


def window(text: str, start: int, max_chars: int) -> Window:
    total = len(text)
    if start and start >= total:
        raise BadArgument(
            f"start_index {start} is beyond the end of the extracted content ({total} chars "
            "total). Pass a smaller one, or 0 to start again."
        )
    end = min(start + max_chars, total)
    return Window(text[start:end], start, end, total)


def metadata(document: Document) -> dict[str, Any]:
    known = {"url": document.url, "title": document.title, **document.metadata}
    return {key: known[key] for key in _METADATA if known.get(key)}


def outline(document: Document) -> str:
    """Metadata, then headings and page markers with their offsets, then links."""
    facts = [
        f"{key}: {', '.join(value) if isinstance(value, list) else value}"
        for key, value in metadata(document).items()
        if key not in ("url", "title")
    ]
    headings, links = [], dict[str, str]()
    for offset, line in _prose_lines(document.text):
        if _HEADING.match(line):
            headings.append(f"{offset}: " + one_line(_LINK.sub(r"\1", line), 200))
        for label, target in _LINK.findall(line):
            links.setdefault(target, f"- [{one_line(label, 100)}]({target})")
    sections = {
        "Metadata": [*facts, f"length: {len(document.text)} chars"],
        "Headings, each after its start_index": headings,
        "Links": list(links.values()),
    }
    return "\n\n".join("\n".join([f"{name}:", *lines]) for name, lines in sections.items() if lines)


def _prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines outside code blocks, where `#` starts a comment and not a heading."""
    offset, opened = 0, ""
    for line in text.split("\n"):
        mark = _CODE_FENCE.match(line)
        if mark and (not opened or mark[1].startswith(opened)):
            opened = "" if opened else mark[1]
        elif not opened:
            yield offset, line
        offset += len(line) + 1
