"""office-oxide's reading of an Office file: slide boundaries, charts, asides and properties."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any

import office_oxide

from searchwell.text import one_line

Node = dict[str, Any]

_NOT_A_LETTER = re.compile(r"\]\([^)]*\)|<br>|[\W_]+")
_PAGE_NUMBER = re.compile(r"(page)*\d{0,3}(of(pages|\d{0,3}))?", re.IGNORECASE)  # as letters


def read_outline(body: bytes, name: Any) -> Node:
    """The content stands without it."""
    with suppress(office_oxide.OfficeOxideError, ValueError):
        return office_oxide.Document.from_bytes(body, name).to_ir()
    return {}


def properties(outline: Node) -> dict[str, str]:
    found = outline.get("metadata", {})
    names = {"author": "author", "description": "description", "date": "created"}
    return {ours: one_line(found[its], 1000) for ours, its in names.items() if found.get(its)}


def asides(outline: Node, footnotes: Container[str] = ()) -> Iterator[str]:
    """A section of comments, and one of page headers and footers, each line of them once.

    Comments come as endnotes, so `footnotes` holds the letters of the notes already shown.
    """
    comments: list[str] = []
    margins: list[str] = []
    has_slides = outline.get("metadata", {}).get("format") in ("pptx", "ppt")
    for number, section in enumerate(outline.get("sections", []), 1):
        if section.get("hidden") and not has_slides:
            continue
        sheet = section.get("sheet_kind") and section.get("title")
        place = f"Slide {number}" if has_slides else sheet
        for note in section.get("elements", []):
            said = " ".join(_lines(note)) if note.get("type") == "endnote" else ""
            if said and letters(said) not in footnotes:
                comments.append(": ".join(filter(None, [place, note.get("marker"), said])))
        margins += (
            line
            for key, margin in section.items()
            if margin and key.endswith(("header", "footer"))
            for line in _lines(margin)
            if line != sheet and not _PAGE_NUMBER.fullmatch(letters(line))
        )
    for heading, lines in (("Comments", comments), ("Headers and footers", dict.fromkeys(margins))):
        if lines:
            yield f"## {heading}\n\n" + "\n".join(f"- {line}" for line in lines)


def texts(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("text", "alt_text") if isinstance(node.get(key), str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from texts(child)


def letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text)


def _lines(node: Node) -> Iterator[str]:
    """The text of each paragraph, in a table too."""
    if node.get("type") in ("paragraph", "heading"):
        runs = ("".join(texts(run)) or " " for run in node.get("content", []))  # or a line break
        yield one_line("".join(runs))
    else:
        for key in ("content", "rows", "cells", "items"):
            for child in node.get(key) or []:
                yield from _lines(child)
