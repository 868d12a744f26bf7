"""Where a request carries its token."""

import base64
import json
from contextlib import aclosing, suppress

from starlette.requests import Request

from searchwell.server.gate import bearer

MAX_KEYED_BYTES = 65_536  # of a body that is read before anyone knows whose it is


async def api_key(request: Request) -> bytes:
    """The clients of hosted APIs send it in four ways. Empty when there is none."""
    in_header = bearer(request) or request.headers.get("x-api-key", "")
    return in_header.encode("latin-1") or _password(request) or await _in_body(request)


async def read_body(request: Request, limit: int) -> bytes | None:
    """None past the limit. It is kept in the request's state, since it can be read only once."""
    if (kept := getattr(request.state, "body", None)) is not None:
        return bytes(kept)
    body = bytearray()
    async with aclosing(request.stream()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > limit:
                return None
    request.state.body = whole = bytes(body)
    return whole


def _password(request: Request) -> bytes:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(encoded).partition(b":")[2]
    return b""


async def _in_body(request: Request) -> bytes:
    if request.method == "POST" and (body := await read_body(request, MAX_KEYED_BYTES)):
        with suppress(ValueError, RecursionError):
            given = json.loads(body)
            if isinstance(given, dict) and isinstance(key := given.get("api_key"), str):
                return key.strip().encode()
    return b""
