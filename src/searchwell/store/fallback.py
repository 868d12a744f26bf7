"""Valkey while it answers, else a local store."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from searchwell.errors import StoreError
from searchwell.store.base import Store, Usage
from searchwell.store.valkey import ValkeyStore

T = TypeVar("T")


class FallbackStore:
    def __init__(self, shared: ValkeyStore, local: Store) -> None:
        self._shared, self._local = shared, local

    def describe(self) -> str:
        return f"{self._shared.describe()}; else {self._local.describe()}"

    async def get(self, key: str) -> bytes | None:
        return await self._either(lambda store: store.get(key))

    async def set(self, key: str, value: bytes, ttl: int) -> None:
        await self._either(lambda store: store.set(key, value, ttl))

    async def update(self, key: str, change: Callable[[bytes | None], bytes], ttl: int) -> None:
        await self._either(lambda store: store.update(key, change, ttl))

    async def clear(self, prefix: str) -> int:
        return sum(await self._both(lambda store: store.clear(prefix)))

    async def clear_records(self, prefix: str) -> int:
        return sum(await self._both(lambda store: store.clear_records(prefix)))

    async def usage(self, prefix: str) -> Usage:
        parts = await self._both(lambda store: store.usage(prefix))
        return Usage(sum(part.entries for part in parts), sum(part.bytes for part in parts))

    async def aclose(self) -> None:
        await self._shared.aclose()
        await self._local.aclose()

    async def _either(self, work: Callable[[Store], Awaitable[T]]) -> T:
        try:
            return await work(self._shared)
        except StoreError:
            return await work(self._local)

    async def _both(self, work: Callable[[Store], Awaitable[T]]) -> list[T]:
        local = await work(self._local)
        try:
            return [local, await work(self._shared)]
        except StoreError:
            if self._shared.expected:  # it may hold entries, so the answer would be untrue
                raise
            return [local]
