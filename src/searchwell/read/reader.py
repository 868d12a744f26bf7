"""One loop owns policy, cache, extraction and the quality check for every source."""

from contextlib import aclosing

from searchwell import urls
from searchwell.document import Document
from searchwell.errors import Busy, Unavailable, Unreadable
from searchwell.extract.extractor import Extractor
from searchwell.policy.addresses import Policy
from searchwell.policy.domains import Domains
from searchwell.read import quality, turns
from searchwell.read.assembler import assemble
from searchwell.read.routing import Router
from searchwell.read.source import Request, Source
from searchwell.read.trail import MISSES, NoCopy, Trail, reason
from searchwell.store.base import Store
from searchwell.store.cache import Cache
from searchwell.telemetry.observe import observe


class Reader:
    def __init__(
        self,
        router: Router,
        *,
        extractor: Extractor,
        domains: Domains,
        policy: Policy,
        store: Store,
        ttl: int,
    ) -> None:
        self._router, self._extractor = router, extractor
        self._domains, self._policy = domains, policy
        self.cache = Cache(store, "fetch", Document, lambda page: 0 if page.image else ttl)

    async def read(
        self,
        address: str,
        *,
        domain_profile: str | None = None,
        refresh: bool = False,
        for_summary: bool = False,
    ) -> Document:
        rules = self._domains.rules(domain_profile)
        trimmed = for_summary and self._router.trims_for_summaries
        request = Request(urls.parse(address), rules, self._policy, trimmed)
        request.check(request.url)
        with observe("read", url=request.url.href, prefer_fit=for_summary) as event:
            event.set(source="cache")

            async def fetch() -> Document:
                fetched = await self._fetch(request)
                event.set(source=fetched.source)
                return fetched

            # A process that may read internal hosts shares no entries with one that may not.
            key = f"{self._policy!r} {request.url} {trimmed}"
            document = await self.cache.get(key, fetch, refresh=refresh, variant=rules)
            for hop in document.hops:  # the rules may have changed since it was cached
                request.check(urls.parse(hop))
            event.set(title=document.title, text_len=len(document.text))
            return document

    async def _fetch(self, request: Request) -> Document:
        trail = Trail()
        async with aclosing(self._router.route(request, trail)) as route:
            async for source, seconds in route:
                try:
                    trail.note(source, await self._attempt(source, request, seconds))
                except Unavailable as failure:
                    trail.note(source, failure)
                except (Busy, Unreadable):
                    if trail.page is None:
                        raise
        return trail.result()

    async def _attempt(
        self, source: Source, request: Request, seconds: float
    ) -> Document | Unavailable:
        """A miss is returned, since it is no error."""
        with observe("source", source=source.name, url=request.url.href) as event:
            try:
                async with turns.turn(seconds):
                    found = await source.fetch(request)
                if found is None:
                    raise NoCopy
                document, status = await assemble(found, source.name, self._extractor)
                quality.check(document, status, source.traits)
            except MISSES as miss:
                event.set(outcome="miss", reason=reason(miss))
                return miss
            event.set(outcome="hit")
            return document
