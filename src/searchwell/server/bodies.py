"""Bounds on a request's body."""

from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from searchwell.server.replies import Refusal

MAX_BODY_BYTES = 1_048_576
MAX_VALUES = 10_000
_MAX_UNUSED_BYTES = 1024


def bounded_body(app: ASGIApp) -> ASGIApp:
    """Only a POST needs one. Other requests may come with no token, or at any rate."""
    post, other = (RequestBodyLimitMiddleware(app, n) for n in (MAX_BODY_BYTES, _MAX_UNUSED_BYTES))

    async def by_method(scope: Scope, receive: Receive, send: Send) -> None:
        await (post if scope["method"] == "POST" else other)(scope, receive, send)

    return by_method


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

    return bounded_body(counting)
