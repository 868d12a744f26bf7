"""Several guarded steps side by side, within one call."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from searchwell.call import charge, time_left
from searchwell.errors import SearchwellError, Unavailable

T = TypeVar("T")

PATIENCE_SECONDS = 10  # the least patient clients wait 15
_FOR_READING = 0.8  # of the time left


async def each_page(
    addresses: Sequence[str], read: Callable[[str], Awaitable[T]]
) -> list[T | SearchwellError]:
    """Each counts toward the rate limit, and one that fails or is slow costs only itself."""
    seconds = min(PATIENCE_SECONDS, time_left() * _FOR_READING)

    async def outcome(address: str) -> T | SearchwellError:
        try:
            async with asyncio.timeout(seconds):
                return await read(address)
        except TimeoutError:
            return Unavailable("The site is too slow.")
        except SearchwellError as error:
            return error

    await charge(len(addresses))
    return await asyncio.gather(*map(outcome, addresses))
