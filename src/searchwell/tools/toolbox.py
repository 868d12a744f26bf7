"""The one path of every call: validate, set the deadline, map errors, scrub, fence."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from searchwell.call import Call, acting_for
from searchwell.errors import BadArgument, SearchwellError, Unavailable
from searchwell.keys import SigningKey
from searchwell.telemetry.observe import Telemetry
from searchwell.text import one_line, scrub
from searchwell.tools.fence import fence
from searchwell.tools.guard import Guard
from searchwell.tools.tool import Answer, Tool

log = logging.getLogger(__name__)

_MAX_NESTING = 8
MAX_ARGUMENT_CHARS = 100_000


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    answer: Answer | None = None
    error: SearchwellError | None = None


class Toolbox:
    """With no `key`, replies are not fenced."""

    def __init__(
        self,
        tools: Sequence[Tool[Any]],
        *,
        telemetry: Telemetry,
        key: SigningKey | None,
        guard: Guard,
        seconds: float,
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self._telemetry, self._key, self._seconds = telemetry, key, seconds
        self._guard = guard

    async def invoke(self, name: str, arguments: Mapping[str, Any], call: Call) -> Reply:
        tool = self.tools.get(name)
        arguments = _shallow(tool.arguments.canonical(arguments) if tool else dict(arguments))
        if oversized := len(repr(arguments)) + len(name) > MAX_ARGUMENT_CHARS:
            name, arguments = name[:100], {}  # too much to scan for secrets, so none is recorded
        about = {"tool": name, "tool_kind": tool.kind if tool else "", "arguments": arguments}
        try:
            with acting_for(call), self._telemetry.observe("tool", call, **about) as event:
                try:
                    if oversized:
                        raise BadArgument(
                            f"The arguments are over {MAX_ARGUMENT_CHARS:,} characters. "
                            "Pass only the key words, or the URL."
                        )
                    answer = await self._run(tool, arguments, call)
                    reply = Reply(self._sealed(answer), answer)
                    event.set(**answer.facts)
                except SearchwellError as error:
                    reply = self._failure(error)
                    event.fail(error)
                event.set(reply_sha256=_digest(reply))
        except SearchwellError as error:  # a sink that must hear of every call could not
            return self._failure(error)
        return reply

    async def _run(self, tool: Tool[Any] | None, given: Mapping[str, Any], call: Call) -> Answer:
        if tool is None:
            raise BadArgument(f"There is no such tool here. Use one of: {', '.join(self.tools)}.")
        given, removed = self._guard.screen(given)
        arguments = tool.arguments.parse(given)
        seconds = tool.seconds or self._seconds
        call.deadline = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                answer = await tool.handler(arguments)
        except TimeoutError:
            raise Unavailable(
                f"No answer within {seconds:g} s (TOOL_TIMEOUT_SECONDS): the other side is too "
                "slow. Try again, or use another source."
            ) from None
        except SearchwellError:
            raise
        except Exception as error:
            log.exception("internal error", extra={"request_id": call.request_id})
            raise SearchwellError(
                f"Searchwell hit an internal error ({type(error).__name__}). Try something else; "
                f"the operator can find request {call.request_id} in the log."
            ) from error
        answer = _noting(answer, "ignored unknown arguments", list(arguments.model_extra or ()))
        return _noting(answer, "taken out before sending", removed)

    def _sealed(self, answer: Answer) -> str:
        text = scrub(answer.text)
        if self._key is None or answer.source is None:
            return text
        return fence(self._key, text, source=scrub(answer.source), type=answer.type)

    def _failure(self, error: SearchwellError) -> Reply:
        redact = self._telemetry.redactor.text
        text = scrub(redact(str(error)))
        if error.quote:
            text += "\n\n" + self._sealed(Answer(redact(error.quote), source=""))
        return Reply(text, error=error)


def _shallow(value: Any, depth: int = _MAX_NESTING) -> Any:
    """No argument nests, so depth is only ever a burden on the sinks."""
    if isinstance(value, dict):
        return {key: _shallow(item, depth - 1) for key, item in value.items()} if depth else "…"
    if isinstance(value, list):
        return [_shallow(item, depth - 1) for item in value] if depth else "…"
    return value


def _noting(answer: Answer, what: str, names: list[str]) -> Answer:
    if not names or answer.type == "data":
        return answer
    note = f"[{what}: {one_line(', '.join(names), 200)}]"
    return replace(answer, text=f"{answer.text}\n\n{note}")


def _digest(reply: Reply) -> str:
    image = reply.answer and reply.answer.image
    return hashlib.sha256(image.data if image else reply.text.encode()).hexdigest()
