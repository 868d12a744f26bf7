"""Puts the configured sources in order."""

from contextlib import AsyncExitStack

from searchwell.domains import Domains
from searchwell.extract.extractor import Extractor
from searchwell.net.egress import Egress
from searchwell.read.reader import Reader
from searchwell.read.sources.direct import Direct
from searchwell.settings import Settings
from searchwell.store.base import Store


def build_reader(
    settings: Settings,
    stack: AsyncExitStack,
    *,
    egress: Egress,
    extractor: Extractor,
    domains: Domains,
    store: Store,
) -> Reader:
    return Reader(
        [Direct(egress, extractor)],
        extractor=extractor,
        domains=domains,
        policy=egress.policy,
        store=store,
        ttl=settings.page_ttl,
    )
