"""The seam between the reader and each way to get a page."""

from dataclasses import dataclass
from typing import Protocol

from searchwell.domains import Rules
from searchwell.errors import Refused
from searchwell.models import Payload
from searchwell.net.policy import Policy
from searchwell.urls import Url


@dataclass(frozen=True, slots=True)
class Request:
    url: Url
    rules: Rules
    policy: Policy

    def check(self, url: Url) -> None:
        """Refuse, from its text alone, this URL or one that it led to."""
        self.policy.check_name(url.host)
        if url in self.rules.block:
            raise Refused("Domain is blocked by domain filter configuration. Use another source.")


class Source(Protocol):
    name: str

    def accepts(self, request: Request) -> bool: ...

    async def fetch(self, request: Request) -> Payload | None:
        """None is a miss. Unavailable means try the next source; Refused means stop."""
