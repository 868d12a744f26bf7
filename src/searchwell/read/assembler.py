"""Makes one Document of whatever a source handed over."""

from dataclasses import replace

from searchwell.document import Document
from searchwell.extract.extractor import Extractor
from searchwell.models import Payload
from searchwell.read.source import Copy


async def assemble(
    found: Payload | Copy, source: str, extractor: Extractor
) -> tuple[Document, int]:
    """The document, and the status that the page had."""
    copy = found if isinstance(found, Copy) else Copy(found, "")
    document = await extractor.extract(copy.payload, markdown=copy.markdown, title=copy.title)
    document = replace(
        document,
        title=copy.title_prefix + document.title,
        provenance=copy.provenance,
        notes=document.notes + copy.notes,
        source=source,
        hops=copy.payload.hops,
    )
    return document, copy.payload.status
