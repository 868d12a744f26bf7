"""Records each tool call before its reply leaves. No record, no reply."""

import logging
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from searchwell.errors import BadSetting, SearchwellError
from searchwell.keys import SigningKey
from searchwell.telemetry.audit.record import Head
from searchwell.telemetry.audit.trail import Trail
from searchwell.telemetry.logs import timestamp
from searchwell.telemetry.observe import Event, Sink

log = logging.getLogger(__name__)

MAX_HOSTS = 1000
_LONGEST_DNS_NAME = 254  # a longer one was never contacted
_RETRY_WAIT_SECONDS = 0.02  # a writer frozen with the lock must not stall every later call
_OUTCOMES = {
    None: "ok",
    "Refused": "refused",
    "BadArgument": "refused",
    "Busy": "refused",
    "CancelledError": "cancelled",
}


class AuditSink(Sink):
    def __init__(self, path: Path, key: SigningKey) -> None:
        self._trail = Trail(path, key)
        self._head = _opened(self._trail)
        # Calls that ran and are not on file. None starts meanwhile, which bounds this.
        self._owed: deque[dict[str, Any]] = deque()
        self._turned_away = 0
        self._refused: Event | None = None
        log.info("audit trail opened", extra={"audit_head": str(self._head)})

    def started(self, event: Event) -> None:
        if event.name == "tool" and (self._owed or self._turned_away):
            try:
                self._catch_up()
            except OSError as error:
                self._turned_away += 1
                self._refused = event
                raise _unwritable(error, "this call was not made") from error

    def finished(self, event: Event) -> None:
        if event.name != "tool" or event is self._refused:
            return
        fields = _describe(event)
        try:
            self._catch_up()
            self._head = self._trail.append(fields)
        except OSError as error:
            fields.pop("reply_sha256", None)
            self._owed.append(fields | {"outcome": "withheld"})
            raise _unwritable(error, "the reply is withheld") from error
        event.fields["audit_head"] = str(self._head)

    def close(self) -> None:
        with suppress(OSError):
            self._catch_up()
        if lost := len(self._owed) + self._turned_away:
            log.error("audit records lost", extra={"calls": lost})
        log.info("audit trail closed", extra={"audit_head": str(self._head)})

    def _catch_up(self) -> None:
        while self._owed:
            self._head = self._trail.append(self._owed[0], wait=_RETRY_WAIT_SECONDS)
            self._owed.popleft()
        if self._turned_away:
            gap = {"time": timestamp(), "outcome": "turned_away", "calls": self._turned_away}
            self._head = self._trail.append(gap, wait=_RETRY_WAIT_SECONDS)
            self._turned_away = 0


async def check_audit(path: Path, key: SigningKey) -> str:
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


def _describe(event: Event) -> dict[str, Any]:
    call, fields = event.call, event.fields
    hosts = sorted(host for host in call.hosts if len(host) <= _LONGEST_DNS_NAME)
    if len(hosts) > MAX_HOSTS:
        hosts[MAX_HOSTS:] = [f"…[{len(hosts) - MAX_HOSTS} more hosts]"]
    return {
        "time": timestamp(),
        "identity": call.identity,
        "session": call.session_id,
        "request_id": call.request_id,
        "tool": fields["tool"],
        "arguments": fields["arguments"],
        "hosts": event.telemetry.safe(hosts),
        "outcome": _OUTCOMES.get(fields.get("error_type"), "error"),
        "duration_ms": round(event.seconds * 1000),
        **{key: fields[key] for key in ("error", "reply_sha256") if key in fields},
    }


def _unwritable(error: OSError, consequence: str) -> SearchwellError:
    return SearchwellError(
        f"The audit trail cannot be written ({error.strerror or error}), so {consequence}. "
        "Ask the operator to check AUDIT_LOG_FILE and its disk; calls resume once it is writable."
    )
