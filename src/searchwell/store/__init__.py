"""Where cache entries and records are kept."""

from searchwell.settings import Settings
from searchwell.store.base import Store
from searchwell.store.memory import MemoryStore
from searchwell.store.sqlite import SqliteStore


def build_store(settings: Settings) -> Store:
    bounds = {"max_entries": settings.cache_max_entries, "max_bytes": settings.cache_max_bytes}
    if settings.profile.local_store == "memory":
        return MemoryStore(**bounds)
    return SqliteStore(settings.cache_dir / "store.sqlite3", **bounds)
