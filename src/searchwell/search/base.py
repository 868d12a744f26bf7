"""What a backend is, and what the web backends share."""

import html
import re
from datetime import datetime
from typing import Protocol

from searchwell.models import Findings, Query
from searchwell.text import one_line

MAX_SNIPPET_CHARS = 5000
# Only tags that engines leave in: `vector<int>` and `<div>` in a snippet are its subject.
_TAG = re.compile(
    r"</?(?:b|i|u|em|strong|mark|span|font|small|su[bp]|code|a|(p|br|li))(?:\s[^<>]*)?/?>", re.I
)
_COMMAND = re.compile(r"(?<!\S)[!:<?]\S+")


class Backend(Protocol):
    address: str  # names it in the cache key, and as the fence's source
    description: str  # where queries go, for the banner

    async def search(self, query: Query) -> Findings: ...

    async def probe(self) -> str:
        """For `doctor`: a short status, or an error with the fix."""
        return self.description

    async def is_reachable(self) -> bool | None:
        """For `/health`, so it searches nothing. None when there is no service to ask."""
        return None


def plain(markup: str | None, limit: int = MAX_SNIPPET_CHARS) -> str:
    text = (markup or "")[: limit * 4]
    if "<" in text:
        text = _TAG.sub(lambda tag: " " if tag[1] else "", text)
    return one_line(html.unescape(text), limit)


def iso_date(*candidates: str | None) -> str | None:
    for text in filter(None, candidates):
        try:
            return datetime.fromisoformat(text).isoformat(timespec="seconds")
        except ValueError:
            continue
    return None


def engine_text(query: Query) -> str:
    """The query as words. Unquoted, `:de` and `<3` are commands, and `!!w` sends it elsewhere."""
    words = _COMMAND.sub(lambda word: f'"{word[0]}"', query.text)
    sites = " OR ".join(f"site:{site}" for site in query.sites)
    return f"{words} {sites}".strip()
