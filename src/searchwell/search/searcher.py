"""One search: rewrites, cache, backend, domain rules, order."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from searchwell import urls
from searchwell.errors import Unavailable
from searchwell.models import Findings, Query, Result
from searchwell.policy.domains import Domains
from searchwell.policy.patterns import Patterns
from searchwell.rank.ranker import Ranker
from searchwell.search import filters
from searchwell.search.backends import Backends
from searchwell.search.base import Backend
from searchwell.search.expansion import rewrites
from searchwell.services.chat import ChatModel
from searchwell.settings import Settings
from searchwell.store.base import Store
from searchwell.store.cache import Cache
from searchwell.telemetry.observe import observe
from searchwell.text import counted

_WEAK_TTL = 300  # for an empty or partial answer, which may soon be better


@dataclass(frozen=True, slots=True)
class SearchRequest:
    query: Query  # its `sites` are the include_domains
    count: int
    exclude: tuple[str, ...] = ()
    domain_profile: str | None = None
    expand: bool | None = None


class Searcher:
    def __init__(
        self,
        settings: Settings,
        *,
        backends: Backends,
        domains: Domains,
        store: Store,
        ranker: Ranker,
        model: ChatModel | None,
    ) -> None:
        self.backends, self._domains, self._ranker, self._model = backends, domains, ranker, model
        self._settings = settings
        self.cache = Cache(store, "search", Findings, self._ttl)

    def _ttl(self, found: Findings) -> int:
        ttl = self._settings.search_ttl
        return ttl if found.results and not found.failed_engines else min(ttl, _WEAK_TTL)

    async def search(self, request: SearchRequest) -> Findings:
        query = request.query
        expand = self._settings.expand_queries if request.expand is None else request.expand
        with observe(
            "search",
            query=query.text,
            profile=request.domain_profile,
            expand=expand,
            time_range=query.time_range,
            num_results=request.count,
        ) as event:
            boost = self._domains.rules(request.domain_profile).boost
            found = await (self._find_widely(query) if expand else self._find(query))
            found = self._filtered(found, request)
            results, reranked = await self._ranker.order(
                query.text,
                found.results,
                count=request.count,
                boosted=lambda result: filters.matches(result, boost),
                recency=query.time_range is None,
            )
            hosts = [url.host for result in results if (url := urls.try_parse(result.url))]
            event.set(result_count=len(results), sources=hosts, rerank_applied=reranked)
            return replace(found, results=tuple(results))

    async def _find_widely(self, query: Query) -> Findings:
        """The query and its rewrites side by side. Only the query's own failure is an error."""

        async def variant(text: str) -> tuple[Result, ...] | None:
            with suppress(Unavailable):
                return (await self._find(replace(query, text=text))).results
            return None

        async def variants() -> tuple[list[tuple[Result, ...]], str]:
            try:
                texts = await rewrites(self._model, query.text)
            except Unavailable as error:
                return [], f"The query was not expanded: {error.in_full()}"
            lists = await asyncio.gather(*map(variant, texts))
            searched = [text for text, got in zip(texts, lists, strict=True) if got is not None]
            return list(filter(None, lists)), f"Also searched: {'; '.join(searched) or 'nothing'}."

        others = asyncio.create_task(variants())
        try:
            found = await self._find(query)
            lists, note = await others
        finally:
            others.cancel()
        results = filters.distinct(filters.interleaved([found.results, *lists]))
        return replace(found, results=results, notes=(*found.notes, note))

    async def _find(self, query: Query) -> Findings:
        backend = self.backends.for_query(query)
        if backend is self.backends.local:  # as quick as the cache, and never stale
            return await backend.search(query)
        return await self.cache.get(f"{backend.address} {query!r}", lambda: _ask(backend, query))

    def _filtered(self, found: Findings, request: SearchRequest) -> Findings:
        """Applied after the cache, so that a changed rule counts at once."""
        rules = self._domains.rules(request.domain_profile)
        include, exclude = Patterns(request.query.sites), Patterns(request.exclude)

        def allowed(result: Result) -> bool:
            if (url := urls.try_parse(result.url)) is None:
                return not include
            return rules.permits(url) and url not in exclude and (not include or url in include)

        results, notes = tuple(filter(allowed, found.results)), list(found.notes)
        if len(results) < request.count and (removed := len(found.results) - len(results)):
            notes.append(f"Domain filters removed {counted(removed, 'result')}.")
        if found.failed_engines:
            notes.append(f"Some engines failed: {found.failed_engines}.")
        return Findings(results, tuple(filter(allowed, found.answers)), tuple(notes))


async def _ask(backend: Backend, query: Query) -> Findings:
    found = await backend.search(query)
    # Engines that cannot filter by time are silently left out of a search that asks for it.
    widened = None if found.results else query.time_range
    if widened:
        found = await backend.search(replace(query, time_range=None))
    if found.failed_engines and not (found.results or found.answers):
        raise Unavailable(
            "The search engines failed, so there are no results. Try again in a few minutes, or "
            "with other words. The engines and their reasons follow.",
            quote=" ".join((f"{found.failed_engines}.", *found.notes)),
        )
    results, notes = filters.merged(found.results), found.notes
    if widened and results:
        results = filters.not_older(results, widened)
        notes += (
            f"Nothing was found with time_range={widened}, so the search was repeated without it "
            "and filtered by date here. Results with no date may be older.",
        )
    return replace(found, results=results, notes=notes)
