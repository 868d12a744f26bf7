"""A page or file as Markdown, with the blocks that point into it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal["html", "pdf", "office", "plain", "image"]
BlockKind = Literal[
    "heading",
    "paragraph",
    "item",  # the first paragraph of a list item
    "term",  # the name of a definition, setting or API entry
    "code",  # with its fences
    "header",  # a table's column names, with the rule under them
    "row",
    "page",  # the line that starts a page of a PDF
]
MarkKind = Literal["link", "image", "citation", "style"]


class Block(NamedTuple):
    """`text[start:end]`, from the start of a line. Blocks are in order and never overlap."""

    kind: BlockKind
    start: int
    end: int
    path: tuple[str, ...] = ()  # the headings and terms that it stands under, and itself if one
    anchor: str = ""  # the nearest fragment at or above it
    page: int | None = None
    level: int = 0  # of a heading


class Mark(NamedTuple):
    """A stretch of the text that is not its wording, such as `[` or `](target)`. In order."""

    kind: MarkKind
    start: int
    end: int


class Heading(NamedTuple):
    text: str
    level: int
    start: int
    anchor: str = ""
    page: int | None = None


class Link(NamedTuple):
    url: str
    text: str
    in_text: bool = True  # as against in a menu, or in other boilerplate


@dataclass(frozen=True, slots=True)
class Image:
    mime_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Document:
    """A whole page or file as Markdown. Windows, passages and the outline are views of it."""

    url: str
    text: str  # without the title
    title: str = ""
    kind: Kind = "html"
    # Any of: author, description, site_name, date, language, image, categories, tags, page_count.
    metadata: dict[str, Any] = field(default_factory=dict)
    # What the markup held. Any of: json_ld_article, og_title, scripts.
    signals: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what the reader must know, such as pages with no text
    capped_at: int | None = None  # set when MAX_EXTRACTED_CHARS cut the text
    image: Image | None = None
    source: str = "direct"
    provenance: str = ""  # set when this is not the live site's own answer
    hops: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    marks: tuple[Mark, ...] = ()
    links: tuple[Link, ...] = ()

    @property
    def headings(self) -> list[Heading]:
        return [
            Heading(block.path[-1], block.level, block.start, block.anchor, block.page)
            for block in self.blocks
            if block.kind == "heading"
        ]

    def remarks(self, *, at_end: bool = True) -> tuple[str, ...]:
        """What a reader must be told beside the text."""
        capped = (
            f"the source document was longer than the server's extraction cap ({self.capped_at} "
            "chars); the rest was not kept. The operator can raise MAX_EXTRACTED_CHARS"
        )
        remarks = [self.provenance, *self.notes, capped if self.capped_at and at_end else ""]
        if not (self.text or self.notes or self.image):
            remarks.append("the document is empty")
        return tuple(filter(None, remarks))
