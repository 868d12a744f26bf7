"""Reads the best results side by side."""

import asyncio
from dataclasses import dataclass

from searchwell.errors import SearchwellError
from searchwell.models import Findings, Result
from searchwell.read.reader import Reader
from searchwell.search.searcher import Searcher, SearchRequest
from searchwell.telemetry.observe import time_left


@dataclass(frozen=True, slots=True)
class Reading:
    number: int  # its place in the list of results
    url: str
    title: str
    text: str = ""
    total_chars: int = 0
    error: str = ""


@dataclass(frozen=True, slots=True)
class Research:
    findings: Findings
    readings: tuple[Reading, ...]


class Researcher:
    def __init__(self, searcher: Searcher, reader: Reader) -> None:
        self._searcher, self._reader = searcher, reader

    async def research(self, request: SearchRequest, *, pages: int, max_chars: int) -> Research:
        findings = await self._searcher.search(request)

        async def read(number: int, result: Result) -> Reading:
            try:
                # Ends before the call does, so that a slow site does not cost the list.
                async with asyncio.timeout(time_left() * 0.9):
                    page = await self._reader.read(
                        result.url, domain_profile=request.domain_profile
                    )
            except SearchwellError as error:
                return Reading(number, result.url, result.title, error=error.in_full())
            except TimeoutError:
                return Reading(number, result.url, result.title, error="The site is too slow.")
            text = page.text[: max_chars // pages]
            return Reading(number, result.url, page.title or result.title, text, len(page.text))

        reads = (read(*numbered) for numbered in enumerate(findings.results[:pages], 1))
        return Research(findings, tuple(await asyncio.gather(*reads)))
