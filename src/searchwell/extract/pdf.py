"""A PDF as Markdown in reading order, with a marker before each page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from liteparse import LiteParse
from liteparse.types import ParsedPage, ParseError
from pdf_oxide import PdfDocument

from searchwell.errors import Unreadable
from searchwell.models import Document, Payload
from searchwell.text import counted, one_line

_BATCH_PAGES = 50
_MIN_KEPT = 0.9  # of the letters and digits that another reading of the page finds
_MAX_LISTED_PAGES = 20
_NOT_A_LETTER = re.compile(r"[\W_]+")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)


def pdf_document(payload: Payload, max_chars: int) -> Document:
    second = _SecondReader(payload.body)
    parts: list[str] = []
    blank: list[int] = []
    size = total = 0
    for number, total, page in _pages(payload.body):
        text = _fullest(page, second.text(number)).strip()
        if not text:
            blank.append(number)
        parts.append(f"--- [PDF page {number} of {total}] ---\n\n{text}".rstrip())
        size += len(parts[-1])
        if size > max_chars:
            break
    if not parts:
        raise Unreadable("The PDF has no pages. Use another source.")
    title, metadata = second.properties()
    heading = _HEADING.search(parts[0])
    return Document(
        payload.url,
        "\n\n".join(parts),
        title or (heading[1] if heading else ""),
        kind="pdf",
        metadata=metadata | {"page_count": total},
        notes=_notes(blank, total),
        capped_at=max_chars if len(parts) < total else None,
    )


def _pages(body: bytes) -> Iterator[tuple[int, int, ParsedPage | None]]:
    """Each page's number, the count of pages, and the page unless it failed to parse."""
    parser = LiteParse(
        ocr_enabled=False,
        output_format="markdown",
        image_mode="off",
        max_pages=2**31 - 1,
        keep_headers_footers=True,  # what repeats may be a table's heading
        preserve_very_small_text=True,
        continue_on_page_error=True,
        quiet=True,
    )
    try:
        for batch in parser.parse_batches(body, _BATCH_PAGES):
            parsed = {page.page_num: page for page in batch.result.pages}
            for number in range(batch.start_page, batch.end_page + 1):
                yield number, batch.total_pages, parsed.get(number)
    except ParseError as error:
        if "password" in str(error).lower():
            raise Unreadable("The PDF is password-protected. Look for an open copy.") from error
        raise Unreadable(
            "The PDF is damaged or incomplete. Use another source.", quote=one_line(str(error), 300)
        ) from error


def _fullest(page: ParsedPage | None, other: str) -> str:
    """The Markdown, unless it lacks text that a plainer reading has."""
    if page is None or len(_CJK.findall(page.text)) < _MIN_KEPT * len(_CJK.findall(other)):
        return other
    markdown = page.markdown if _letters(page.text) else ""
    plain = max(page.text, other, key=_letters)
    return markdown if _letters(markdown) >= _MIN_KEPT * _letters(plain) else plain


def _letters(text: str) -> int:
    return len(_NOT_A_LETTER.sub("", text))


def _notes(blank: list[int], total: int) -> tuple[str, ...]:
    if len(blank) == total:
        return ("this PDF has no text: it is probably scanned, and OCR is not available",)
    if not blank:
        return ()
    listed = ", ".join(map(str, blank[:_MAX_LISTED_PAGES]))
    more = ", …" if len(blank) > _MAX_LISTED_PAGES else ""
    return (f"no text on {counted(len(blank), 'page')} (blank, or scanned): {listed}{more}",)


class _SecondReader:
    """liteparse drops Chinese, Japanese and Korean whose fonts are not embedded; this does not.

    It is only a check, so its own failures cost nothing.
    """

    def __init__(self, body: bytes) -> None:
        self._pdf = None
        with suppress(Exception):
            self._pdf = PdfDocument.from_bytes(body)

    def text(self, number: int) -> str:
        with suppress(Exception):
            if self._pdf is not None:
                return self._pdf.extract_text(number - 1)
        return ""

    def properties(self) -> tuple[str, dict[str, Any]]:
        found: dict[str, Any] = {}
        with suppress(Exception):
            if self._pdf is not None:
                found = self._pdf.xmp_metadata() or {}
        metadata = {
            "author": one_line(", ".join(found.get("dc_creator", [])), 300),
            "description": one_line(found.get("dc_description", ""), 1000),
        }
        return found.get("dc_title", ""), {k: v for k, v in metadata.items() if v}
