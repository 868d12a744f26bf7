"""A store that lasts as long as the process. The least recently used entry goes first."""

import time
from collections import OrderedDict
from collections.abc import Callable

from searchwell.store.base import MAX_RECORDS, Usage


class _Lru:
    def __init__(self, max_entries: int, max_bytes: int) -> None:
        self._max_entries, self._max_bytes = max_entries, max_bytes
        self._items: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._bytes = 0

    def get(self, key: str) -> bytes | None:
        value, expires = self._items.get(key, (None, 0))
        if expires <= time.time():
            self.remove(key)
            return None
        self._items.move_to_end(key)
        return value

    def put(self, key: str, value: bytes, ttl: int) -> None:
        self.remove(key)
        if len(value) > self._max_bytes:
            return
        self._items[key] = value, time.time() + ttl
        self._bytes += len(value)
        while len(self._items) > self._max_entries or self._bytes > self._max_bytes:
            self.remove(next(iter(self._items)))

    def remove(self, key: str) -> None:
        self._bytes -= len(self._items.pop(key, (b"", 0))[0])

    def clear(self, prefix: str) -> int:
        keys = self.live(prefix)
        for key in keys:
            self.remove(key)
        return len(keys)

    def live(self, prefix: str) -> dict[str, int]:
        now = time.time()
        return {
            key: len(value)
            for key, (value, expires) in self._items.items()
            if key.startswith(prefix) and expires > now
        }


class MemoryStore:
    def __init__(self, *, max_entries: int, max_bytes: int) -> None:
        self._cache = _Lru(max_entries, max_bytes)
        self._records = _Lru(MAX_RECORDS, max_bytes)

    def describe(self) -> str:
        return "memory"

    async def get(self, key: str) -> bytes | None:
        value = self._cache.get(key)
        return self._records.get(key) if value is None else value

    async def set(self, key: str, value: bytes, ttl: int) -> None:
        self._cache.put(key, value, ttl)

    async def update(self, key: str, change: Callable[[bytes | None], bytes], ttl: int) -> None:
        self._records.put(key, change(self._records.get(key)), ttl)

    async def clear(self, prefix: str) -> int:
        return self._cache.clear(prefix)

    async def clear_records(self, prefix: str) -> int:
        return self._records.clear(prefix)

    async def usage(self, prefix: str) -> Usage:
        sizes = self._cache.live(prefix)
        return Usage(len(sizes), sum(sizes.values()))

    async def aclose(self) -> None:
        pass
