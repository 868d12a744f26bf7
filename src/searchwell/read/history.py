"""What shows which sites were read, beside the caches of pages and searches."""

import asyncio

from searchwell.read import records, robots
from searchwell.read.sources.llms.shelf import Shelf
from searchwell.settings import Settings
from searchwell.store.base import Store


async def forget(settings: Settings, store: Store) -> int:
    """Returns the number of domain records."""
    await robots.kept_files(store).clear()
    await asyncio.to_thread(Shelf(settings.cache_dir, settings.page_ttl).clear)
    for damaged in settings.cache_dir.glob("store.damaged*"):
        await asyncio.to_thread(damaged.unlink, missing_ok=True)
    return await store.clear_records(records.PREFIX)
