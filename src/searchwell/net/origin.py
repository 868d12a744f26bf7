"""HTTP with one configured address. A bare pool keeps no cookies, and costs less than a client."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, urlencode

import httpcore2
import httpx2

from searchwell.net import wire
from searchwell.net.proxies import environment_proxy

Params = Mapping[str, str | int | list[str]]

_CONNECT_SECONDS = 3
_MAX_CONNECTIONS = 64
_IDLE_SECONDS = 4  # many servers hang up after 5
_URL_MARKS = "%/?:@!$&'()*+,;=[]"
_USUAL_HEADERS = {"User-Agent": "searchwell", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}


class Request(NamedTuple):
    method: str
    scheme: str
    target: str
    json: bytes | None


class Origin:
    def __init__(
        self,
        base_url: str,
        *,
        headers: Mapping[str, str],
        auth: tuple[str, str] | None,
        proxy: str | None,
    ) -> None:
        given = httpx2.URL(base_url)
        self._base = base = given.copy_with(userinfo=b"", query=None, fragment=None)
        self.url, self.host, self._proxy = str(base).rstrip("/"), base.host, proxy
        self._prefix = base.raw_path.decode().rstrip("/")
        headers = {"Host": base.netloc.decode(), **_USUAL_HEADERS, **headers}
        if auth := auth or ((given.username, given.password) if given.userinfo else None):
            headers["Authorization"] = f"Basic {b64encode(':'.join(auth).encode()).decode()}"
        self._headers = [(name.encode(), value.encode()) for name, value in headers.items()]

    @cached_property
    def _pool(self) -> httpcore2.AsyncConnectionPool:
        return httpcore2.AsyncConnectionPool(
            ssl_context=wire.tls_context(),
            proxy=wire.proxy(self._proxy or environment_proxy(self._base)),
            max_connections=_MAX_CONNECTIONS,
            keepalive_expiry=_IDLE_SECONDS,
        )

    async def aclose(self) -> None:
        if "_pool" in self.__dict__:
            await self._pool.aclose()

    def request(self, method: str, path: str, params: Params | None, json: bytes | None) -> Request:
        query = f"?{urlencode(params, doseq=True)}" if params else ""
        path = self._prefix + quote(path, _URL_MARKS)
        return Request(method, self._base.scheme, (path or "/") + query, json)

    async def send(
        self, request: Request, max_bytes: int, redirects: int
    ) -> tuple[httpx2.Response, bytes | None]:
        """The last response, and its body unless that is over `max_bytes`."""
        method, scheme, target, json = request
        host, port = self._base.raw_host, self._base.port
        async with self._pool.stream(
            method,
            httpcore2.URL(scheme=scheme, host=host, port=port, target=target),
            headers=self._headers + ([(b"Content-Type", b"application/json")] if json else []),
            content=json,
            extensions={"timeout": {"connect": _CONNECT_SECONDS}},
        ) as raw:
            response = wire.decoding(raw)
            body = await wire.read_body(response, max_bytes)
        if redirects and (onward := self._redirected(request, response)):
            return await self.send(onward, max_bytes, redirects - 1)
        return response, body

    def _redirected(self, request: Request, response: httpx2.Response) -> Request | None:
        """Only a redirect to this host and port is followed."""
        if not response.has_redirect_location:
            return None
        try:
            asked = self._base.copy_with(scheme=request.scheme, raw_path=request.target.encode())
            url = asked.join(response.headers["location"])
        except (httpx2.InvalidURL, ValueError):
            return None
        same_place = (url.raw_host, url.port) == (self._base.raw_host, self._base.port)
        if not same_place or url.scheme not in (self._base.scheme, "https"):
            return None
        onward = request._replace(scheme=url.scheme, target=url.raw_path.decode())
        if response.status_code in (307, 308):
            return onward
        return onward._replace(method="GET", json=None)
