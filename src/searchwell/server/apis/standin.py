"""What the stand-ins for hosted APIs share: fields, one guarded call, and errors in their shape."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from searchwell.call import time_left, within
from searchwell.core.arguments import Arguments
from searchwell.core.client import Searchwell
from searchwell.core.guard import Operation, Reply
from searchwell.document import Document
from searchwell.errors import BadArgument, Busy, Refused, SearchwellError, Unavailable, Unreadable
from searchwell.scheduler import compute
from searchwell.server.apis.requests import NOT_OFFERED, while_connected
from searchwell.server.gate import call_of
from searchwell.server.replies import Refusal
from searchwell.server.routes import Route
from searchwell.text import scrub
from searchwell.tools import pages

F = TypeVar("F", bound="Fields")
Handler = Callable[["StandIn", Request], Awaitable[Response]]

_QUICK_CHARS = 100_000  # written in less time than a turn in a thread takes


class TooSlow(Unavailable):
    """The caller's own timeout ran out."""


class Fields(Arguments):
    """A request's fields. Others are ignored, and never recorded: the key may be among them."""

    REFUSED: ClassVar[frozenset[str]] = frozenset()  # unless empty, false or as in USUAL
    USUAL: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def known(cls, body: Mapping[str, Any]) -> dict[str, Any]:
        """A refused field keeps only its name, since its value may be a cookie."""
        fields = {name: value for name, value in body.items() if name in cls.model_fields}
        asked = (name for name in cls.REFUSED.intersection(body) if body[name])
        return fields | {name: True for name in asked if body[name] != cls.USUAL.get(name)}

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        if refused := sorted(cls.REFUSED.intersection(given)):
            raise BadArgument(f"Searchwell does not support {', '.join(refused)}. Leave it out.")
        return super().parse(given)


@dataclass(frozen=True)
class StandIn:
    web: Searchwell
    offered: Set[str]  # the MCP tools' names and kinds: it may do only what they do
    error_shape: Callable[[int, str], object]
    statuses: Mapping[type, int]  # where this API's differ from the usual

    def route(self, handler: Handler, *needs: str, **how: Any) -> Route:
        """It `needs` any one of these to be offered."""

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            if needs and self.offered.isdisjoint(needs):
                raise Refusal(404, NOT_OFFERED)
            await (await handler(self, Request(scope, receive)))(scope, receive, send)

        return replace(Route(app, "limited", ("POST",), error_shape=self.error_shape), **how)

    def refusing(self, what: str, instead: str) -> Route:
        async def refuse(_: StandIn, __: Request) -> Response:
            raise Refusal(400, f"Searchwell does not support {what}. Use {instead}.")

        return self.route(refuse, methods=("GET", "POST", "DELETE"))

    def check_reading(self, field: str) -> None:
        if "fetch" not in self.offered:
            raise Refused(f"{field} is {NOT_OFFERED}. Leave it out.", rule="tools")

    async def call(
        self,
        request: Request,
        operation: Operation[F],
        body: Mapping[str, Any],
        answer: Callable[[F], Awaitable[Reply]],
    ) -> Response:
        return self.response(await self.reply(request, operation, body, answer))

    async def reply(
        self,
        request: Request,
        operation: Operation[F],
        body: Mapping[str, Any],
        answer: Callable[[F], Awaitable[Reply]],
    ) -> Reply:
        given, guard = operation.arguments.known(body), self.web.runtime.guard
        call = guard.respond(call_of(request), operation, given, answer)
        return await while_connected(request, call)

    def response(self, reply: Reply) -> Response:
        if reply.error:
            raise self.refusal(reply)
        return Response(reply.text, media_type="application/json")

    def refusal(self, reply: Reply) -> Refusal:
        usual = {BadArgument: 400, Refused: 403, Busy: 429, SearchwellError: 500}
        statuses = {**usual, **self.statuses}
        status = next(statuses[kind] for kind in type(reply.error).__mro__ if kind in statuses)
        return Refusal(status, reply.text, {"Retry-After": "2"} if status == 429 else None)

    @asynccontextmanager
    async def timeout(self, seconds: float | None) -> AsyncIterator[None]:
        """The caller's own, which can only shorten ours."""
        ours = self.web.runtime.settings.tool_timeout_seconds
        try:
            if seconds and seconds < ours:
                async with within(seconds):
                    yield
            else:
                yield
        except TimeoutError:
            raise TooSlow(f"No answer within the timeout of {seconds:g} s.") from None
        except Unavailable as error:
            if time_left() > 0:
                raise
            raise TooSlow(str(error), quote=error.quote) from None


async def as_reply(value: object, chars: int = 0, **facts: object) -> Reply:
    """`chars` is about how much page text it holds."""
    text = _written(value) if chars < _QUICK_CHARS else await compute(_written, value)
    return Reply(text, facts=facts)


def with_notes(document: Document, text: str, *notes: str) -> str:
    """Apps show a model only the text, so what it must know about the page stands there."""
    if document.image:
        raise Unreadable("This is an image, and only text can be returned here.")
    return pages.joined(text, pages.notices([*notes, *document.remarks()]))


def left_out(document: Document, remedy: str) -> list[str]:
    said = f"about {document.left_out} chars of prose outside the main text were left out"
    return [f"{said}; {remedy}"] if document.left_out else []


def warning(*notes: str) -> dict[str, str]:
    return {"warning": "\n".join(filter(None, notes))} if any(notes) else {}


def not_applied(asked: Fields, *names: str) -> str:
    """For preferences, which change the order of results and not what counts as one."""
    given = [name for name in names if getattr(asked, name)]
    return f"Not applied: {', '.join(given)}." if given else ""


def _written(value: object) -> str:
    return json.dumps(_scrubbed(value), separators=(",", ":"))


def _scrubbed(value: object) -> object:
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, dict):
        return {name: _scrubbed(item) for name, item in value.items()}
    return list(map(_scrubbed, value)) if isinstance(value, list | tuple) else value
