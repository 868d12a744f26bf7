"""Standard input and output for the SDK. Its own wrappers cost three thread hops a call."""

import asyncio
import os
import stat
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Any, Self

from mcp.shared.message import SessionMessage


class Incoming:
    """Lines from the client. Children get an empty stdin in its place."""

    def __init__(self) -> None:
        mode = os.fstat(0).st_mode
        # The loop makes its file non-blocking, which must not reach stdout through a shared socket.
        piped = stat.S_ISFIFO(mode) or (stat.S_ISSOCK(mode) and not os.path.sameopenfile(0, 1))
        self._loop_can_read = piped and os.name == "posix"
        self._file = os.fdopen(os.dup(0), "rb", buffering=0)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.StreamReader(limit=sys.maxsize)
        if self._loop_can_read:
            await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), self._file)
        else:  # a daemon, so that Ctrl-C does not wait for another line
            threading.Thread(target=self._feed, args=(loop, lines), daemon=True).start()
        with suppress(OSError):  # the client has left
            async for line in lines:
                yield line.decode(errors="replace")

    def _feed(self, loop: asyncio.AbstractEventLoop, lines: asyncio.StreamReader) -> None:
        with suppress(OSError, RuntimeError):  # the file or the loop has closed
            try:
                while data := self._file.read(1 << 16):
                    loop.call_soon_threadsafe(lines.feed_data, data)
            finally:
                loop.call_soon_threadsafe(lines.feed_eof)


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


class Replies:
    """Writes each message from its own task, where the SDK's stream hands it to another."""

    def __init__(self, lines: Outgoing, stream: AbstractAsyncContextManager[Any]) -> None:
        self._lines, self._stream = lines, stream

    async def send(self, item: SessionMessage) -> None:
        text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        await self._lines.write(f"{text}\n")

    async def aclose(self) -> None:
        await self._stream.__aexit__(None, None, None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
