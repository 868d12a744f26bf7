"""Builds everything from Settings, on one exit stack."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from searchwell.extract.extractor import Extractor
from searchwell.keys import SigningKey, signing_key
from searchwell.local.library import Library
from searchwell.net.dialer import Resolver, system_resolver
from searchwell.net.egress import Egress
from searchwell.policy.domains import Domains
from searchwell.rank.ranker import Ranker
from searchwell.read.build import build_reader
from searchwell.read.opener import Opener
from searchwell.research.researcher import Researcher
from searchwell.search.backends import Backends
from searchwell.search.searcher import Searcher
from searchwell.services.ollama import Ollama
from searchwell.settings import Settings
from searchwell.store import build_store
from searchwell.store.base import Store
from searchwell.telemetry.build import build_telemetry
from searchwell.telemetry.observe import Telemetry
from searchwell.tools.core import Core
from searchwell.tools.guard import Guard
from searchwell.tools.tool import Tool
from searchwell.tools.toolbox import Toolbox

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class App:
    settings: Settings
    core: Core
    extractor: Extractor
    library: Library | None
    store: Store
    telemetry: Telemetry
    key: SigningKey

    def toolbox(self, tools: Sequence[Tool[Any]], *, fenced: bool) -> Toolbox:
        return Toolbox(
            tools,
            telemetry=self.telemetry,
            key=self.key if fenced and self.settings.fence_enabled else None,
            guard=Guard(self.settings.secret_guard, self.telemetry.redactor),
            seconds=self.settings.tool_timeout_seconds,
        )

    def facts(self) -> dict[str, str]:
        """The banner's rows that no single setting holds."""
        return {
            "search": self.core.searcher.backends.describe(),
            "ranking": self.core.ranker.describe(),
            "store": self.store.describe(),
            "user-agent": self.settings.agent,
            "fence key": self.key.fingerprint,
        }


@asynccontextmanager
async def open_app(
    settings: Settings, *, serving: bool = True, resolver: Resolver = system_resolver
) -> AsyncIterator[App]:
    """A one-shot command is not `serving`, so it starts no background work."""
    _warn_of_wider_reach(settings)
    async with AsyncExitStack() as stack:
        key = signing_key(settings)
        telemetry = await build_telemetry(settings, stack, key=key, serving=serving)
        domains = Domains(settings.domains_file)
        store = build_store(settings)
        egress = Egress(settings, resolver)
        extractor = Extractor(settings)
        ranker = Ranker(settings, serving=serving)
        for resource in (store, egress, extractor, ranker):
            stack.push_async_callback(resource.aclose)
        ollama = Ollama(settings, settings.ollama_url) if settings.ollama_url else None
        if ollama:
            stack.push_async_callback(ollama.service.aclose)
        library = open_library(settings, stack, extractor)
        if library and serving:
            library.start()
        searcher = Searcher(
            settings,
            backends=Backends(settings, stack, library),
            domains=domains,
            store=store,
            ranker=ranker,
            ollama=ollama,
        )
        web = build_reader(
            settings, stack, egress=egress, extractor=extractor, domains=domains, store=store
        )
        reader = Opener(web, library)
        researcher = Researcher(searcher, reader, ranker, ollama)
        summary_seconds = settings.summary_timeout_seconds if ollama else None
        core = Core(searcher, reader, ranker, researcher, summary_seconds)
        yield App(settings, core, extractor, library, store, telemetry, key)


def open_library(settings: Settings, stack: AsyncExitStack, extractor: Extractor) -> Library | None:
    if not settings.local_sources:
        return None
    index_dir = settings.cache_dir / "index"
    library = Library(settings.local_sources, index_dir=index_dir, extractor=extractor)
    stack.push_async_callback(library.aclose)
    return library


def _warn_of_wider_reach(settings: Settings) -> None:
    hosts, cidrs = settings.fetch_allowed_hosts, settings.fetch_allowed_cidrs
    if hosts or cidrs:
        log.warning(
            "pages may be read from non-public addresses",
            extra={"FETCH_ALLOWED_HOSTS": hosts, "FETCH_ALLOWED_CIDRS": [*map(str, cidrs)]},
        )
    if settings.fetch_proxy:
        log.warning(
            "pages go through FETCH_PROXY: URLs and the addresses that resolve here are checked, "
            "and the rest is the proxy's job"
        )
