"""JSON-RPC over lines: requests side by side, with MCP's cancellation."""

import asyncio
import json
import logging
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeGuard

from pydantic_core import from_json, to_json

Json = dict[str, Any]
log = logging.getLogger(__name__)

CONNECTION_CLOSED = -32000
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
PARSE_ERROR = -32700

ID_IN_USE = "A call with this id is still under way. Give each its own id."


class RpcError(Exception):
    def __init__(self, code: int, message: str, **more: Any) -> None:
        super().__init__(message)
        self.body = {"code": code, "message": message, **more}


def is_id(value: object) -> TypeGuard[str | int]:
    return type(value) in (str, int)


class Peer:
    """The client at the other end."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._running: dict[asyncio.Task[None], str | int] = {}  # each with its request's id

    def send(self, **message: Any) -> None:
        self._write(to_json({"jsonrpc": "2.0", **message}) + b"\n")

    async def serve(
        self, lines: AsyncIterable[str], answer: Callable[[str, Json], Awaitable[Json]]
    ) -> None:
        """Until the lines end, which cancels what is still running."""
        async with asyncio.TaskGroup() as group:
            async for line in lines:
                if request := self._receive(line):
                    id, method, params = request
                    if id in self._running.values():
                        self._refuse(id, RpcError(INVALID_REQUEST, ID_IN_USE))
                        continue
                    task = group.create_task(self._reply(id, answer(method, params)))
                    self._running[task] = id
                    await asyncio.sleep(0)  # it begins before the next line can cancel it
            for task in self._running:
                task.cancel()

    def _receive(self, line: str) -> tuple[str | int, str, Json] | None:
        """The id, method and parameters of a request. Any other line is dealt with here."""
        try:
            message = from_json(line)  # it refuses half an emoji, and deep nesting
        except ValueError:
            self._refuse_unreadable(line)
            return None
        if not (isinstance(message, dict) and "method" in message):
            return None
        id, method, params = message.get("id"), message["method"], message.get("params")
        if id is None and str(method).startswith("notifications/"):
            if method == "notifications/cancelled" and isinstance(params, dict):
                self._cancel(str(params.get("requestId")))
        elif "id" in message:
            well_formed = isinstance(method, str) and isinstance(params, dict | None)
            if is_id(id) and well_formed and message.get("jsonrpc") == "2.0":
                return id, method, params or {}
            self._refuse(id, RpcError(INVALID_REQUEST, "Invalid request"))
        return None

    def _cancel(self, id: str) -> None:
        if task := next((t for t, its in self._running.items() if str(its) == id), None):
            del self._running[task]
            task.cancel()

    async def _reply(self, id: str | int, answer: Awaitable[Json]) -> None:
        task = asyncio.current_task()
        assert task

        def send(**outcome: Any) -> None:
            if task in self._running:  # a request that the client cancelled gets no answer
                self.send(id=id, **outcome)

        try:
            send(result=await answer)
        except RpcError as error:
            send(error=error.body)
        except asyncio.CancelledError:
            send(error=RpcError(CONNECTION_CLOSED, "Connection closed").body)
            raise
        except Exception:
            log.exception("internal error")
            send(error=RpcError(INTERNAL_ERROR, "Internal server error").body)
        finally:
            self._running.pop(task, None)

    def _refuse_unreadable(self, line: str) -> None:
        """A laxer parser may still find a request in it, whose sender would wait for ever."""
        error = RpcError(PARSE_ERROR, "Parse error")
        try:
            with suppress(json.JSONDecodeError):
                match json.loads(line):
                    case {"id": id, "method": _}:
                        self._refuse(id, error)
        except (ValueError, RecursionError):  # past its limits too, or the id cannot be sent back
            self._refuse(None, error)

    def _refuse(self, id: object, error: RpcError) -> None:
        self.send(id=id if is_id(id) else None, error=error.body)
        log.warning("malformed request", extra={"error": str(error)})
