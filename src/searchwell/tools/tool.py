"""A tool is a name, a description, an argument model and a handler."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from searchwell.document import Image
from searchwell.tools.arguments import Arguments

A = TypeVar("A", bound=Arguments)

# Gemini, Cursor and llama.cpp each reject some keyword outside these.
_PORTABLE = ("type", "enum", "items", "description", "default")


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    source: str | None = None  # where outside text came from; None when every word is ours
    type: Literal["content", "data"] = "content"
    image: Image | None = None
    value: Any = None  # the dataclass behind the text, for callers that want JSON
    facts: Mapping[str, Any] = field(default_factory=dict)  # for logs and metrics


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    title: str
    description: str
    arguments: type[A]
    handler: Callable[[A], Awaitable[Answer]]
    kind: Literal["search", "fetch", "metadata", "admin"]
    seconds: float | None = None  # its own deadline, in place of TOOL_TIMEOUT_SECONDS

    @cached_property
    def schema(self) -> dict[str, Any]:
        full = self.arguments.model_json_schema()
        schema = {
            "type": "object",
            "properties": {name: _flat(part) for name, part in full["properties"].items()},
        }
        return schema | ({"required": full["required"]} if "required" in full else {})


def _flat(part: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is shown as its one real type."""
    part = part.get("anyOf", [{}])[0] | part
    return {key: part[key] for key in _PORTABLE if part.get(key) not in (None, [], False, "")}
