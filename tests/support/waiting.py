"""Waiting for what happens in the background."""

import asyncio
import inspect


async def until(condition):
    """Poll a function, or a coroutine function, until it gives something true."""
    async with asyncio.timeout(60):
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.05)
