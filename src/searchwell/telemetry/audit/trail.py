"""Appends to the chain. Its state is all on disk, so writers can come, go and take turns."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from filelock import lock_descriptor, unlock_descriptor

from searchwell.keys import SigningKey
from searchwell.telemetry.audit.record import MAX_LINE_CHARS, Head, Record, is_torn, seal

log = logging.getLogger(__name__)

_LOCK_SECONDS = 2


class Trail:
    """Any failure is an OSError. The file is opened for each record, so it can be rotated."""

    def __init__(self, path: Path, key: SigningKey) -> None:
        self.path, self._key = path, key
        real = path.resolve()
        # It is the lock too. Hidden, so that no pattern for the rotated files matches it.
        self._head_path = real.parent / f".{real.name}.head"

    def head(self) -> Head:
        with self._turn(_LOCK_SECONDS) as (_, _, head):
            return head

    def append(self, fields: Mapping[str, Any], *, wait: float = _LOCK_SECONDS) -> Head:
        with self._turn(wait) as (file, head_file, follows):
            size = file.seek(0, os.SEEK_END)
            line, head = seal(fields, follows, self._key, first=not size)
            try:
                _write(file, line)
                head_file.seek(0)
                _write(head_file, f"{head}\n".encode())
            except OSError:
                file.truncate(size)
                raise
            return head

    @contextmanager
    def _turn(self, wait: float) -> Iterator[tuple[FileIO, FileIO, Head]]:
        with (
            FileIO(self._head_path, "r+", opener=_private) as head_file,
            _locked(head_file, wait),
            FileIO(self.path, "a+", opener=_private) as file,
        ):
            # The kept head is the later after a rotation; the file's, after a badly timed kill.
            kept = Head.parse(head_file.read(100).decode("latin-1").partition("\n")[0]) or Head()
            yield file, head_file, max(kept, _last_head(file), key=lambda head: head.seq)


@contextmanager
def _locked(file: FileIO, wait: float) -> Iterator[None]:
    give_up = time.monotonic() + wait
    while not lock_descriptor(file.fileno(), blocking=False):
        if time.monotonic() > give_up:
            raise OSError("another process keeps it locked")
        time.sleep(0.001)
    try:
        yield
    finally:
        unlock_descriptor(file.fileno())


def _private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def _write(file: FileIO, data: bytes) -> None:
    while data:  # a disk that fills takes a part, and refuses only the next
        data = data[file.write(data) :]


def _last_head(file: FileIO) -> Head:
    line = _last_line(file)
    if is_torn(line):
        # Its reply never left, so no answered call is lost.
        file.truncate(file.seek(-len(line), os.SEEK_END))
        log.warning("torn audit record removed", extra={"bytes": len(line)})
        line = _last_line(file)
    if not line.strip():  # `echo > FILE` leaves a line end
        file.truncate(file.seek(-len(line), os.SEEK_END))
        return Head()
    if not (record := Record.parse(line)):
        raise OSError("its last line is not an audit record of this version; move the file aside")
    if not line.endswith("\n"):
        _write(file, b"\n")
    return record.head


def _last_line(file: FileIO) -> str:
    size = file.seek(0, os.SEEK_END)
    for reach in (4096, MAX_LINE_CHARS):
        file.seek(max(0, size - reach))
        tail = file.read(reach)
        if start := tail.rstrip().rfind(b"\n") + 1:
            break
    return tail[start:].decode("latin-1")
