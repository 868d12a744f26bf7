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

        def screened(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(screened, value))
            if not isinstance(value, str):
                return value
            found = self.redactor.find(value)
            kinds.update(dict.fromkeys(secret.kind for secret in found))
            return masked(value, found)

        clean = {name: screened(value) for name, value in arguments.items()}
        if kinds and self.mode == "block":
            raise Refused(
                f"The arguments hold what looks like {' and '.join(kinds)}, so nothing was sent. "
                "Take it out and call again.",
                rule="secret",
            )
        return clean, list(kinds)
