import asyncio
import time

import pytest

from searchwell.store.memory import MemoryStore
from searchwell.store.sqlite import SqliteStore


@pytest.fixture(params=["memory", "sqlite"])
async def store(request, tmp_path):
    bounds = {"max_entries": 3, "max_bytes": 100}
    sqlite = request.param == "sqlite"
    opened = SqliteStore(tmp_path / "store", **bounds) if sqlite else MemoryStore(**bounds)
    yield opened
    await opened.aclose()


async def test_entries_expire(store, monkeypatch):
    await store.set("a", b"1", 10)
    assert await store.get("a") == b"1"
    later = time.time() + 11
    monkeypatch.setattr(time, "time", lambda: later)
    assert await store.get("a") is None


async def test_old_entries_make_room_but_records_stay(store):
    await store.update("k:record", lambda _: b"kept", 60)
    for n in range(5):
        await store.set(f"k:{n}", b"x", 60)
    assert await store.usage("k:") == (3, 3)
    assert await store.get("k:1") is None
    await store.set("k:big", b"x" * 100, 60)
    await store.set("k:too big", b"x" * 101, 60)
    assert await store.usage("k:") == (1, 100)
    assert await store.clear("k:") == 1
    assert await store.get("k:record") == b"kept"
    assert (await store.clear_records("j:"), await store.clear_records("k:")) == (0, 1)
    assert await store.get("k:record") is None


async def test_no_update_is_lost(store):
    await asyncio.gather(
        *(store.update("n", lambda old: (old or b"") + b"x", 60) for _ in range(50))
    )
    assert await store.get("n") == b"x" * 50
