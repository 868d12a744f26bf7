"""The chat model that writes summaries and rewrites queries."""

from typing import Any, Protocol

from searchwell.errors import Unavailable


class PromptTooLong(Unavailable):
    pass


class ChatModel(Protocol):
    name: str
    address: str
    prompt_tokens: int  # the most that it takes, with room left for the answer

    async def complete(self, prompt: str, *, seconds: float) -> str:
        """A few lines of text, quickly."""

    async def chat(self, system: str, user: str, *, schema: dict[str, Any], seconds: float) -> str:
        """JSON text that follows `schema`."""

    async def probe(self) -> str:
        """A short status, or an error with the fix."""

    async def aclose(self) -> None: ...
