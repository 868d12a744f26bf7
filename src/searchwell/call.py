"""The call under way: who made it, when it must end, and what it touched."""

import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass(slots=True)
class Call:
    identity: str = ""
    session_id: str = ""
    progress: Progress | None = None
    request_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    deadline: float = float("inf")  # on time.monotonic()
    hosts: set[str] = field(default_factory=set)
    trace_id: str = ""


_current: ContextVar[Call | None] = ContextVar("call", default=None)


@contextmanager
def acting_for(call: Call) -> Iterator[Call]:
    token = _current.set(call)
    try:
        yield call
    finally:
        _current.reset(token)


def current_call() -> Call:
    """Background work belongs to no caller, and has no deadline."""
    return _current.get() or Call()


def time_left() -> float:
    return current_call().deadline - time.monotonic()
