"""Takes one person out of a trail, while others may be writing to it.

Each file is copied with marks in place of that person's fields, and the copy is renamed over it.
So whatever is killed, the file is either as it was or wholly done, and a second run finishes.
"""

import gzip
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from searchwell.durable import private, sync
from searchwell.errors import SearchwellError
from searchwell.keys import SigningKey
from searchwell.telemetry.audit.files import Complain, damaged, entry_of, opened
from searchwell.telemetry.audit.record import MAX_LINE_CHARS, compact, is_torn
from searchwell.telemetry.audit.replies import Replies
from searchwell.telemetry.audit.trail import Trail
from searchwell.telemetry.logs import timestamp

# One name for a whole folder, so that the next erasure removes what a killed one left.
_DRAFT = ".searchwell-erasing"
_LAST_STRETCH_BYTES = 262_144  # what is copied while the writers wait
_LOCK_SECONDS = 30


@dataclass
class Erased:
    records: int = 0
    replies: int = 0
    format_1: int = 0  # records that name the person, and cannot be erased


class Eraser:
    def __init__(
        self, identity: str, key: SigningKey, replies: Replies | None, complain: Complain
    ) -> None:
        self._identity, self._key, self._replies = identity, key, replies
        self._complain, self._time = complain, timestamp()
        self._erased = Erased()
        self._changes = 0
        self._days: set[Path] = set()

    def erase(self, paths: Sequence[Path]) -> Erased:
        files = list(dict.fromkeys(path.resolve() for path in paths))
        live = [trail for path in files if (trail := Trail(path, self._key)).head_path.exists()]
        for path in files:
            if all(trail.path != path for trail in live):
                self._erase_rotated(path)
        for trail in live:
            self._erase_live(trail)
        for trail in live if self._erased.records else ():
            record = {"time": timestamp(), "outcome": "erasure", "calls": self._erased.records}
            trail.append([record], wait=_LOCK_SECONDS)
        return self._erased

    def _erase_rotated(self, path: Path) -> None:
        with self._drafting(path) as draft:
            before = path.stat()
            with ExitStack() as stack:
                out: Any = stack.enter_context(open(draft, "wb", opener=private))
                if path.suffix == ".gz":
                    out = stack.enter_context(gzip.GzipFile("", "wb", 6, out))
                source = stack.enter_context(opened(str(path)))
                lines = iter(lambda: source.readline(MAX_LINE_CHARS), "")
                out.writelines(line.encode() for line in self._cleaned(path, enumerate(lines, 1)))
            os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))  # rotation goes by age
            self._settle(draft, before)
            now = path.stat()
            if not os.path.samestat(before, now) or now.st_size != before.st_size:
                raise _moved(path)
            self._replace(path, draft)

    def _erase_live(self, trail: Trail) -> None:
        """Writers wait only while the last stretch is copied."""
        path, numbers = trail.path, iter(range(1, sys.maxsize))
        with self._drafting(path) as draft, ExitStack() as stack:
            with trail.turn(_LOCK_SECONDS) as turn:
                before, opening = os.fstat(turn.file.fileno()), _opening(path)
            copied = 0

            def whole_bytes(turn_file: Any) -> int:
                now = os.fstat(turn_file.fileno())
                if not (os.path.samestat(before, now) and _opening(path).startswith(opening)):
                    raise _moved(path)
                return now.st_size

            def copy_to(end: int) -> int:
                with path.open("rb") as source, open(draft, "ab", opener=private) as out:
                    source.seek(copied)
                    raw = iter(
                        lambda: source.readline(min(MAX_LINE_CHARS, end - source.tell())), b""
                    )
                    lines = ((next(numbers), line.decode("latin-1")) for line in raw)
                    out.writelines(line.encode("latin-1") for line in self._cleaned(path, lines))
                self._settle(draft, before)
                return end

            while True:
                turn = stack.enter_context(trail.turn(_LOCK_SECONDS))
                if (end := whole_bytes(turn.file)) - copied <= _LAST_STRETCH_BYTES:
                    break
                stack.close()
                copied = copy_to(end)
            copy_to(end)
            turn.file.close()  # Windows replaces no file that is open
            if not os.path.samestat(before, path.stat()):  # rotation takes no lock
                raise _moved(path)
            self._replace(path, draft)

    def _cleaned(self, path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[str]:
        for number, line in lines:
            if entry := entry_of(line):
                record, fields = entry
                if fields.get("identity") == self._identity and record.version == 1:
                    self._erased.format_1 += 1
                elif fields.get("identity") == self._identity:
                    self._remove_reply(fields)  # first, since only its record says where it is
                    self._erased.records += 1
                    self._changes += 1
                    line = record.erased(self._key, self._time).line
            elif is_torn(line) and f'"identity":{compact(self._identity)[:-1]}' in line:
                self._changes += 1
                continue
            elif not (line.isspace() or is_torn(line)):
                # A mark on an edited record would hide the edit.
                self._complain(damaged(f"{path}, line {number}"))
            yield line

    def _remove_reply(self, fields: dict[str, Any]) -> None:
        if not fields.get("reply_kept"):
            return
        if not (self._replies and self._replies.folder.is_dir()):
            raise SearchwellError(
                "This person's replies were kept. Set AUDIT_REPLIES_DIR as the server has it, "
                "and run this again."
            )
        with suppress(FileNotFoundError):
            (path := self._replies.path(fields)).unlink()
            self._days.add(path.parent)
            self._erased.replies += 1

    @contextmanager
    def _drafting(self, path: Path) -> Iterator[Path]:
        draft, self._changes = path.with_name(_DRAFT), 0
        with FileLock(draft.with_suffix(".lock")):
            draft.unlink(missing_ok=True)
            try:
                yield draft
            finally:
                draft.unlink(missing_ok=True)

    def _settle(self, draft: Path, original: os.stat_result) -> None:
        if sys.platform != "win32" and draft.stat().st_uid != original.st_uid:
            os.chown(draft, original.st_uid, original.st_gid)  # or root would lock the server out
        if self._changes:
            sync(draft)
        while self._days:
            with suppress(FileNotFoundError):
                sync(self._days.pop())

    def _replace(self, path: Path, draft: Path) -> None:
        if self._changes:
            shutil.copymode(path, draft)
            draft.replace(path)
            sync(path.parent)


def _opening(path: Path) -> bytes:
    """Enough of a file to tell that it was emptied and has filled again."""
    with path.open("rb") as file:
        return file.read(100)


def _moved(path: Path) -> SearchwellError:
    return SearchwellError(
        f"{path} was rotated or changed meanwhile, and is not erased. Run this again."
    )
