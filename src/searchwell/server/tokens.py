"""Who a static bearer token belongs to."""

import logging
from pathlib import Path

from searchwell.errors import BadSetting
from searchwell.settings import Settings
from searchwell.settings.tokens import TokenTable, digest, token_file
from searchwell.text import counted
from searchwell.watch import WatchedFile

log = logging.getLogger(__name__)


class _TokenFile(WatchedFile[TokenTable]):
    """Never falls back on the last good file, which may hold a token that was just revoked."""

    def __init__(self, path: Path) -> None:
        self._started = False
        super().__init__("MCP_AUTH_TOKEN_FILE", path, self._read)
        self._started = True

    def _read(self, data: bytes) -> TokenTable:
        table = token_file(data)
        if self._started and table.problems:
            log.warning("skipping bad lines of the token file", extra={"error": table.problems[:5]})
            return table
        return table.checked()

    def _load(self) -> TokenTable:
        try:
            return super()._load()
        except BadSetting as error:
            if not self._started:
                raise
            log.error("the token file's tokens are refused", extra={"error": str(error)})
            return TokenTable()


class Tokens:
    """Raises BadSetting when the settings would let nobody in."""

    def __init__(self, settings: Settings) -> None:
        tables = filter(None, (settings.mcp_auth_token, settings.mcp_auth_tokens))
        self._fixed = {key: name for table in tables for key, name in table.identities.items()}
        path = settings.mcp_auth_token_file
        self._file = _TokenFile(path) if path else None
        if not (self._fixed or self._from_file() or settings.mcp_oauth_issuer):
            raise BadSetting(
                "MCP_PORT is set, and there is no token. Set MCP_AUTH_TOKEN (make one with "
                "`openssl rand -hex 32`), MCP_AUTH_TOKENS, MCP_AUTH_TOKEN_FILE or MCP_OAUTH_ISSUER."
            )

    def identity(self, token: bytes) -> str | None:
        # The time that a look-up by digest takes tells nothing about a token.
        key = digest(token)
        return self._from_file().get(key) or self._fixed.get(key)

    def knows(self, word: str) -> bool:
        return self.identity(word.encode(errors="replace")) is not None

    def describe(self) -> str:
        table = self._fixed | self._from_file()
        identities = counted(len(set(table.values())), "identity", "identities")
        return f"{counted(len(table), 'token')} for {identities}"

    def _from_file(self) -> dict[bytes, str]:
        return self._file.current().identities if self._file else {}


def check_tokens(settings: Settings) -> str:
    """What the token settings hold, or a BadSetting that says what is wrong with them."""
    return Tokens(settings).describe()
