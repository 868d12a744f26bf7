"""A client for one service that the operator configured. It reaches that origin and no other."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, SecretStr, ValidationError

from searchwell.call import current_call, time_left, within
from searchwell.errors import ServiceDown, Unavailable
from searchwell.net import wire
from searchwell.net.origin import Origin, Params
from searchwell.telemetry.observe import observe
from searchwell.text import one_line

M = TypeVar("M", bound=BaseModel)

MAX_REPLY_BYTES = 20_000_000
REST_SECONDS = 30  # suits a service that has a fallback
_MAX_REDIRECTS = 3
_SHARE = 0.9  # of the time left, so that a hung service is named, and known to be down


@dataclass(frozen=True, slots=True)
class ServiceReply:
    service: "Service"
    status: int
    headers: httpx2.Headers
    body: bytes

    @property
    def excerpt(self) -> str:
        return one_line(self.body[:1000].decode(errors="replace"), 300)

    def parse(self, shape: type[M]) -> M:
        try:
            # Unlike pydantic's own parser, this one accepts half an emoji.
            return shape.model_validate(json.loads(self.body))
        except (ValueError, ValidationError, RecursionError):
            raise self.unexpected("JSON") from None

    def unexpected(self, wanted: str) -> ServiceDown:
        return ServiceDown(
            f"{self.service.name} sent a reply that is not the {wanted} expected. "
            f"Check that {self.service.setting} points at it.",
            quote=self.excerpt,
        )


def bearer(token: SecretStr | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}


class Service:
    """After a failure to answer, the service is passed over for `rest` seconds."""

    def __init__(
        self,
        name: str,
        base_url: str,
        *,
        setting: str,
        timeout: float,
        headers: Mapping[str, str] | None = None,
        auth: tuple[str, str] | None = None,
        rest: float = 0,
        proxy: str | None = None,
    ) -> None:
        self.name, self.setting = name, setting
        self._origin = Origin(base_url, headers=headers or {}, auth=auth, proxy=proxy)
        self.url, self._timeout, self._rest = self._origin.url, timeout, rest
        self._down_until, self._down_because = 0.0, ""

    async def aclose(self) -> None:
        await self._origin.aclose()

    def patience(self, timeout: float | None = None) -> float:
        """Seconds that a request made now would wait."""
        return max(0, min(timeout or self._timeout, time_left() * _SHARE))

    def pause(self, because: str, seconds: float | None = None) -> ServiceDown:
        """Pass the service over for a while. Requests meanwhile fail with the error returned."""
        self._down_until = time.monotonic() + (self._rest if seconds is None else seconds)
        self._down_because = because
        return ServiceDown(because)

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Params | None = None,
        json: Any = None,
        timeout: float | None = None,
        max_bytes: int = MAX_REPLY_BYTES,
        follow: bool = True,
    ) -> ServiceReply:
        """Any status is a reply. Only a redirect within the service is followed."""
        if time.monotonic() < self._down_until:
            raise ServiceDown(self._down_because)
        seconds = self.patience(timeout)
        request = self._origin.request(method, path, params, _encoded(json))
        redirects = _MAX_REDIRECTS if follow else 0
        current_call().touch(self._origin.host)
        with observe("service", service=self.name, path=path) as event:
            try:
                async with within(seconds, at_most=timeout or self._timeout):
                    response, body = await self._origin.send(request, max_bytes, redirects)
            except wire.FAILURES as error:
                self.pause(f"{self.name} did not answer a moment ago, so it was passed over.")
                raise self._down(error, seconds) from error
            if body is None:
                raise Unavailable(f"{self.name} sent more than {max_bytes:,} bytes.")
            event.set(status=response.status_code)
            return ServiceReply(self, response.status_code, response.headers, body)

    def _down(self, error: Exception, seconds: float) -> ServiceDown:
        fix = f"Check that it is running and that {self.setting} is right."
        if wire.is_untrusted_certificate(error):
            cause, fix = "has a TLS certificate that is not trusted", wire.TRUST_ADVICE
        elif isinstance(error, TimeoutError):
            cause = f"did not answer within {seconds:.3g} s"
        elif isinstance(error, wire.UNREACHED):
            cause = "cannot be reached"
        else:
            cause = "sent a broken reply"
        return ServiceDown(f"{self.name} at {self.url} {cause}. {fix}", quote=str(error)[:200])


def _encoded(value: Any) -> bytes | None:
    return None if value is None else json.dumps(value).encode()
