"""A client for one service that the operator configured. It reaches that origin and no other."""

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, SecretStr, ValidationError

from searchwell.errors import ServiceDown, Unavailable
from searchwell.net import wire
from searchwell.telemetry.observe import current_call, observe
from searchwell.text import one_line

M = TypeVar("M", bound=BaseModel)

MAX_REPLY_BYTES = 20_000_000
_CONNECT_SECONDS = 3
_MAX_REDIRECTS = 3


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
            raise Unavailable(
                f"{self.service.name} sent a reply that is not the JSON expected. "
                f"Check that {self.service.setting} points at it.",
                quote=self.excerpt,
            ) from None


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
    ) -> None:
        self.name, self.setting = name, setting
        base = httpx2.URL(base_url)
        self._auth = auth or ((base.username, base.password) if base.userinfo else None)
        self._base = base.copy_with(userinfo=b"", query=None, fragment=None)
        self.url = str(self._base).rstrip("/")
        self._timeout, self._headers, self._rest = timeout, headers, rest
        self._down_until = 0.0

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=self._headers,
            auth=self._auth,
            verify=wire.tls_context(),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def aclose(self) -> None:
        if "_client" in self.__dict__:
            await self._client.aclose()

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str | int] | None = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        max_bytes: int = MAX_REPLY_BYTES,
        follow: bool = True,
    ) -> ServiceReply:
        """Any status is a reply. Only a redirect within the service is followed."""
        if time.monotonic() < self._down_until:
            raise ServiceDown(f"{self.name} did not answer a moment ago, so it was passed over.")
        seconds = timeout or self._timeout
        request = self._client.build_request(
            method, self.url + path, params=params, json=json, headers=headers
        )
        current_call().hosts.add(self._base.host)
        with observe("service", service=self.name, path=path) as event:
            try:
                async with asyncio.timeout(seconds):
                    reply = await self._send(request, max_bytes, _MAX_REDIRECTS if follow else 0)
            except (httpx2.HTTPError, OSError) as error:
                self._down_until = time.monotonic() + self._rest
                raise self._down(error, seconds) from error
            event.set(status=reply.status)
            return reply

    async def _send(self, request: httpx2.Request, max_bytes: int, redirects: int) -> ServiceReply:
        response = await self._client.send(request, stream=True)
        try:
            body = await wire.read_body(response, max_bytes)
        finally:
            await response.aclose()
        if body is None:
            raise Unavailable(f"{self.name} sent more than {max_bytes:,} bytes.")
        if redirects and (onward := response.next_request) and self._is_own(onward.url):
            return await self._send(onward, max_bytes, redirects - 1)
        return ServiceReply(self, response.status_code, response.headers, body)

    def _is_own(self, url: httpx2.URL) -> bool:
        same_place = (url.host, url.port) == (self._base.host, self._base.port)
        return same_place and url.scheme in (self._base.scheme, "https")

    def _down(self, error: Exception, seconds: float) -> ServiceDown:
        fix = f"Check that it is running and that {self.setting} is right."
        if wire.is_untrusted_certificate(error):
            cause, fix = "has a TLS certificate that is not trusted", wire.TRUST_ADVICE
        elif isinstance(error, TimeoutError):
            cause = f"did not answer within {seconds:.3g} s"
        elif isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            cause = "cannot be reached"
        else:
            cause = "sent a broken reply"
        return ServiceDown(f"{self.name} at {self.url} {cause}. {fix}", quote=str(error)[:200])
