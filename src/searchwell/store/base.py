"""What every store offers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

MAX_RECORDS = 100_000


class Usage(NamedTuple):
    entries: int
    bytes: int


class Store(Protocol):
    """Bytes by key, each with a lifetime in seconds. Any failure is a StoreError."""

    def describe(self) -> str: ...

    async def get(self, key: str) -> bytes | None: ...

    async def set(self, key: str, value: bytes, ttl: int) -> None:
        """Write a cache entry, which may be evicted early."""

    async def update(self, key: str, change: Callable[[bytes | None], bytes], ttl: int) -> None:
        """Rewrite a record atomically. Cache entries never push a record out."""

    async def clear(self, prefix: str) -> int: ...

    async def clear_records(self, prefix: str) -> int:
        """Also erases what deleted entries have left behind, where the store can."""

    async def usage(self, prefix: str) -> Usage: ...

    async def aclose(self) -> None: ...
