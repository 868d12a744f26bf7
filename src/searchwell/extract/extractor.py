"""Turns a payload into a Document."""

import asyncio
from dataclasses import replace

from w3lib.encoding import html_to_unicode

from searchwell.errors import Unreadable
from searchwell.extract.page import page_document
from searchwell.models import Document, Payload
from searchwell.net.wire import Limit
from searchwell.settings import Settings
from searchwell.telemetry.observe import observe
from searchwell.text import scrub


class Extractor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def limit_for(self, content_type: str, url: str) -> Limit:
        """How much to download of something labelled so."""
        return Limit(self._settings.max_body_bytes, "MAX_BODY_BYTES")

    async def extract(self, payload: Payload) -> Document:
        with observe(
            "extract",
            url=payload.url,
            content_type=payload.content_type,
            bytes_raw=len(payload.body),
        ) as event:
            document = await asyncio.to_thread(_convert, payload)
            if len(document.text) > (cap := self._settings.max_extracted_chars):
                document = replace(document, text=document.text[:cap], capped_at=cap)
            event.set(
                kind=document.kind,
                chars_extracted=len(document.text),
                extraction_truncated=document.capped_at is not None,
            )
            return document

    async def aclose(self) -> None:
        pass


def _convert(payload: Payload) -> Document:
    label = payload.content_type.partition(";")[0].strip().lower() or "text/html"
    if not (label.startswith("text/") or label.endswith(("json", "xml"))):
        raise Unreadable("This type of file cannot be read. Look for a web page.", quote=label)
    text = scrub(html_to_unicode(payload.content_type, payload.body)[1])
    if "html" in label:
        return page_document(text, payload.url)
    return Document(payload.url, text, kind="plain")
