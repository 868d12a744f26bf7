"""Word, Excel and PowerPoint files as Markdown, with sheets and slides as sections.

anydoc reads the content, since it shows numbers, times, lists and equations as the programs do.
office-oxide adds what anydoc leaves out: where slides begin, charts in workbooks, and properties.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import anydoc
import office_oxide

from searchwell.errors import Unreadable
from searchwell.extract import blocks, markdown
from searchwell.models import Document, Payload
from searchwell.text import one_line

MAX_INFLATED_BYTES = 300_000_000
MAX_FORMATTED_BYTES = 8_000_000  # of a workbook's cells: anydoc needs 50 times that in memory
_HIDDEN = re.compile(rb'<(row|col|sheet) [^<>]*(hidden="(1|true)"|state="(hidden|veryHidden)")')
_NOT_A_LETTER = re.compile(r"\]\([^)]*\)|<br>|[\W_]+")
_IS_LARGE = (
    "this workbook is too large for full formatting: times appear as fractions of a day, "
    "and leading zeros are missing"
)


def office_document(payload: Payload, name: Any) -> Document:
    body = payload.body
    try:
        archive = ZipFile(BytesIO(body)) if body.startswith(b"PK") else None
        if archive and sum(part.file_size for part in archive.infolist()) > MAX_INFLATED_BYTES:
            raise Unreadable(
                f"The file inflates to more than {MAX_INFLATED_BYTES:,} bytes. "
                "Use a smaller source."
            )
        if name in ("xlsx", "xls"):
            return _workbook(payload, archive)
        content = anydoc.to_document(body, name)
    except anydoc.EncryptedError as error:
        raise Unreadable("The file is password-protected. Look for an open copy.") from error
    except anydoc.ResourceLimitError as error:
        raise Unreadable(
            "The file is too large or too deeply nested to parse. Use a smaller source.",
            quote=error.limit,
        ) from error
    outline = _outline(body, name)
    if name in ("pptx", "ppt"):
        title, text = "", "\n\n".join(_slides(content.blocks, outline.get("sections", [])))
    else:
        title, text = "", blocks.blocks(content.blocks)
        if "\n# " not in text:  # one of several is a chapter, not the title
            title, text = markdown.split_title(text)
    text = f"{text}\n\n{blocks.footnotes(content.notes)}".strip()
    return Document(payload.url, text, title, kind="office", metadata=_properties(outline))


def _outline(body: bytes, name: Any) -> dict[str, Any]:
    """office-oxide's reading. The content stands without it."""
    with suppress(office_oxide.OfficeOxideError, ValueError):
        return office_oxide.Document.from_bytes(body, name).to_ir()
    return {}


def _properties(outline: dict[str, Any]) -> dict[str, str]:
    found = outline.get("metadata", {})
    names = {"author": "author", "description": "description", "date": "created"}
    return {ours: one_line(found[its], 1000) for ours, its in names.items() if found.get(its)}


def _workbook(payload: Payload, archive: ZipFile | None) -> Document:
    body = payload.body
    parts = [p for p in archive.infolist() if p.filename.endswith(".xml")] if archive else []
    name: Any = "xlsx" if archive else "xls"
    # The binary format packs a cell into about a quarter of the bytes.
    if (sum(part.file_size for part in parts) or len(body) * 4) > MAX_FORMATTED_BYTES:
        text = office_oxide.Document.from_bytes(body, name).to_markdown()
        return Document(payload.url, text, kind="office", notes=(_IS_LARGE,))
    text, outline = blocks.blocks(anydoc.to_document(body).blocks), _outline(body, name)
    sections = outline.get("sections", [])
    sheets = [each for each in sections if each.get("sheet_kind") and not each.get("hidden")]
    if sheets and not text.startswith("## "):  # anydoc does not name an only sheet
        text = f"## {sheets[0].get('title', 'Sheet')}\n\n{text}"
    for section in sections:
        if not section.get("sheet_kind"):  # charts
            lines = "\n\n".join("".join(_texts(element)) for element in section["elements"])
            text += f"\n\n## {section.get('title', 'Charts')}\n\n{lines}"
    hides = archive and any(_HIDDEN.search(archive.read(part)) for part in parts)
    notes = ("hidden sheets, rows and columns are left out",) if hides else ()
    return Document(payload.url, text, kind="office", metadata=_properties(outline), notes=notes)


def _slides(content: list[anydoc.Block], slides: list[dict[str, Any]]) -> Iterator[str]:
    """Put each block under the first slide, from the current one on, that still has its words."""
    unplaced = [_letters("".join(_texts(slide))) for slide in slides]
    current, shown = 0, None
    for item in content:
        if not (text := blocks.block(item)):
            continue
        is_title = item.kind == "heading"
        opening = _letters(re.sub(r"^\w+\. |\[image: ", "", text.partition("\n")[0]))
        start = current + (is_title and shown is not None)
        ahead = range(start, min(start + 10, len(unplaced)))
        current = next((n for n in ahead if opening in unplaced[n]), start)
        if current < len(unplaced):
            unplaced[current] = unplaced[current].replace(opening, "", 1)
        if is_title:
            text = f"## Slide {current + 1}: {text.lstrip('# ')}"
        elif current != shown:
            yield f"## Slide {current + 1}"
        shown = current
        yield text


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("text", "alt_text") if isinstance(node.get(key), str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _texts(child)


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text)
