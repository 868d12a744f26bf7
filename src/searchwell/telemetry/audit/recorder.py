"""Records each call before its reply leaves. No record, no reply.

One thread writes. Records that arrive while it syncs go to disk together, in its next batch.
"""

import asyncio
import logging
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass
from typing import Any

from searchwell.durable import sync
from searchwell.errors import BadSetting, SearchwellError
from searchwell.keys import SigningKey
from searchwell.settings import Settings
from searchwell.telemetry.audit.denials import Denials
from searchwell.telemetry.audit.fields import describe, withheld
from searchwell.telemetry.audit.record import Head
from searchwell.telemetry.audit.replies import Replies
from searchwell.telemetry.audit.trail import LOCK_SECONDS, Trail
from searchwell.telemetry.logs import timestamp
from searchwell.telemetry.observe import Event

log = logging.getLogger(__name__)

BATCH_SECONDS = 30  # between the counts of repeated denials
_EXPIRE_SECONDS = 600
_RETRY_WAIT_SECONDS = 0.02  # a writer frozen with the lock must not stall every later call


@dataclass(slots=True)
class _Entry:
    record: dict[str, Any] | None  # None only asks whether the trail can be written
    reply: bytes | None
    done: asyncio.Future[Head | Exception]


class Recorder:
    def __init__(self, settings: Settings, key: SigningKey) -> None:
        assert settings.audit_log_file
        self._trail = Trail(settings.audit_log_file, key)
        self._head = _opened(self._trail)
        self._replies = _replies(settings)
        self._keep_seconds = settings.audit_replies_max_age.total_seconds()
        self._denials = Denials()
        self._waiting: list[_Entry] = []
        # Calls that ran and are not on file. None starts meanwhile, which bounds this.
        self._owed: list[dict[str, Any]] = []
        self._turned_away = 0
        self._thread = ThreadPoolExecutor(1, "audit")
        self._writer: asyncio.Task[None] | None = None
        self._head_sync: asyncio.TimerHandle | None = None
        self._chores = [*map(asyncio.create_task, (self._count_denials(), self._expire_replies()))]
        log.info("audit trail opened", extra={"audit_head": str(self._head)})

    async def admit(self) -> None:
        if not (self._owed or self._turned_away):
            return
        if isinstance(failure := await self._submit(None), Exception):
            self._turned_away += 1
            raise _unwritable(failure, "this call was not made") from failure

    async def record(self, event: Event) -> None:
        record = describe(event)
        reply = event.reply if self._replies else None
        if reply is not None:
            record["reply_kept"] = True
        done = self._submit(record, reply)
        if record["outcome"] == "cancelled":  # no reply is waiting for it
            return
        if isinstance(head := await done, Exception):
            raise _unwritable(head, "the reply is withheld") from head
        event.fields["audit_head"] = str(head)

    async def denied(self, event: Event) -> None:
        fields = event.fields
        kind = fields["status"], fields["rule"], event.call.identity
        if record := self._denials.count(kind, fields["remote"]):
            await self._submit(record)

    async def aclose(self) -> None:
        for chore in self._chores:
            chore.cancel()
        for record in self._denials.batches():
            self._submit(record)
        await self._submit(None)
        if self._head_sync:
            self._head_sync.cancel()
            self._sync_head()
        self._thread.shutdown()
        if lost := len(self._owed) + self._turned_away:
            log.error("audit records lost", extra={"calls": lost})
        log.info("audit trail closed", extra={"audit_head": str(self._head)})

    def _submit(
        self, record: dict[str, Any] | None, reply: bytes | None = None
    ) -> asyncio.Future[Head | Exception]:
        done = asyncio.get_running_loop().create_future()
        self._waiting.append(_Entry(record, reply, done))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting(), context=Context())
        return done

    async def _write_waiting(self) -> None:
        while self._waiting:
            entries, self._waiting = self._waiting, []
            try:
                outcomes: Sequence[Head | Exception] = await self._write(entries)
            except Exception as error:  # whatever it is, the callers must hear
                outcomes = [error] * len(entries)
                self._owed += (
                    withheld(entry.record) if "request_id" in entry.record else entry.record
                    for entry in entries
                    if entry.record
                )
            for entry, outcome in zip(entries, outcomes, strict=True):
                if not entry.done.cancelled():
                    entry.done.set_result(outcome)

    async def _write(self, entries: list[_Entry]) -> list[Head]:
        """Each entry's head. What is owed from a failure goes first."""
        overdue, turned_away = list(self._owed), self._turned_away
        if turned_away:
            overdue.append({"time": timestamp(), "outcome": "turned_away", "calls": turned_away})
        records = overdue + [entry.record for entry in entries if entry.record]
        replies = [(e.record, e.reply) for e in entries if e.record and e.reply is not None]

        def keep_replies() -> None:
            # After their records, under the same lock, so that an erasure finds every one.
            if self._replies:
                self._replies.keep(replies)

        def append() -> list[Head]:
            wait = _RETRY_WAIT_SECONDS if overdue else LOCK_SECONDS
            return self._trail.append(records, wait=wait, then=keep_replies)

        if not records:
            return [self._head] * len(entries)
        loop = asyncio.get_running_loop()
        heads = await loop.run_in_executor(self._thread, append)
        self._head_sync = self._head_sync or loop.call_later(1, self._sync_head)
        self._head, self._owed = heads[-1], []
        self._turned_away -= turned_away
        theirs = iter(heads[len(overdue) :])
        return [next(theirs) if entry.record else self._head for entry in entries]

    def _sync_head(self) -> None:
        """No reply waits for this: the kept head is needed only once the file is rotated."""
        self._head_sync = None
        self._thread.submit(sync, self._trail.head_path)

    async def _count_denials(self) -> None:
        while True:
            await asyncio.sleep(BATCH_SECONDS)
            # While the trail cannot be written, they go on being counted.
            if not isinstance(await self._submit(None), Exception):
                for record in self._denials.batches():
                    self._submit(record)

    async def _expire_replies(self) -> None:
        while self._replies:
            try:
                await asyncio.to_thread(self._replies.expire, self._keep_seconds)
            except OSError as error:
                log.warning("old replies not removed", extra={"error": str(error)})
            await asyncio.sleep(min(_EXPIRE_SECONDS, max(self._keep_seconds / 10, 1)))


async def check_audit(settings: Settings, key: SigningKey) -> str:
    path = settings.audit_log_file
    assert path
    _replies(settings)
    return f"{path} is writable, and its chain is at record {_opened(Trail(path, key)).seq}"


def _opened(trail: Trail) -> Head:
    try:
        trail.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return trail.head()
    except OSError as error:
        raise BadSetting(
            f"AUDIT_LOG_FILE ({trail.path}) cannot be written: {error.strerror or error}. "
            "It must be a regular file, in a folder that Searchwell can write to."
        ) from error


def _replies(settings: Settings) -> Replies | None:
    if not (folder := settings.audit_replies_dir):
        return None
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BadSetting(
            f"AUDIT_REPLIES_DIR ({folder}) cannot be written: {error.strerror}. "
            "Name a folder that Searchwell can write to."
        ) from error
    return Replies(folder)


def _unwritable(error: Exception, consequence: str) -> SearchwellError:
    cause = getattr(error, "strerror", None) or error
    return SearchwellError(
        f"The audit trail cannot be written ({cause}), so {consequence}. Ask the operator to check "
        "AUDIT_LOG_FILE, AUDIT_REPLIES_DIR and their disks; calls resume once they are writable."
    )
