"""The methods of `Searchwell` that work on one site as a whole."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

from searchwell.core.arguments import PathList, SiteChars, WebAddress, Words, up_to
from searchwell.core.methods import guarded
from searchwell.core.parts import Parts
from searchwell.document import Document
from searchwell.sites import listing
from searchwell.sites.asking import Asking, SiteAnswer
from searchwell.sites.listing import Entry, Pages
from searchwell.sites.saving import Changes, Progress, save
from searchwell.sites.visit import Visit

_A_WEEK = 7 * 86_400


class Paths(TypedDict, total=False):
    """How the paths of a site's pages must start, and must not."""

    include_path: PathList
    exclude_path: PathList


class SiteMethods(ABC):
    @property
    @abstractmethod
    def _parts(self) -> Parts: ...

    @guarded("fetch")
    async def search_site(
        self, url: WebAddress, query: Words, *, max_chars: SiteChars = 5000
    ) -> SiteAnswer:
        """The `passages` of one site that best answer a query. The query is sent nowhere."""
        visit = Visit(self._parts.sites, url, charged=False)
        return await Asking(visit, await visit.begin(), query).answer(self._parts.ranker, max_chars)

    @guarded("fetch")
    async def map(
        self,
        url: WebAddress,
        *,
        max_pages: Annotated[int, up_to(5000, default=100)] = 100,
        titles: bool = True,
        **paths: Unpack[Paths],
    ) -> Pages[Entry]:
        """A site's pages, each with `url` and `title`. Without `titles`, few need be fetched."""
        visit = Visit(self._parts.sites, url)
        return await listing.site_map(visit, await visit.begin(**paths), max_pages, titles=titles)

    @guarded("fetch")
    async def crawl(
        self,
        url: WebAddress,
        *,
        max_pages: Annotated[int, up_to(1000, default=20)] = 20,
        **paths: Unpack[Paths],
    ) -> Pages[Document]:
        """A site's pages, read in full: as many as the deadline allows."""
        visit = Visit(self._parts.sites, url)
        return await listing.crawl(visit, await visit.begin(**paths), max_pages)

    @guarded("fetch", seconds=lambda *_: _A_WEEK)  # each page has a deadline of its own
    async def save_site(
        self,
        url: WebAddress,
        folder: Path | str,
        *,
        max_pages: Annotated[int, up_to(100_000, default=1000)] = 1000,
        progress: Progress | None = None,
        **paths: Unpack[Paths],
    ) -> Changes:
        """Keep a site as Markdown files. Called again, it resumes, or fetches what has changed."""
        visit = Visit(self._parts.sites, url)
        first = await visit.begin(**paths, fresh=True)
        return await save(visit, first, Path(folder), max_pages, progress)
