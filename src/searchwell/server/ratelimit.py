"""A token bucket for each caller, shared through Valkey when there is one.

A bucket is one number: the moment at which it will be full again. Each request moves that moment
on by one interval, and is refused if that would put it more than a whole burst away.
"""

import asyncio
import hashlib
import logging
import time
from collections import OrderedDict

from searchwell.settings import Settings

log = logging.getLogger(__name__)

MAX_BUCKETS = 10_000
_VALKEY_SECONDS = 0.5
_VALKEY_REST_SECONDS = 5
_VALKEY_CONNECTIONS = 16
_PREFIX = "searchwell:1:limit:"
# In microseconds, on Valkey's clock, so that the replicas' own clocks do not matter.
_TAKE = """
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local full_at = math.max(now, tonumber(redis.call('GET', KEYS[1])) or 0) + ARGV[1]
local wait = full_at - now - ARGV[1] * ARGV[2]
if wait > 0 then return wait end
redis.call('SET', KEYS[1], string.format('%.0f', full_at), 'PX', math.ceil((full_at - now) / 1e3))
return 0
"""


class _LocalBuckets:
    def __init__(self, interval: int, burst: int) -> None:
        self._interval, self._burst = interval, burst
        self._full_at: OrderedDict[str, int] = OrderedDict()

    def take(self, key: str) -> int:
        now = time.monotonic_ns() // 1000
        full_at = max(now, self._full_at.pop(key, 0))
        wait = max(0, full_at - now - self._interval * (self._burst - 1))
        self._full_at[key] = full_at if wait else full_at + self._interval
        if len(self._full_at) > MAX_BUCKETS:
            self._full_at.popitem(last=False)
        return wait


class _SharedBuckets:
    def __init__(self, url: str, interval: int, burst: int) -> None:
        from valkey.asyncio import BlockingConnectionPool, Valkey

        pool = BlockingConnectionPool.from_url(url, max_connections=_VALKEY_CONNECTIONS)
        self._client = Valkey.from_pool(pool)
        self._take = self._client.register_script(_TAKE)
        self._shape = (interval, burst)
        self._resting_until = 0.0

    async def take(self, key: str) -> int | None:
        """None while Valkey does not answer."""
        if time.monotonic() < self._resting_until:
            return None
        name = _PREFIX + hashlib.sha256(key.encode(errors="replace")).hexdigest()
        try:
            async with asyncio.timeout(_VALKEY_SECONDS):
                wait = int(await self._take([name], self._shape))
        except Exception as error:  # a garbled reply can raise nearly anything in the client
            if not self._resting_until:
                log.warning(
                    "Valkey is unavailable, so each process limits alone",
                    extra={"error": type(error).__name__},
                )
            self._resting_until = time.monotonic() + _VALKEY_REST_SECONDS
            return None
        if self._resting_until:
            log.info("Valkey holds the rate limit again")
            self._resting_until = 0.0
        return wait

    async def aclose(self) -> None:
        await self._client.aclose()


class RateLimit:
    def __init__(self, settings: Settings) -> None:
        self._rate, self._burst = settings.mcp_rate_limit_rps, settings.rate_limit_burst
        self._exempt = settings.mcp_rate_limit_exempt
        interval = max(1, round(1e6 / self._rate)) if self._rate else 0
        self._local = _LocalBuckets(interval, self._burst)
        url = settings.valkey_url
        self._shared = _SharedBuckets(url, interval, self._burst) if url and self._rate else None

    async def wait(self, identity: str, address: str) -> float:
        """0 when the request may pass; else the seconds until one would."""
        if not self._rate or identity in self._exempt:
            return 0
        key = f"identity {identity}" if identity else f"address {address}"
        wait = await self._shared.take(key) if self._shared else None
        return (self._local.take(key) if wait is None else wait) / 1e6

    def describe(self) -> str:
        if not self._rate:
            return "off"
        scope = "shared through Valkey" if self._shared else "in this process"
        return f"{self._rate:g} a second, burst {self._burst}, {scope}"

    async def aclose(self) -> None:
        if self._shared:
            await self._shared.aclose()
