"""`/health`: whether the search backend answers."""

import asyncio
import time

from starlette.requests import Request
from starlette.responses import Response

from searchwell.search.base import Backend
from searchwell.server.replies import json_reply

_KEEP_SECONDS = 10


class Health:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._asking = asyncio.Lock()
        self._reachable: bool | None = None
        self._known_until = 0.0

    async def answer(self, _: Request) -> Response:
        async with self._asking:
            if time.monotonic() >= self._known_until:
                self._reachable = await self._backend.is_reachable()
                self._known_until = time.monotonic() + _KEEP_SECONDS
        if self._reachable is False:
            return json_reply({"status": "degraded", "searxng": "unreachable"}, 503)
        return json_reply({"status": "ok", "searxng": "reachable" if self._reachable else "unused"})
