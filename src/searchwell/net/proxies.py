"""The proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY choose for a service."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2


def environment_proxy(url: httpx2.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or any(_exempts(entry.strip(), url) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, url: httpx2.URL) -> bool:
    with suppress(ValueError):  # the standard library's matcher knows no address ranges
        return ip_address(url.host) in ip_network(entry, strict=False)
    exempt = {"no": entry.rpartition("://")[2].replace("*.", ".")}
    return any(
        proxy_bypass_environment(name.decode(), exempt) for name in (url.netloc, url.raw_host)
    )
