"""Addresses that a site can make without end: calendars, parameters, paths that grow."""

import re
from collections import Counter

from searchwell.urls import Url

MAX_SEGMENTS = 20
MAX_REPEATS = 2  # of one segment in a path
MAX_VARIANTS = 50  # of one path, by query
MAX_DATED = 50  # addresses that differ only in the date that ends them

_DATE_AT_END = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d(?:[/-](?:\d\d?|[a-z]{3}|w\d\d?)){1,2}(?:/|\.\w+)?$"
)


class Traps:
    """Judges the links that are found. What a sitemap lists is finite, and needs no judging."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self.sprung: set[str] = set()  # a line for each limit that was reached

    def admit(self, url: Url) -> bool:
        """Ask once for each new page."""
        segments = [segment for segment in (url.path + url.route).split("/") if segment]
        if len(segments) > MAX_SEGMENTS or max(Counter(segments).values(), default=0) > MAX_REPEATS:
            self.sprung.add("paths that repeat themselves without end were not followed")
            return False
        path = url.path.lower()
        shape = _DATE_AT_END.sub("*", path)
        if not url.query and shape == path:
            return True
        self._counts[shape] += 1
        if self._counts[shape] <= (MAX_VARIANTS if url.query else MAX_DATED):
            return True
        what = f"{MAX_VARIANTS} queries" if url.query else f"{MAX_DATED} dates"
        self.sprung.add(f"only {what} of any one path were followed")
        return False
