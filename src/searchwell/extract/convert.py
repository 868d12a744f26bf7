"""A payload to a Document, inside a worker. Each parser is imported when it is first needed."""

import re
from dataclasses import replace

from w3lib.encoding import html_to_unicode

from searchwell.document import Document
from searchwell.errors import Unreadable
from searchwell.extract import kinds, markdown
from searchwell.extract.messages import Job
from searchwell.models import Payload
from searchwell.text import one_line, scrub

_MAX_TITLE_CHARS = 300
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def convert(job: Job) -> Document:
    payload, cap = job.payload, job.max_chars
    kind, name = kinds.binary_format(payload) or ("plain", "")
    if kind in job.limits and len(payload.body) > job.limits[kind][0]:
        raise Unreadable(job.limits[kind][1])
    if kind == "pdf":
        from searchwell.extract.pdf import pdf_document

        document = pdf_document(payload, cap)
    elif kind == "office":
        from searchwell.extract.office import office_document

        document = office_document(payload, name)
    elif kind == "image":
        from searchwell.extract.image import image_document

        document = image_document(payload)
    else:
        document = _text_document(payload)
    text = document.text if kind == "plain" else scrub(document.text)
    return replace(
        document,
        text=text[:cap],
        title=one_line(document.title, _MAX_TITLE_CHARS),
        capped_at=cap if len(text) > cap else document.capped_at,
    )


def _text_document(payload: Payload) -> Document:
    text = html_to_unicode(payload.content_type, payload.body)[1]
    if kinds.is_page(payload, text):
        from searchwell.extract.page import page_document

        return page_document(text, payload.url)
    text = scrub(_TERMINAL_COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))
    label, title = kinds.media_type(payload.content_type), ""
    named_so = label != "text/plain" and kinds.suffix(payload.url) in ("md", "markdown")
    if label.endswith("markdown") or named_so:
        title, text = markdown.split_title(text)
    return Document(payload.url, text, title, kind="plain")
