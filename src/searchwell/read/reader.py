"""One loop owns policy, cache, extraction and the quality check for every source."""

from collections.abc import Sequence
from dataclasses import replace

from searchwell import urls
from searchwell.domains import Domains
from searchwell.errors import Unavailable
from searchwell.extract.extractor import Extractor
from searchwell.models import Document
from searchwell.net.policy import Policy
from searchwell.read import quality
from searchwell.read.source import Request, Source
from searchwell.store.base import Store
from searchwell.store.cache import Cache
from searchwell.telemetry.observe import observe


class Reader:
    def __init__(
        self,
        sources: Sequence[Source],
        *,
        extractor: Extractor,
        domains: Domains,
        policy: Policy,
        store: Store,
        ttl: int,
    ) -> None:
        self._sources, self._extractor = sources, extractor
        self._domains, self._policy = domains, policy
        self.cache = Cache(store, "fetch", Document, lambda page: 0 if page.image else ttl)

    async def read(
        self, address: str, *, domain_profile: str | None = None, refresh: bool = False
    ) -> Document:
        request = Request(urls.parse(address), self._domains.rules(domain_profile), self._policy)
        request.check(request.url)
        with observe("read", url=request.url.href) as event:
            event.set(source="cache")

            async def fetch() -> Document:
                fetched = await self._fetch(request)
                event.set(source=fetched.source)
                return fetched

            # A process that may read internal hosts shares no entries with one that may not.
            key = f"{self._policy!r} {request.url}"
            document = await self.cache.get(key, fetch, refresh=refresh, variant=request.rules)
            for hop in document.hops:  # the rules may have changed since it was cached
                request.check(urls.parse(hop))
            event.set(title=document.title, text_len=len(document.text))
            return document

    async def _fetch(self, request: Request) -> Document:
        failures: dict[str, Unavailable] = {}
        for source in self._sources:
            try:
                if source.accepts(request) and (document := await self._attempt(source, request)):
                    return document
            except Unavailable as failure:
                failures[source.name] = failure
        said = "".join(f"\n- {name}: {failure}" for name, failure in failures.items())
        quote = "\n".join(f"{name}: {f.quote}" for name, f in failures.items() if f.quote)
        raise Unavailable(f"All fetch tiers failed.{said}", quote=quote)

    async def _attempt(self, source: Source, request: Request) -> Document | None:
        with observe("source", source=source.name, url=request.url.href) as event:
            payload = await source.fetch(request)
            event.set(outcome="miss")
            if payload is None:
                return None
            document = await self._extractor.extract(payload)
            quality.check(document, payload.status)
            event.set(outcome="hit")
            return replace(document, source=source.name, hops=payload.hops)
