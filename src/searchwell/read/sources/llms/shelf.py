"""Downloaded llms-full.txt files, on disk. An empty one records that the site has none."""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

FORMAT = 1
MAX_TOTAL_BYTES = 1_000_000_000
_PRESENT_SECONDS = 86_400
_ABSENT_SECONDS = 7 * 86_400


def _is_fresh(stat: os.stat_result) -> bool:
    return time.time() - stat.st_mtime < (_PRESENT_SECONDS if stat.st_size else _ABSENT_SECONDS)


class Shelf:
    def __init__(self, cache_dir: Path) -> None:
        self._folder = cache_dir / f"llms-full-{FORMAT}"

    def path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()

    def has(self, key: str) -> bool:
        try:
            return _is_fresh(self.path(key).stat())
        except FileNotFoundError:
            return False

    @contextmanager
    def replacing(self, key: str) -> Iterator[IO[bytes]]:
        """Other processes see the old file or the whole new one."""
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._make_room()
        handle, name = tempfile.mkstemp(dir=self._folder)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
            Path(name).replace(self.path(key))
        finally:
            Path(name).unlink(missing_ok=True)

    def _make_room(self) -> None:
        with suppress(OSError):  # another process is at it too
            files = [(path.stat(), path) for path in self._folder.iterdir()]
            total = 0
            for stat, path in sorted(files, key=lambda file: file[0].st_mtime, reverse=True):
                total += stat.st_size
                if total > MAX_TOTAL_BYTES or not _is_fresh(stat):
                    path.unlink()
