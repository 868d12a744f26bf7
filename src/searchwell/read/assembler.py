"""Makes one Document of whatever a source handed over."""

import re
from dataclasses import replace

from searchwell.document import Document
from searchwell.extract.extractor import Extractor
from searchwell.models import Payload
from searchwell.read.source import Copy
from searchwell.text import one_line, scrub

_LINK = re.compile(r"\[[^\[\]]*\]\([^()]*\)")
# A service's Markdown keeps more of the chrome, so being a little longer proves nothing.
_MUCH_MORE = 1.5


async def assemble(
    found: Payload | Copy, source: str, extractor: Extractor
) -> tuple[Document, int]:
    """The document, and the status that the page had."""
    if isinstance(found, Copy):
        payload, document = found.payload, await _from_copy(found, extractor)
    else:
        payload, document = found, await extractor.extract(found)
    return replace(document, source=source, hops=payload.hops), payload.status


async def _from_copy(copy: Copy, extractor: Extractor) -> Document:
    payload = copy.payload
    if payload.body:
        document = await extractor.extract(payload)
    else:
        document = Document(
            payload.url, "", kind="html" if "html" in payload.content_type else "plain"
        )
    theirs = scrub(copy.markdown).strip()
    cap = extractor.max_chars if len(theirs) > extractor.max_chars else None
    if theirs and _is_better(theirs[:cap], document.text):
        document = replace(document, text=theirs[:cap], capped_at=cap)
    return replace(
        document,
        title=copy.title_prefix + (document.title or one_line(copy.title, 300)),
        provenance=copy.provenance,
        notes=document.notes + copy.notes,
    )


def _is_better(theirs: str, ours: str) -> bool:
    return not ours.strip() or _prose(theirs) > _prose(ours) * _MUCH_MORE


def _prose(markdown: str) -> int:
    """Letters and digits outside links, which is what menus lack."""
    return sum(map(str.isalnum, _LINK.sub("", markdown)))
