from typing import Annotated

from searchwell.settings.fields import Group, setting, url_of


class Storing(Group):
    """Cache"""

    cache_ttl_seconds: int = setting(
        3600,
        "Lifetime of search results; in the `relay` profile, of pages. 0 turns that cache off.",
        label="cache ttl",
        ge=0,
    )
    fetch_cache_ttl_seconds: int = setting(
        86400, "Lifetime of pages, outside the `relay` profile.", ge=0
    )
    cache_max_entries: int = setting(
        10_000, "Entries kept in SQLite or memory.", label="cache entries", gt=0
    )
    cache_max_bytes: int = setting(256_000_000, "Bytes kept in SQLite or memory.", gt=0)
    valkey_url: Annotated[str, url_of("redis", "rediss", "valkey", "valkeys")] | None = setting(
        None, "A Valkey or Redis that replicas share for the cache, domain records and limits."
    )
