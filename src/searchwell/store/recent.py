"""Values that were decoded lately. Whoever reads a long page asks for it once for each window."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The store is still asked each time, since another process may have changed an entry."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._entries: OrderedDict[str, tuple[bytes, T]] = OrderedDict()

    def decoded(self, key: str, data: bytes, decode: Callable[[bytes], T]) -> T:
        known = self._entries.get(key)
        if known and known[0] == data:
            self._entries.move_to_end(key)
            return known[1]
        self._forget(key)
        value = decode(data)
        if len(data) <= self._max_bytes:
            self._entries[key], self._bytes = (data, value), self._bytes + len(data)
            while self._bytes > self._max_bytes:
                self._forget(next(iter(self._entries)))
        return value

    def clear(self) -> None:
        self._entries, self._bytes = OrderedDict(), 0

    def _forget(self, key: str) -> None:
        if known := self._entries.pop(key, None):
            self._bytes -= len(known[0])
