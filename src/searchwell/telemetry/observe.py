"""Events at the seams, and the call that they belong to.

Event     Fields at the start                      Added by the end
tool      tool, tool_kind, arguments               reply_sha256, and the answer's facts
search    query, profile, expand, time_range,      result_count, sources, rerank_applied
          num_results
read      url                                      source, title, text_len
source    source, url                              outcome: hit or miss
extract   url, content_type, bytes_raw             kind, chars_extracted, extraction_truncated
service   service, path                            status
cache     namespace                                outcome: hit, miss, refresh, error, unavailable

An event that failed also has `error` and `error_type`.
"""

import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from searchwell.errors import SearchwellError
from searchwell.redaction import Redactor

log = logging.getLogger(__name__)

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass(slots=True)
class Call:
    """One tool call: who made it, and what it touched."""

    identity: str = ""
    session_id: str = ""
    progress: Progress | None = None
    request_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    deadline: float = float("inf")  # on time.monotonic()
    hosts: set[str] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class Event:
    name: str
    call: Call
    telemetry: "Telemetry"
    parent: "Event | None"
    fields: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self.fields[name] = self.telemetry.redactor.value(value)

    def fail(self, error: BaseException) -> None:
        text = error.in_full() if isinstance(error, SearchwellError) else str(error)
        self.set(error=text or type(error).__name__, error_type=type(error).__name__)


class Sink:
    """A sink fails the call only by raising a SearchwellError; anything else is logged."""

    def started(self, event: Event) -> None:
        pass

    def finished(self, event: Event) -> None:
        pass


_current: ContextVar[Event | None] = ContextVar("event", default=None)


class Telemetry:
    def __init__(self, sinks: Sequence[Sink], redactor: Redactor) -> None:
        self.sinks = list(sinks)
        self.redactor = redactor

    @contextmanager
    def observe(self, name: str, call: Call, /, **fields: Any) -> Iterator[Event]:
        event = Event(name, call, self, _current.get())
        event.set(**fields)
        self._tell("started", event)
        token, began = _current.set(event), time.perf_counter()
        try:
            yield event
        except BaseException as error:
            event.fail(error)
            raise
        finally:
            event.seconds = time.perf_counter() - began
            _current.reset(token)
            self._tell("finished", event)

    def _tell(self, moment: str, event: Event) -> None:
        for sink in self.sinks:
            try:
                getattr(sink, moment)(event)
            except SearchwellError:
                raise
            except Exception:
                log.exception("telemetry sink failed")


_SILENT = Telemetry((), Redactor(()))


def observe(name: str, /, **fields: Any) -> AbstractContextManager[Event]:
    """Observe a step of the current call. Outside a call, no sink hears of it."""
    parent = _current.get()
    return (parent.telemetry if parent else _SILENT).observe(name, current_call(), **fields)


def current_call() -> Call:
    event = _current.get()
    return event.call if event else Call()


def time_left() -> float:
    return current_call().deadline - time.monotonic()
