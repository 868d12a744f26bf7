"""Bounds the tool calls under way. One too many is told so at once."""

from collections import Counter
from dataclasses import replace
from typing import Any

from searchwell.call import current_call
from searchwell.errors import Busy
from searchwell.tools.tool import Answer, Tool


class Capacity:
    def __init__(self, calls: int) -> None:
        self._most, self._most_each = calls, max(1, calls // 2)
        self._held: Counter[str] = Counter()
        self.under_way = 0

    def bound(self, tool: Tool[Any]) -> Tool[Any]:
        """Refusing inside the tool puts the reason before the model, and in the audit trail."""

        async def handle(arguments: Any) -> Answer:
            identity = current_call().identity
            if self.under_way >= self._most or self._held[identity] >= self._most_each:
                raise Busy(
                    "The server is busy: too many calls are under way (MCP_MAX_CALLS). "
                    "Try again in a few seconds."
                )
            self.under_way += 1
            self._held[identity] += 1
            try:
                return await tool.handler(arguments)
            finally:
                self.under_way -= 1
                self._held[identity] -= 1
                if not self._held[identity]:
                    del self._held[identity]

        return replace(tool, handler=handle)
