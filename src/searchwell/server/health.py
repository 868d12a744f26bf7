"""`/health`: whether SearXNG answers."""

import asyncio
import time

from starlette.requests import Request
from starlette.responses import Response

from searchwell.errors import Unavailable
from searchwell.net.service import Service
from searchwell.server.replies import json_reply

_TIMEOUT_SECONDS = 5
_KEEP_SECONDS = 10


class Health:
    def __init__(self, searxng: Service | None) -> None:
        self._searxng = searxng
        self._asking = asyncio.Lock()
        self._reachable, self._known_until = False, 0.0

    async def answer(self, _: Request) -> Response:
        if self._searxng is None:
            return json_reply({"status": "ok", "searxng": "unused"})
        async with self._asking:
            if time.monotonic() >= self._known_until:
                self._reachable = await _answers(self._searxng)
                self._known_until = time.monotonic() + _KEEP_SECONDS
        if self._reachable:
            return json_reply({"status": "ok", "searxng": "reachable"})
        return json_reply({"status": "degraded", "searxng": "unreachable"}, 503)


async def _answers(searxng: Service) -> bool:
    try:
        reply = await searxng.request("GET", "/", timeout=_TIMEOUT_SECONDS, follow=False)
    except Unavailable:
        return False
    return reply.status < 500
