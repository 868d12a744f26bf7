"""Bounds on a request's body."""

from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from searchwell.server.replies import Refusal

MAX_BODY_BYTES = 1_048_576
MAX_VALUES = 10_000


def bounded_message(app: ASGIApp) -> ASGIApp:
    """Sets `request.state.body`. The SDK checks every value in it several times, on the loop."""

    async def counting(scope: Scope, receive: Receive, send: Send) -> None:
        unread = [await receive()]  # the whole body
        body = scope["state"]["body"] = unread[0].get("body", b"")
        if sum(map(body.count, b"{[,")) > MAX_VALUES:
            raise Refusal(413, f"the message has over {MAX_VALUES:,} commas and brackets")

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        try:
            await app(scope, replay, send)
        finally:
            del scope["state"]["body"]  # an idle connection keeps its latest scope

    return RequestBodyLimitMiddleware(counting, MAX_BODY_BYTES)
