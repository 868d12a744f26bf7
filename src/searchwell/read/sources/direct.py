"""A plain GET to the live site."""

from searchwell.errors import BadStatus
from searchwell.extract.extractor import Extractor
from searchwell.models import Payload
from searchwell.net.egress import Egress
from searchwell.net.wire import read_body
from searchwell.read.source import Request

_HEADERS = {"Accept": "text/html, application/xhtml+xml, */*;q=0.8"}
_WALL_STATUSES = (403, 429, 503)
_MAX_WALL_BYTES = 500_000


class Direct:
    name = "direct"

    def __init__(self, egress: Egress, extractor: Extractor) -> None:
        self._egress, self._extractor = egress, extractor

    def accepts(self, request: Request) -> bool:
        return True

    async def fetch(self, request: Request) -> Payload:
        async with self._egress.get(request.url, headers=_HEADERS, check=request.check) as got:
            status, label = got.response.status_code, got.response.headers.get("content-type", "")
            if status in (200, 203):
                body = await got.read(self._extractor.limit_for(label, got.url.href))
            elif status in _WALL_STATUSES and "html" in label:
                # The reader tells a wall from a plain refusal by what the page says.
                body = await read_body(got.response, _MAX_WALL_BYTES) or b""
            else:
                raise BadStatus(status)
            return Payload(got.url.href, body, label, status, got.hops)
