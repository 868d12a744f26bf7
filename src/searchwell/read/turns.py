"""The sources share the call's deadline, so that one that hangs leaves time for the next."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from searchwell.call import time_left, within
from searchwell.errors import TooSlow

_RESERVED_SECONDS = 5  # for each source still to come
_FOR_FETCHING = 0.85  # the rest is for extraction, or for saying what went wrong


def share(later: int) -> float:
    """Seconds for one source, with `later` others behind it. Never less than an equal part."""
    left = time_left() * _FOR_FETCHING
    return max(left - later * _RESERVED_SECONDS, left / (later + 1))


@asynccontextmanager
async def turn(seconds: float, *, at_most: float = float("inf")) -> AsyncIterator[None]:
    try:
        async with within(seconds, at_most=at_most):
            yield
    except TimeoutError:
        raise TooSlow(
            f"No answer within {seconds:.3g} s, its share of TOOL_TIMEOUT_SECONDS: the other side "
            "is too slow. Try again, or use another source."
        ) from None
