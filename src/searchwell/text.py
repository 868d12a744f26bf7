"""Making outside text safe to sign, log and print."""

import re

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def scrub(text: str) -> str:
    """Drop control characters, and lone surrogates, which cannot be encoded."""
    return _UNSAFE.sub("", text)


def one_line(text: str, limit: int | None = None) -> str:
    """Collapse white space; an ellipsis marks a cut at `limit`."""
    line = text.strip()
    if "  " in line or not line.isprintable():
        line = scrub(" ".join(line.split()))
    if limit is None or len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count} {singular if count == 1 else plural or singular + 's'}"
