"""Keeps secrets out of logs, events and errors."""

import re
from collections.abc import Iterable
from typing import Any

MASK = "[redacted]"
_SHORTEST = 6  # masking a shorter value would mangle ordinary words
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s?#]{1,512}@")


def mask_credentials(text: str) -> str:
    return _URL_CREDENTIALS.sub("***@", text) if "@" in text else text


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({s for s in secrets if len(s) >= _SHORTEST}, key=len, reverse=True)

    def text(self, text: str) -> str:
        text = mask_credentials(text)
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def value(self, value: Any) -> Any:
        """Redact every string in a JSON-like value."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return value
