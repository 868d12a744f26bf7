"""Word, Excel and PowerPoint files as Markdown, with sheets and slides as sections.

anydoc reads the content, since it shows numbers, times, lists and equations as the programs do.
The outline adds what anydoc leaves out.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import anydoc
import office_oxide

from searchwell.document import Document
from searchwell.errors import Unreadable
from searchwell.extract import blocks, markdown, numbering
from searchwell.extract.outline import asides, letters, properties, read_outline, texts
from searchwell.models import Payload

MAX_INFLATED_BYTES = 300_000_000
MAX_FORMATTED_BYTES = 8_000_000  # of a workbook's cells: anydoc needs 50 times that in memory
_HIDDEN = re.compile(rb'<(row|col) [^<>]*hidden="(1|true)"')
# Libraries that write workbooks do not calculate. An empty text is a result, and has a type.
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
_SHORTCOMINGS = {
    "ppt": ("in this format, a table comes as one paragraph for each cell that has text",),
    **dict.fromkeys(("odt", "ods", "rtf"), ("page headers and footers are not read",)),
}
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
        mended = numbering.with_levels_named(archive) if archive else None
        content = anydoc.to_document(mended or body, name)
    except anydoc.EncryptedError as error:
        raise Unreadable("The file is password-protected. Look for an open copy.") from error
    except anydoc.ResourceLimitError as error:
        raise Unreadable(
            "The file is too large or too deeply nested to parse. Use a smaller source.",
            quote=error.limit,
        ) from error
    outline = read_outline(body, name)
    sections = outline.get("sections", [])
    if name in ("pptx", "ppt", "odp"):
        slides = _odp_slides(archive) if archive and name == "odp" else sections
        title, text = "", "\n\n".join(_slides(content.blocks, slides))
    else:
        title, text = "", blocks.blocks(content.blocks)
        if "\n# " not in text:  # one of several is a chapter, not the title
            title, text = markdown.split_title(text)
    shown = {letters(blocks.blocks(note.blocks)) for note in content.notes}
    ending = blocks.footnotes(content.notes), *asides(outline, shown)
    text, notes = "\n\n".join(filter(None, [text, *ending])), _SHORTCOMINGS.get(name, ())
    return Document(
        payload.url, text, title, kind="office", metadata=properties(outline), notes=notes
    )


def _workbook(payload: Payload, archive: ZipFile | None) -> Document:
    body = payload.body
    parts = [p for p in archive.infolist() if p.filename.endswith(".xml")] if archive else []
    name: Any = "xlsx" if archive else "xls"
    # The binary format packs a cell into about a quarter of the bytes.
    if (sum(part.file_size for part in parts) or len(body) * 4) > MAX_FORMATTED_BYTES:
        text = office_oxide.Document.from_bytes(body, name).to_markdown()
        return Document(payload.url, text, kind="office", notes=(_IS_LARGE,))
    text, outline = blocks.blocks(anydoc.to_document(body).blocks), read_outline(body, name)
    sections = outline.get("sections", [])
    sheets = [each for each in sections if each.get("sheet_kind") and not each.get("hidden")]
    if sheets and not text.startswith("## "):  # anydoc does not name an only sheet
        text = f"## {sheets[0].get('title', 'Sheet')}\n\n{text}"
    for section in sections:
        if not section.get("sheet_kind"):  # charts
            lines = "\n\n".join("".join(texts(element)) for element in section["elements"])
            text += f"\n\n## {section.get('title', 'Charts')}\n\n{lines}"
    text = "\n\n".join([text, *asides(outline)])
    markup = b"".join(map(archive.read, parts)) if archive else b""
    hides = any(each.get("hidden") for each in sections) or _HIDDEN.search(markup)
    gaps = {
        "hidden sheets, rows and columns are left out": hides,
        "formulas that were saved without a result are blank": _UNCALCULATED.search(markup),
    }
    notes = tuple(note for note, applies in gaps.items() if applies)
    return Document(payload.url, text, kind="office", metadata=properties(outline), notes=notes)


def _odp_slides(archive: ZipFile) -> list[dict[str, Any]]:
    """office-oxide does not read OpenDocument."""
    pages = ElementTree.fromstring(archive.read("content.xml")).iterfind(".//{*}page")
    return [{"text": "".join(page.itertext())} for page in pages]


def _slides(content: list[anydoc.Block], slides: list[dict[str, Any]]) -> Iterator[str]:
    """Put each block under the first slide, from the current one on, that still has its words."""
    unplaced = [letters("".join(texts(slide))) for slide in slides]
    current, shown = 0, None
    for item in content:
        if not (text := blocks.block(item)):
            continue
        is_title = item.kind == "heading"
        opening = letters(re.sub(r"^\w+\. |\[image: ", "", text.partition("\n")[0]))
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
