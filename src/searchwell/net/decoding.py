"""Reads a body and undoes its Content-Encoding in short steps, with work bounded by the yield."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable

import httpx2

MAX_LAYERS = 2  # a proxy may compress what the site already has
_STEP_BYTES = 65_536
_SLACK_BYTES = 262_144
_CHUNKS_A_STEP = 32
_SLACK_CHUNKS, _BYTES_A_CHUNK = 50_000, 20


def decoded(
    status: int, headers: Iterable[tuple[bytes, bytes]], chunks: AsyncIterable[bytes]
) -> httpx2.Response:
    """A response whose body comes decompressed, however it is read."""
    named = httpx2.Headers([*headers])
    stream = _Stream(decompressed(named, chunks))
    named.pop("content-encoding", None)
    return httpx2.Response(status, headers=named, stream=stream)


def decompressed(headers: httpx2.Headers, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    named = headers.get("content-encoding", "").lower().replace(",", " ").split()
    codings = [coding for coding in named if coding != "identity"]
    return _undone(codings, paced(chunks)) if codings else paced(chunks)


class _Stream(httpx2.AsyncByteStream):
    def __init__(self, chunks: AsyncIterable[bytes]) -> None:
        self._chunks = chunks

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._chunks)


async def paced(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """One read from the socket can hold ten thousand HTTP chunks, and each costs the same."""
    count = size = 0
    async for chunk in chunks:
        count, size = count + 1, size + len(chunk)
        if count % _CHUNKS_A_STEP == 0:
            if count > _SLACK_CHUNKS + size // _BYTES_A_CHUNK:
                raise httpx2.DecodingError("the body comes in too many tiny chunks")
            await asyncio.sleep(0)
        yield chunk


async def _undone(codings: list[str], chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """httpx would undo all the layers in one step, which nothing could interrupt."""
    if len(codings) > MAX_LAYERS:
        raise httpx2.DecodingError(f"the body is compressed {len(codings)} times over")
    taken = made = 0

    async def steps() -> AsyncIterator[bytes]:
        nonlocal taken
        async for chunk in _undone(codings[1:], chunks) if codings[1:] else chunks:
            for start in range(0, len(chunk), _STEP_BYTES):
                if taken > 2 * made + _SLACK_BYTES:
                    raise httpx2.DecodingError("the compressed body is mostly padding")
                taken += len(step := chunk[start : start + _STEP_BYTES])
                yield step

    layer = httpx2.Response(200, headers={"content-encoding": codings[0]}, stream=_Stream(steps()))
    async for piece in layer.aiter_bytes():
        made += len(piece)
        yield piece
        await asyncio.sleep(0)  # other calls run between two pieces
