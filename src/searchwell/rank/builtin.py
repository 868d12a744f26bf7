"""The built-in reranker: prepared in the background, loaded on first need, run in threads."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import TYPE_CHECKING

from searchwell.errors import Unavailable
from searchwell.rank.files import graph_in, prepared_folder
from searchwell.rank.language import is_english
from searchwell.settings import Settings

if TYPE_CHECKING:
    from searchwell.rank.encoder import CrossEncoder

log = logging.getLogger(__name__)

MAX_THREADS = 4
PREPARE_SECONDS = 3600
RETRY_SECONDS = 300  # between attempts to prepare


class BuiltinReranker:
    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self.name = settings.rerank_model
        self.missed = False  # it was wanted, and was not there
        self._folder = prepared_folder(self.name, settings.cache_dir)
        self._serving = serving
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), "rerank")
        self._loading = asyncio.Lock()
        self._encoder: CrossEncoder | None = None
        self._preparing: asyncio.Task[None] | None = None
        self._retry_at = 0.0

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._preparing:
            self._preparing.cancel()
            await asyncio.wait([self._preparing])

    @property
    def prepared(self) -> bool:
        return graph_in(self._folder) is not None

    async def scores(self, query: str, texts: Sequence[str], *, quick: bool) -> list[float] | None:
        """Logits, or None while the model is not prepared, or does not know the language."""
        encoder = self._encoder or await self._load()
        if not encoder or (encoder.english_only and not is_english(query, texts)):
            return None
        abandoned = threading.Event()

        def score(job: Sequence[str]) -> list[float]:
            wanted = (text for text in job if not abandoned.is_set())
            return [encoder.score(query, text, quick=quick) for text in wanted]

        # Short jobs spread a page's passages over the cores.
        size, run = 20 if quick else 8, asyncio.get_running_loop().run_in_executor
        jobs = (run(self._threads, score, texts[n : n + size]) for n in range(0, len(texts), size))
        try:
            return [logit for logits in await asyncio.gather(*jobs) for logit in logits]
        finally:
            abandoned.set()

    async def _load(self) -> "CrossEncoder | None":
        if not self.prepared:
            self._miss()
            return None
        async with self._loading:
            try:
                self._encoder = self._encoder or await asyncio.to_thread(_open, self._folder)
            except Unavailable:
                self._miss()
                raise
        return self._encoder

    def _miss(self) -> None:
        self.missed = True
        if self._serving and not self._preparing and time.monotonic() >= self._retry_at:
            # In a context of its own, since it outlives the call.
            self._preparing = asyncio.create_task(self._prepare(), context=Context())

    async def _prepare(self) -> None:
        log.info("preparing the rerank model", extra={"model": self.name})
        try:
            await _prepare_apart(self.name, str(self._folder))
            log.info("rerank model prepared", extra={"folder": str(self._folder)})
        except (Unavailable, OSError) as error:
            log.warning("rerank model not prepared", extra={"error": str(error) or "timed out"})
        finally:
            self._preparing, self._retry_at = None, time.monotonic() + RETRY_SECONDS


def _open(folder: Path) -> "CrossEncoder":
    from searchwell.rank.encoder import CrossEncoder

    return CrossEncoder(folder)


async def _prepare_apart(model: str, folder: str) -> None:
    """In another process, which takes its memory with it, and can be killed."""
    command = (sys.executable, "-P", "-m", "searchwell.rank.prepare", model, folder)
    quiet = os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=DEVNULL, stderr=PIPE, env=quiet
    )
    assert process.stdin and process.stderr
    try:
        async with asyncio.timeout(PREPARE_SECONDS):
            said = (await process.stderr.read()).decode(errors="replace").strip()
            if code := await process.wait():
                raise Unavailable(said.rpartition("\n")[2] or f"It ended with code {code}.")
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        process.stdin.close()
        await process.wait()
