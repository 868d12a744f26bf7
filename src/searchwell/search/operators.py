"""The `site:` words of a query."""

import re
from collections.abc import Iterable
from contextlib import suppress

from searchwell.policy.patterns import normal_pattern

# A quoted phrase comes first, so that a `site:` inside it stays a word.
_SITE = re.compile(
    r'"[^"]*"|(?:\bOR\s+)?(?<![^\s(])(?P<minus>-?)(?i:site):"?(?P<site>[^\s()"]+)"?(?:\s+OR\b)?'
)
_PORT = re.compile(r":\d+(?=/|$)")


def typed_sites(text: str) -> tuple[list[str], list[str]]:
    """The patterns that a query asks for, and those that it rules out with `-site:`."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for word in _SITE.finditer(text) if ":" in text else ():
        if word["site"]:
            with suppress(ValueError):  # then it is only a word
                pattern = normal_pattern(word["site"].rstrip(",;?!*"))
                (unwanted if word["minus"] else wanted).append(pattern)
    return wanted, unwanted


def without_sites(text: str) -> str:
    words = _SITE.sub(lambda word: "" if word["site"] else word[0], text)
    if words == text:
        return text
    return " ".join(re.sub(r"(?<!\S)\(\s*\)", "", words).split()) or text


def any_of(patterns: Iterable[str]) -> str:
    """Engines know no ports."""
    return " OR ".join(dict.fromkeys(f"site:{_PORT.sub('', site, 1)}" for site in patterns))
