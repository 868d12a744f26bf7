"""Puts the configured sources in order. One that is off by default is imported on demand."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from typing import TypeVar

from pydantic import SecretStr

from searchwell.extract.extractor import Extractor
from searchwell.net.egress import Egress
from searchwell.net.service import REST_SECONDS, Service, bearer
from searchwell.policy.domains import Domains
from searchwell.read.reader import Reader
from searchwell.read.records import Records
from searchwell.read.robots import Robots
from searchwell.read.routing import Router
from searchwell.read.source import Source
from searchwell.read.sources.browser import browser_source
from searchwell.read.sources.direct import Direct
from searchwell.read.sources.github.api import Api
from searchwell.read.sources.github.source import GitHub
from searchwell.read.sources.llms.shelf import Shelf
from searchwell.read.sources.llms.source import LlmsFull
from searchwell.read.sources.scraper import Scraper
from searchwell.services.kiwix import Library
from searchwell.settings import Settings
from searchwell.store.base import Store

Probe = Callable[[], Awaitable[str]]
Closable = TypeVar("Closable", bound=Service | Library | Api | LlmsFull)

_TIER_SECONDS = 15


def build_reader(
    settings: Settings,
    stack: AsyncExitStack,
    *,
    egress: Egress,
    extractor: Extractor,
    domains: Domains,
    store: Store,
) -> Reader:
    records = Records(store if settings.adaptive_routing else None)
    stack.push_async_callback(records.aclose)
    robots = None
    if settings.respect_robots:
        robots = Robots(egress, store, records, settings.profile.server_name)
    fast_paths = list(_fast_paths(settings, stack, egress, extractor, records))
    tiers = {tier.name: tier for tier in _tiers(settings, stack, egress, extractor, robots)}
    ordered = [tiers[name] for name in settings.fetch_tier_order if name in tiers]
    return Reader(
        Router(fast_paths, ordered, robots=robots, records=records),
        extractor=extractor,
        domains=domains,
        policy=egress.policy,
        store=store,
        ttl=settings.page_ttl,
    )


def service_probes(settings: Settings, stack: AsyncExitStack) -> dict[str, Probe]:
    """One real call to each configured service: a short status, or an error with the fix."""
    egress = Egress(settings)  # never opened: a probe fetches no page
    probes: dict[str, Probe] = {
        scraper.service.name: scraper.probe for scraper in _scrapers(settings, stack, egress)
    }
    if settings.kiwix_url:
        probes["Kiwix"] = _closing(stack, Library(settings.kiwix_url)).probe
    if settings.github_token and "github" in settings.fast_paths:
        probes["GitHub"] = _closing(stack, Api(settings)).probe
    return probes


def _fast_paths(
    settings: Settings,
    stack: AsyncExitStack,
    egress: Egress,
    extractor: Extractor,
    records: Records,
) -> Iterator[Source]:
    if "github" in settings.fast_paths:
        yield GitHub(_closing(stack, Api(settings)), extractor)
    if "llms" in settings.fast_paths:
        yield _closing(stack, LlmsFull(egress, extractor, Shelf(settings.cache_dir), records))
    if settings.kiwix_url:
        from searchwell.read.sources.kiwix import Kiwix

        library = _closing(stack, Library(settings.kiwix_url))
        yield Kiwix(library, extractor, mirrors="kiwix" in settings.fast_paths)


def _tiers(
    settings: Settings,
    stack: AsyncExitStack,
    egress: Egress,
    extractor: Extractor,
    robots: Robots | None,
) -> Iterator[Source]:
    yield from _scrapers(settings, stack, egress)
    yield Direct(egress, extractor, robots)
    if browser := browser_source(settings, stack, egress, robots):
        yield browser
    if settings.wayback_enabled:
        from searchwell.read.sources.wayback import Wayback

        archive = Service(
            "The Wayback Machine",
            settings.wayback_url,
            setting="WAYBACK_URL",
            timeout=_TIER_SECONDS,
            headers={"User-Agent": settings.agent},
            rest=REST_SECONDS,
            proxy=settings.fetch_proxy,
        )
        yield Wayback(_closing(stack, archive), egress, extractor)


def _scrapers(settings: Settings, stack: AsyncExitStack, egress: Egress) -> Iterator[Scraper]:
    if url := settings.firecrawl_url:
        from searchwell.read.sources.firecrawl import Firecrawl

        yield Firecrawl(_service("Firecrawl", url, settings.firecrawl_api_key, stack), egress)
    if url := settings.crawl4ai_url:
        from searchwell.read.sources.crawl4ai import Crawl4ai

        yield Crawl4ai(_service("Crawl4AI", url, settings.crawl4ai_api_token, stack), egress)


def _service(name: str, url: str, key: SecretStr | None, stack: AsyncExitStack) -> Service:
    service = Service(
        name,
        url,
        setting=f"{name.upper()}_URL",
        timeout=_TIER_SECONDS,
        headers=bearer(key),
        rest=REST_SECONDS,
    )
    return _closing(stack, service)


def _closing(stack: AsyncExitStack, resource: Closable) -> Closable:
    stack.push_async_callback(resource.aclose)
    return resource
