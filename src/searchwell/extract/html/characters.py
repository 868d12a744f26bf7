"""Removes characters that no reader sees."""

import re

from searchwell.text import scrub

# Zero-width spaces, direction overrides, fillers, and the tag and selector blocks that can spell
# out a message. Joiners and direction marks stay between non-ASCII characters, which need them.
_INVISIBLE = re.compile(
    "[\xad\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff"
    "\uffa0\U000e0000-\U000e01ef]+"
)
_NEEDED = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c-\u200f]?")
_REGION_FLAG = re.compile("\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f")


def visible(text: str) -> str:
    """`text` without control characters, or invisible ones that no script or emoji needs."""
    text = scrub(text)
    return text if text.isascii() else _INVISIBLE.sub(_needed, text)


def _needed(run: re.Match[str]) -> str:
    before = run.string[max(run.start() - 1, 0) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    if before == "\U0001f3f4" and _REGION_FLAG.fullmatch(run[0]):
        return run[0]
    return run[0] if not (before + after).isascii() and _NEEDED.fullmatch(run[0]) else ""
