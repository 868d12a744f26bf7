"""The values that pass between layers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from searchwell.document import Validity

TimeRange = Literal["day", "week", "month", "year"]
MOST_DAYS: dict[TimeRange, int] = {"day": 1, "week": 7, "month": 31, "year": 366}


@dataclass(frozen=True, slots=True)
class Query:
    """What a backend is asked."""

    text: str
    categories: tuple[str, ...] = ("general",)
    time_range: TimeRange | None = None
    language: str | None = None
    page: int = 1  # of the backend's own pages
    safesearch: int | None = None
    sites: tuple[str, ...] = ()  # a hint only: the searcher enforces it
    engines: tuple[str, ...] = ()  # in lower case; only these are asked


@dataclass(frozen=True, slots=True)
class SearchRequest:
    query: Query  # its `sites` are the include_domains
    count: int
    exclude: tuple[str, ...] = ()
    domain_profile: str | None = None
    expand: bool | None = None
    more_queries: tuple[str, ...] = ()
    page: int = field(default=1, compare=False)  # of `count` results; its pages are one search

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys((self.query.text, *self.more_queries)))

    @property
    def question(self) -> str:
        """All that was asked, to pick passages by."""
        return "; ".join(self.texts)


@dataclass(frozen=True, slots=True)
class Result:
    url: str
    title: str
    snippet: str = ""
    engines: tuple[str, ...] = ()
    published: str | None = None  # ISO 8601
    score: float = 0  # from 1 towards 0 by rank, once results are ordered
    saved_from: str = ""  # the web address of a local file that is a copy of a page

    def scored(self, score: float) -> "Result":
        """Spelt out, since `replace` takes three times as long."""
        found = self.url, self.title, self.snippet, self.engines, self.published
        return Result(*found, score, self.saved_from)


@dataclass(frozen=True, slots=True)
class Findings:
    results: tuple[Result, ...] = ()
    answers: tuple[Result, ...] = ()  # direct answers and infoboxes; `url` may be empty
    notes: tuple[str, ...] = ()  # one line each, shown under the results
    failed_engines: str = ""  # names and reasons
    source: str = ""  # the address of the backend that answered


class Repository(NamedTuple):
    """Where a README's relative addresses lead. Each ends with a slash, unless it is empty."""

    pages: str  # the root, for links
    files: str  # the root, for images
    folder: str  # the README's own, under either


@dataclass(frozen=True, slots=True)
class Payload:
    """What a source fetched, before extraction."""

    url: str  # where the bytes came from, after redirects
    body: bytes
    content_type: str = ""  # the whole header, charset included
    status: int = 200
    hops: tuple[str, ...] = ()  # each URL redirected to
    validity: Validity = field(default_factory=Validity)
    whole: bool = False  # HTML from an API, with no site around it to cut away
    repository: Repository | None = None


class Excerpt(NamedTuple):
    """What is wanted, short of the whole. Only a PDF has pages."""

    page: int = 1  # the text must hold this page
    picture: bool = False  # a picture of that page, and no text
    skim: bool = False  # only bare text and links, which is far quicker


WHOLE, SKIM = Excerpt(), Excerpt(skim=True)
