"""Opens any address that a result can have: a web page, or an indexed file."""

from searchwell.document import Document
from searchwell.errors import Refused
from searchwell.local.folder import SCHEME
from searchwell.local.library import Library
from searchwell.read.reader import Reader


class Opener:
    def __init__(self, web: Reader, library: Library | None) -> None:
        self.cache, self._web, self._library = web.cache, web, library

    async def read(
        self,
        address: str,
        *,
        domain_profile: str | None = None,
        refresh: bool = False,
        for_summary: bool = False,
    ) -> Document:
        if not address.lower().startswith(SCHEME):
            return await self._web.read(
                address, domain_profile=domain_profile, refresh=refresh, for_summary=for_summary
            )
        if self._library is None:
            raise Refused("This server has no LOCAL_SOURCES. Pass a web address.")
        return await self._library.open(address)
