"""A file that the operator edits while the server runs."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from searchwell.errors import BadSetting

T = TypeVar("T")
log = logging.getLogger(__name__)


class WatchedFile(Generic[T]):
    """Parses again on change. A bad file stops the start; later, the last good one stays."""

    def __init__(self, setting: str, path: Path, parse: Callable[[bytes], T]) -> None:
        self._setting, self._path, self._parse = setting, path, parse
        self._seen = self._stamp()
        self._value = self._load()

    def current(self) -> T:
        # One stat a use is cheaper than a poller, and a change counts at once.
        if (stamp := self._stamp()) != self._seen:
            self._seen = stamp
            try:
                self._value = self._load()
                log.info("file reloaded", extra={"setting": self._setting})
            except BadSetting as error:
                log.warning("keeping the last good file", extra={"error": str(error)})
        return self._value

    def _stamp(self) -> tuple[int, ...]:
        try:
            stat = self._path.stat()
        except OSError:
            return ()
        return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino

    def _load(self) -> T:
        try:
            return self._parse(self._path.read_bytes())
        except OSError as error:
            problem = f"cannot be read: {error.strerror}. Check the path and its permissions."
        except ValueError as error:
            problem = f"is not valid: {error}"
        raise BadSetting(f"{self._setting} ({self._path}) {problem}")
