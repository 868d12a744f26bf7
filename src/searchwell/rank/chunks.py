"""Groups a document's blocks, and the sentences of long ones, into the chunks that are scored."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from searchwell.document import Block, Document
from searchwell.rank import wording
from searchwell.rank.wording import BLANK, bare

CHUNK_CHARS = 350
WHOLE_CHARS = 4000  # a code block or table row is kept whole up to here, if the reply has room
TERM_CHARS = 200
_PART_CHARS = 50  # shorter sentences stay together
_SENTENCE_CHARS = 1000  # a longer one is a log or a list, with no full stops
_NAMES = ("heading", "term", "header")  # say nothing without what follows


@dataclass(slots=True)
class Chunk:
    start: int
    end: int
    size: int  # less what is not shown
    first: Block
    last: Block
    lead: Block | None  # the table header or the term that it needs, and does not hold


def split(document: Document, text: str, room: int, gaps: Container[int]) -> list[Chunk]:
    """`text` is the document's, with what is not shown blanked. Each chunk fits `room`."""
    chunks = _grouped(text, _pieces(document, text, room), min(CHUNK_CHARS, room), room, gaps)
    return [chunk for chunk in chunks if chunk.last.kind != "header"] or chunks


def parts(document: Document, text: str, room: int, chunk: Chunk) -> list[Chunk]:
    """A chunk as its sentences or rows, so that the best of them can be shown without the rest."""
    pieces: list[Chunk] = []
    for block in wording.blocks_in(document, chunk.start, chunk.end):
        if block.kind == "code":
            return [chunk]
        lead = _lead_after(pieces[-1]) if pieces else chunk.lead
        lead = None if lead and lead.kind == "header" and block.kind != "row" else lead
        for start, end in wording.spans(text, block, room):
            pieces.append(Chunk(start, end, wording.length(text, start, end), block, block, lead))
    return _grouped(text, pieces, _PART_CHARS, room, ())


def _lead_after(piece: Chunk) -> Block | None:
    return piece.last if piece.last.kind in ("header", "term") else piece.lead


def _grouped(
    text: str, pieces: Iterable[Chunk], size: int, room: int, gaps: Container[int]
) -> list[Chunk]:
    chunks: list[Chunk] = []
    for piece in pieces:
        if chunks and piece.start not in gaps and _continues(text, chunks[-1], piece, size, room):
            chunk = chunks[-1]
            chunk.size += piece.size + piece.start - chunk.end
            chunk.end, chunk.last = piece.end, piece.last
        else:
            chunks.append(piece)
    return chunks


def _continues(text: str, chunk: Chunk, piece: Chunk, usual: int, room: int) -> bool:
    last, block = chunk.last, piece.first
    if block.page != last.page:
        return False
    size = chunk.size + piece.size + piece.start - chunk.end
    if lead := chunk.lead:
        room -= lead.end - lead.start
    if last.kind == block.kind == "term":  # other spellings, or a table of contents
        return size <= min(CHUNK_CHARS, room)
    if last.kind in _NAMES:
        # A term with no definition is not the name of the next section.
        return size <= room and (block.kind != "heading" or last.kind == "heading")
    if (
        block.kind in _NAMES
        or block.path != last.path
        or (block.kind == "row") != (last.kind == "row")
    ):
        return False
    introduces = text[max(chunk.end - 3, 0) : chunk.end].rstrip(f"{BLANK}* \n").endswith(":")
    return size <= min(2 * CHUNK_CHARS if introduces and block.kind != "row" else usual, room)


def _pieces(document: Document, text: str, room: int) -> Iterator[Chunk]:
    """What is never cut: a short block, a sentence, a table row or a code block."""
    header: Block | None = None
    before: Block | None = None
    terms: dict[tuple[str, ...], Block] = {}
    for block in document.blocks:
        kind, start, end = block[:3]
        if kind == "header":
            header = block
        elif kind == "term":  # with its other spellings, which stand just above it
            first = before.start if before and end - before.start <= TERM_CHARS else start
            terms[block.path] = block._replace(start=first)
        elif kind == "heading":  # a table of contents may have named it
            terms.pop(block.path, None)
        before = terms[block.path] if kind == "term" else None
        lead = header if kind == "row" else None if kind == "term" else terms.get(block.path)
        if kind != "row" and kind != "header":
            header = None
        size = end - start - text.count(BLANK, start, end)
        prose = kind == "paragraph" or kind == "item"
        if size > min(CHUNK_CHARS if prose else WHOLE_CHARS, room):
            longest = min(_SENTENCE_CHARS if prose else WHOLE_CHARS, room)
            for start, end in wording.spans(text, block, longest):
                if (said := bare(text[start:end])).strip():
                    yield Chunk(start, end, len(said), block, block, lead)
        elif size and kind != "page":
            yield Chunk(start, end, size, block, block, lead)
