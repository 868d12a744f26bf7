"""The MCP endpoint. The SDK speaks the protocol; this decides who holds a session, and how long."""

import asyncio
import logging
import time
from collections import Counter, OrderedDict
from typing import NamedTuple

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from searchwell.server.replies import Refusal
from searchwell.settings import Settings

log = logging.getLogger(__name__)

_HEADER = "mcp-session-id"
_MAX_LOGGED_ID_CHARS = 128


class _Session(NamedTuple):
    owner: str
    expires: float


class Sessions:
    def __init__(self, manager: StreamableHTTPSessionManager, settings: Settings) -> None:
        self._manager, self._settings = manager, settings
        self._open: OrderedDict[str, _Session] = OrderedDict()  # least recently used first

    def __len__(self) -> int:
        return len(self._open)

    def describe(self) -> str:
        if self._settings.mcp_stateless:
            return "stateless"
        hours = self._settings.mcp_session_max_age.total_seconds() / 3600
        return f"stateful, up to {self._settings.mcp_max_sessions} sessions of {hours:.4g} h"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        identity, given = request.state.identity, request.headers.get(_HEADER)
        version = request.headers.get("mcp-protocol-version")
        shakes_hands = version is None or version in HANDSHAKE_PROTOCOL_VERSIONS
        request.state.session_id = (given or "")[:_MAX_LOGGED_ID_CHARS] if shakes_hands else ""
        if self._settings.mcp_stateless or not shakes_hands:
            return await self._manager.handle_request(scope, receive, send)
        if given is not None:
            self._resume(given, identity)
        if request.method not in ("POST", "DELETE"):
            # Nothing is ever sent unasked, so a GET stream would only hold a connection open.
            raise Refusal(405, "method not allowed", {"Allow": "POST, DELETE"})
        if given is None:
            return await self._begin(identity, scope, receive, send)
        if request.method == "DELETE":
            await self._end(given, "deleted")
            return await Response()(scope, receive, send)
        return await self._manager.handle_request(scope, receive, send)

    async def janitor(self) -> None:
        while True:
            await asyncio.sleep(self._settings.mcp_session_janitor_interval.total_seconds())
            await self._end_expired()

    def _resume(self, name: str, identity: str) -> None:
        session = self._open.get(name)
        # Another's session looks like none at all.
        if session is None or session.owner != identity or session.expires <= time.monotonic():
            raise Refusal(404, "session not found")
        self._open.move_to_end(name)

    async def _begin(self, identity: str, scope: Scope, receive: Receive, send: Send) -> None:
        """When all are taken, an identity with few sessions gets one from whoever has most."""
        cap = self._settings.mcp_max_sessions
        if len(self) >= cap:
            await self._end_expired()
        if len(self) >= cap and (held := self._held())[identity] + 1 >= max(held.values()):
            raise Refusal(503, "too many active sessions")

        async def noting_session(message: Message) -> None:
            if message.get("status") == 200:
                name = Headers(raw=message["headers"])[_HEADER]
                age = self._settings.mcp_session_max_age.total_seconds()
                self._open[name] = _Session(identity, time.monotonic() + age)
                log.info("session initialized", extra={"identity": identity, "session_id": name})
                if len(self) > cap:
                    [(greediest, _)] = self._held().most_common(1)
                    idlest = next(key for key, s in self._open.items() if s.owner == greediest)
                    await self._end(idlest, "room for another identity")
            await send(message)

        await self._manager.handle_request(scope, receive, noting_session)

    def _held(self) -> Counter[str]:
        return Counter(session.owner for session in self._open.values())

    async def _end_expired(self) -> None:
        now = time.monotonic()
        for name in [name for name, session in self._open.items() if session.expires <= now]:
            await self._end(name, "maximum age")

    async def _end(self, name: str, reason: str) -> None:
        if (session := self._open.pop(name, None)) is None:
            return
        fields = {"identity": session.owner, "session_id": name, "reason": reason}
        log.info("session closed", extra=fields)
        # A DELETE is the SDK's one public way to close a session.
        headers = [(_HEADER.encode(), name.encode())]
        scope = {"type": "http", "method": "DELETE", "headers": headers}
        await self._manager.handle_request(scope, _empty_body, _discard)


async def _empty_body() -> Message:
    return {"type": "http.request"}


async def _discard(_: Message) -> None:
    pass
