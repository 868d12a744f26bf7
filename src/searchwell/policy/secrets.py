"""Stops the secrets that agents paste into queries and URLs from leaving."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from searchwell.errors import Refused
from searchwell.policy.redaction import Redactor, masked


@dataclass(frozen=True)
class SecretScreen:
    mode: Literal["block", "redact", "off"]
    redactor: Redactor

    def screen(self, arguments: Mapping[str, Any]) -> tuple[Mapping[str, Any], list[str]]:
        """The arguments that may be used, and the kinds of secret taken out of them."""
        if self.mode == "off":
            return arguments, []
        kinds: dict[str, None] = {}
        clean = {name: self._screened(value, kinds) for name, value in arguments.items()}
        if kinds and self.mode == "block":
            raise Refused(
                f"The arguments hold what looks like {' and '.join(kinds)}, so nothing was sent. "
                "Take it out and call again.",
                rule="secret",
            )
        return clean, list(kinds)

    def _screened(self, value: Any, kinds: dict[str, None]) -> Any:
        if isinstance(value, str) and (found := self.redactor.find(value)):
            kinds.update(dict.fromkeys(secret.kind for secret in found))
            return masked(value, found)
        if isinstance(value, (list, tuple)):
            return type(value)(self._screened(item, kinds) for item in value)
        return value
