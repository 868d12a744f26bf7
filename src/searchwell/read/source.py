"""The seam between the reader and each way to get a page."""

from dataclasses import dataclass
from typing import Protocol

from searchwell.errors import Refused
from searchwell.models import Payload
from searchwell.policy.addresses import Policy
from searchwell.policy.domains import Rules
from searchwell.urls import Url


@dataclass(frozen=True, slots=True)
class Request:
    url: Url
    rules: Rules
    policy: Policy
    for_summary: bool = False

    def check(self, url: Url) -> None:
        """Refuse, from its text alone, this URL or one that it led to."""
        self.policy.check_name(url.host)
        if url in self.rules.block:
            raise Refused("Domain is blocked by domain filter configuration. Use another source.")

    async def check_hop(self, url: Url) -> None:
        """`check`, for `Egress.get` to await before it follows a redirect."""
        self.check(url)


@dataclass(frozen=True, slots=True)
class Copy:
    """A page from anywhere but the live site. With no body, `markdown` is the page."""

    payload: Payload
    provenance: str  # one sentence
    markdown: str = ""  # the source's own rendering of the body
    title: str = ""  # for when the body has none
    title_prefix: str = ""
    notes: tuple[str, ...] = ()


class Source(Protocol):
    name: str

    def accepts(self, request: Request) -> bool: ...

    async def fetch(self, request: Request) -> Payload | Copy | None:
        """None is a miss. Unavailable means try the next source; Refused means stop."""


def has_query(url: Url) -> bool:
    """Whether it has a query, tracking tags aside."""
    return bool(url.page_key.partition("?")[2])
