"""The one way that ranking gets CPU time."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

MAX_THREADS = 4


class Threads:
    """Not the loop's own threads, where a long document would hold up name look-ups."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(min(max(os.cpu_count() or 1, 2), MAX_THREADS), "rank")

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
