"""Goes through a site breadth first, several pages at a time, and each page once."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from searchwell import urls
from searchwell.call import time_left
from searchwell.errors import Refused, SearchwellError
from searchwell.sites.pace import TooSoon
from searchwell.sites.scope import Scope, page_key
from searchwell.sites.traps import Traps
from searchwell.text import counted
from searchwell.urls import Url

T = TypeVar("T")

AT_ONCE = 8
MAX_KNOWN = 200_000  # addresses
MAX_MISSES = 3  # for each page that is wanted: failures, and copies of a page already met
_SPARE_SECONDS = 1.5  # to answer in


class Visited(NamedTuple, Generic[T]):
    url: str  # after redirects
    links: Iterable[str]
    value: T
    fingerprint: str = ""  # equal for pages that say the same


class Walk(Generic[T]):
    def __init__(self, scope: Scope, open_page: Callable[[Url], Awaitable[Visited[T]]]) -> None:
        self._scope, self._open = scope, open_page
        self._traps, self._judged = Traps(), set[int]()
        self._known: set[int] = set()
        self._met: set[int] = set()
        self.waiting: deque[Url] = deque()
        self.failures: list[tuple[Url, SearchwellError]] = []
        self.stopped = ""  # why, if pages were left
        self.interrupted = False  # by the clock, or by the site

    def offer(self, addresses: Iterable[str], *, listed: bool = False) -> None:
        """`listed` ones come from a sitemap, or are otherwise known to be no trap."""
        for address in addresses:
            if len(self._judged) == MAX_KNOWN:
                return
            page = address if "#/" in address or "#!" in address else address.partition("#")[0]
            if hash(page) in self._judged:  # a menu repeats its links on every page
                continue
            self._judged.add(hash(page))
            url = urls.try_parse(page)
            if url and self._scope.wants(url) and self._is_new(url):
                self.waiting += [url] * (listed or self._traps.admit(url))

    def start_at(self, url: Url) -> None:
        self._is_new(url)
        self.waiting.appendleft(url)

    @property
    def notes(self) -> list[str]:
        return [*filter(None, [self.stopped]), *sorted(self._traps.sprung)]

    async def pages(self, most: int) -> AsyncGenerator[T]:
        """In the order of their finding, so that one run gives what the next does."""
        running: deque[tuple[Url, asyncio.Future[Visited[T]]]] = deque()
        count, tries = 0, (1 + MAX_MISSES) * most + AT_ONCE
        try:
            while count < most and (self.waiting or running):
                while self.waiting and tries and len(running) < min(AT_ONCE, most - count):
                    url, tries = self.waiting.popleft(), tries - 1
                    running.append((url, asyncio.ensure_future(self._open(url))))
                if not running:
                    self.stopped = "stopped early, since most links failed or led to the same pages"
                    return
                try:
                    visited = await self._outcome(*running[0])
                except (TimeoutError, TooSoon) as error:
                    self.stopped = f"stopped early: {str(error) or 'time ran out'}"
                    self.interrupted = True
                    return
                running.popleft()
                if visited:
                    count += 1
                    yield visited.value
            if self.waiting:
                self.stopped = (
                    f"stopped at max_pages, with {counted(len(self.waiting), 'more link')}"
                )
        finally:
            self.waiting.extendleft(url for url, _ in reversed(running))
            for _, task in running:
                task.cancel()
            await asyncio.gather(*(task for _, task in running), return_exceptions=True)

    async def _outcome(self, url: Url, task: Awaitable[Visited[T]]) -> Visited[T] | None:
        try:
            visited = await asyncio.wait_for(task, min(max(time_left() - _SPARE_SECONDS, 0), 1e6))
        except TooSoon:
            raise
        except SearchwellError as error:
            if not (isinstance(error, Refused) and error.rule == "site"):
                self.failures.append((url, error.with_traceback(None)))
            return None
        final = urls.parse(visited.url)
        self._is_new(final)
        # Under a query, one page can have any number of addresses.
        names = {hash(page_key(final)), hash((final.path, visited.fingerprint or final.href))}
        if not names.isdisjoint(self._met):
            return None
        self._met |= names
        self.offer(visited.links)
        return visited

    def _is_new(self, url: Url) -> bool:
        is_new = (key := hash(page_key(url))) not in self._known
        self._known.add(key)
        return is_new
