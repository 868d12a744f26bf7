"""A PDF as Markdown in reading order, with a marker before each page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from liteparse import LiteParse
from liteparse.types import ParsedPage, ParseError
from pdf_oxide import PdfDocument

from searchwell.document import Document
from searchwell.errors import Unreadable
from searchwell.extract.markdown import structured
from searchwell.models import Payload
from searchwell.text import one_line, scrub

_BATCH_PAGES = 50
_MIN_KEPT = 0.9  # of the letters that the second reader finds
_MAX_LISTED_PAGES = 20
_SPARSE_CHARS = 600  # a scanned page may still have a stamp or a running header
_FOOTER_CHARS = 100
_NOT_A_LETTER = re.compile(r"[\W_]+")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_BLANK_LINES = re.compile(r"\n\s*\n")
_TABLE = re.compile(r"^(?P<header>\|.*)\n(?P<rule>(?:\|---)+\|)(?:\n\|.*)*", re.MULTILINE)
# A date, an amount or a count. Years are left out, since they often head columns.
_FIGURE_CELL = re.compile(r"\| (?!(?:19|20)\d\d \|)[-$€£]?\d[\d.,/:%-]* \|")
_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)


def pdf_document(payload: Payload, max_chars: int) -> Document:
    second = _SecondReader(payload.body)
    parts: list[str] = []
    blank: list[int] = []
    pictured: list[int] = []
    size = total = 0
    for number, total, page in _pages(payload.body):
        text = scrub(_fullest(page, number, second))
        if not text:
            blank.append(number)
        elif page and _is_mostly_pictures(page, text):
            pictured.append(number)
        text = _with_carried_header(text, parts[-1] if parts else "")
        parts.append(f"--- [PDF page {number} of {total}] ---\n\n{text}".rstrip())
        size += len(parts[-1])
        if size > max_chars:
            break
    if not parts:
        raise Unreadable("The PDF has no pages. Use another source.")
    title, metadata = second.properties()
    heading = _HEADING.search(parts[0])
    document = Document(
        payload.url,
        "\n\n".join(parts),
        title or (heading[1] if heading else ""),
        kind="pdf",
        metadata=metadata | {"page_count": total},
        notes=_notes(blank, pictured, total),
        capped_at=max_chars if len(parts) < total else None,
    )
    starts = accumulate((len(part) + 2 for part in parts[:-1]), initial=0)
    return structured(document, pages=dict(enumerate(starts, 1)))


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
        include_complexity=True,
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


def _fullest(page: ParsedPage | None, number: int, second: "_SecondReader") -> str:
    """The Markdown, with whatever it lacks of what the second reader finds."""
    spans = second.spans(number)
    ours = page.markdown.strip() if page and page.text.strip() else ""
    kept, seen = _letters(ours), _letters("".join(spans))
    if len(kept) < len(seen) / 2 or len(_CJK.findall(kept)) < _MIN_KEPT * len(_CJK.findall(seen)):
        return _BLANK_LINES.sub("\n\n", second.text(number)).strip() or ours
    if len(kept) < _MIN_KEPT * len(seen):
        lost = " ".join(span.strip() for span in spans if _letters(span) not in kept)
        return f"{ours}\n\n{lost}".strip()
    return ours


def _with_carried_header(text: str, page_before: str) -> str:
    """Where a table runs on from the page before, its first row here is data, not a header."""
    here, before = _TABLE.match(text), list(_TABLE.finditer(page_before))
    if not (here and before and _FIGURE_CELL.search(here["header"])):
        return text
    last = before[-1]
    runs_on = last["rule"] == here["rule"] and len(page_before) - last.end() <= _FOOTER_CHARS
    if not runs_on or _FIGURE_CELL.search(last["header"]):
        return text
    return f"{last['header']}\n{here['rule']}\n{here['header']}{text[here.end('rule') :]}"


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text)


def _is_mostly_pictures(page: ParsedPage, text: str) -> bool:
    stats = page.complexity
    if stats is None or len(text) > _SPARSE_CHARS:
        return False
    return stats.full_page_image or stats.image_coverage > 1 / 3


def _notes(blank: list[int], pictured: list[int], total: int) -> tuple[str, ...]:
    if len(blank) == total:
        return ("this PDF has no text: it is probably scanned, and OCR is not available",)
    said = {"no text (blank, or scanned)": blank, "mostly pictures, which are not read": pictured}
    return tuple(f"{what}: {_listed(numbers)}" for what, numbers in said.items() if numbers)


def _listed(numbers: list[int]) -> str:
    shown, rest = numbers[:_MAX_LISTED_PAGES], numbers[_MAX_LISTED_PAGES:]
    more = f" and {len(rest)} more" if rest else ""
    return f"{'pages' if shown[1:] else 'page'} {', '.join(map(str, shown))}{more}"


class _SecondReader:
    """liteparse drops Chinese, Japanese and Korean whose fonts are not embedded; this does not.

    It is only a check, so its own failures cost nothing.
    """

    def __init__(self, body: bytes) -> None:
        self._pdf: Any = None
        with suppress(Exception):
            self._pdf = PdfDocument.from_bytes(body)

    def spans(self, number: int) -> list[str]:
        """In no useful order, which is four times as quick."""
        with suppress(Exception):
            return [span.text for span in self._pdf.extract_spans(number - 1)]
        return []

    def text(self, number: int) -> str:
        with suppress(Exception):
            return str(self._pdf.extract_text(number - 1))
        return ""

    def properties(self) -> tuple[str, dict[str, Any]]:
        found: dict[str, Any] = {}
        with suppress(Exception):
            found = self._pdf.xmp_metadata() or {}
        metadata = {
            "author": one_line(", ".join(found.get("dc_creator", [])), 300),
            "description": one_line(found.get("dc_description", ""), 1000),
        }
        return found.get("dc_title", ""), {k: v for k, v in metadata.items() if v}
