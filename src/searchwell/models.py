"""The values that pass between layers."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["html", "pdf", "office", "plain", "image"]
TimeRange = Literal["day", "week", "month", "year"]


@dataclass(frozen=True, slots=True)
class Query:
    """What a backend is asked."""

    text: str
    categories: tuple[str, ...] = ("general",)
    time_range: TimeRange | None = None
    language: str | None = None
    page: int = 1
    safesearch: int | None = None
    sites: tuple[str, ...] = ()  # a hint only: the searcher enforces it


@dataclass(frozen=True, slots=True)
class Result:
    url: str
    title: str
    snippet: str = ""
    engines: tuple[str, ...] = ()
    published: str | None = None  # ISO 8601


@dataclass(frozen=True, slots=True)
class Findings:
    results: tuple[Result, ...] = ()
    answers: tuple[Result, ...] = ()  # direct answers and infoboxes; `url` may be empty
    notes: tuple[str, ...] = ()  # one line each, shown under the results
    failed_engines: str = ""  # names and reasons


@dataclass(frozen=True, slots=True)
class Payload:
    """What a source fetched, before extraction."""

    url: str  # where the bytes came from, after redirects
    body: bytes
    content_type: str = ""  # the whole header, charset included
    status: int = 200
    hops: tuple[str, ...] = ()  # each URL redirected to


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
