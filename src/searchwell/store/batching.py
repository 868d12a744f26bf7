"""Gathers a burst of cache writes into one transaction. A lone write goes through at once."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from searchwell.errors import StoreError
from searchwell.store.base import Usage
from searchwell.store.sqlite import SqliteStore

log = logging.getLogger(__name__)

_SECONDS = 0.05
_MAX_WAITING_BYTES = 1_000_000


class BatchingStore:
    def __init__(self, store: SqliteStore) -> None:
        self._store = store
        self._waiting: dict[str, tuple[bytes, int]] = {}
        self._waiting_bytes = 0
        self._writing = asyncio.Lock()
        self._burst: asyncio.Task[None] | None = None

    def describe(self) -> str:
        return self._store.describe()

    async def get(self, key: str) -> bytes | None:
        entry = self._waiting.get(key)
        return entry[0] if entry else await self._store.get(key)

    async def set(self, key: str, value: bytes, ttl: int) -> None:
        self._waiting[key] = value, ttl
        self._waiting_bytes += len(value)
        if self._burst is None or self._waiting_bytes > _MAX_WAITING_BYTES:
            await self._write()
            self._burst = self._burst or asyncio.create_task(self._write_while_busy())

    async def update(self, key: str, change: Callable[[bytes | None], bytes], ttl: int) -> None:
        await self._store.update(key, change, ttl)

    async def clear(self, prefix: str) -> int:
        await self._write()
        return await self._store.clear(prefix)

    async def clear_records(self, prefix: str) -> int:
        return await self._store.clear_records(prefix)

    async def usage(self, prefix: str) -> Usage:
        await self._write()
        return await self._store.usage(prefix)

    async def aclose(self) -> None:
        with suppress(StoreError):
            await self._write()
        if self._burst:
            self._burst.cancel()
        await self._store.aclose()

    async def _write_while_busy(self) -> None:
        try:
            await asyncio.sleep(_SECONDS)
            while self._waiting:
                await self._write()
                await asyncio.sleep(_SECONDS)
        except StoreError as error:
            self._waiting.clear()  # nothing would write them, or see them expire
            log.warning("cache unavailable", extra={"error": error.in_full()})
        self._burst = None

    async def _write(self) -> None:
        """A batch holds other callers' entries too, so it goes on if this one leaves."""
        await asyncio.shield(self._write_waiting())

    async def _write_waiting(self) -> None:
        async with self._writing:
            batch, self._waiting_bytes = dict(self._waiting), 0
            try:
                if batch:
                    await self._store.set_all(batch)
            finally:  # until now, `get` needed them
                self._waiting = {k: v for k, v in self._waiting.items() if batch.get(k) is not v}
