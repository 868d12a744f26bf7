"""Stops a page from steering an agent into carrying data out in a URL.

An address that could hold data is read only if this caller was shown it.
"""

import logging
import re
from collections import OrderedDict
from collections.abc import Iterable
from typing import Literal
from urllib.parse import unquote

from searchwell import urls
from searchwell.errors import Refused

log = logging.getLogger(__name__)

MAX_SHOWN = 10_000  # for each caller
MAX_CALLERS = 1000
_MAX_PATH_BYTES = 200
_MAX_PART_CHARS = 64
_RUN = re.compile(r"[a-z0-9]{24,}", re.IGNORECASE)


class Provenance:
    def __init__(self, mode: Literal["enforce", "strict", "log"], trusted: Iterable[str]) -> None:
        """A trusted `*.a.example` means its subdomains alone."""
        self._mode, self._trusted = mode, {host.lower() for host in trusted}
        self._trusted_below = tuple(host[1:] for host in self._trusted if host.startswith("*."))
        self._shown: OrderedDict[str, OrderedDict[int, None]] = OrderedDict()

    def keys(self, addresses: Iterable[str]) -> list[int]:
        """What to remember of these addresses. Any thread may ask."""
        return list(filter(None, map(self._guarded_key, dict.fromkeys(addresses))))[:MAX_SHOWN]

    def show(self, identity: str, keys: Iterable[int]) -> None:
        shown = self._shown.setdefault(identity, OrderedDict())
        self._shown.move_to_end(identity)
        for key in keys:
            shown[key] = None
            shown.move_to_end(key)
        while len(shown) > MAX_SHOWN:
            shown.popitem(last=False)
        if len(self._shown) > MAX_CALLERS:
            self._shown.popitem(last=False)

    def check(self, identity: str, address: str) -> None:
        key = self._guarded_key(address)
        if key is None or key in self._shown.get(identity, ()):
            return
        if self._mode != "log":
            raise Refused(
                "This address could carry data out, and no search or page showed it to you (rule "
                "provenance, FETCH_URL_PROVENANCE). Read a page that links to it, or search.",
                rule="provenance",
            )
        log.warning("reading an address that was not shown", extra={"identity": identity})

    def _guarded_key(self, address: str) -> int | None:
        """None for an address that anyone may read."""
        url = urls.try_parse(address)
        if url is None or url.host in self._trusted or url.host.endswith(self._trusted_below):
            return None
        path = unquote(url.path.rstrip("/") + url.route)  # a page's scripts are given the route
        if self._mode == "strict" or url.query or "?" in url.route or _is_opaque(url.host, path):
            return hash((url.origin, path, unquote(url.query)))
        return None


def _is_opaque(host: str, path: str) -> bool:
    if len(path.encode(errors="replace")) > _MAX_PATH_BYTES:
        return True
    parts = [*host.split("."), *path.split("/")]
    return any(len(part) > _MAX_PART_CHARS for part in parts) or any(
        not run.isalpha() for run in _RUN.findall(f"{host}/{path}")
    )
