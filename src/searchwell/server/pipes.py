"""Standard input and output for the SDK. Its own wrappers cost three thread hops a call."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

_MAX_WAITING = 1000


class Incoming:
    """Lines from the client. Children get an empty stdin in its place."""

    def __init__(self) -> None:
        self._file = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()
        room = threading.Semaphore(_MAX_WAITING)

        def read() -> None:
            with suppress(OSError, RuntimeError):  # the pipe or the loop has closed
                try:
                    for line in self._file:
                        room.acquire()
                        loop.call_soon_threadsafe(lines.put_nowait, line)
                finally:
                    loop.call_soon_threadsafe(lines.put_nowait, "")

        # A daemon, so that Ctrl-C does not wait for another line.
        threading.Thread(target=read, name="stdin", daemon=True).start()
        while line := await lines.get():
            room.release()
            yield line


class Outgoing:
    """Lines to the client. Whatever else prints from now on lands on stderr."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self._file = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)

    async def write(self, text: str) -> None:
        # Blocks only while the one client is not reading, when nothing could be answered anyway.
        with suppress(BrokenPipeError):  # it has left, and its stdin ends next
            self._file.write(text.encode())
            self._file.flush()

    async def flush(self) -> None:
        pass
