"""Settings, read from the environment. Each is declared once, in the file of its group."""

import re
from collections.abc import Iterator, Mapping
from typing import get_args
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr, ValidationError, field_validator

from searchwell import __version__
from searchwell.errors import BadSetting
from searchwell.settings.browsing import Browsing
from searchwell.settings.cascade import Cascade
from searchwell.settings.extracting import Extracting
from searchwell.settings.fetching import Fetching
from searchwell.settings.general import General
from searchwell.settings.observing import Observing
from searchwell.settings.profiles import PROFILES
from searchwell.settings.ranking import Ranking
from searchwell.settings.searching import Searching
from searchwell.settings.serving import Serving
from searchwell.settings.storing import Storing
from searchwell.settings.summarising import Summarising
from searchwell.settings.tokens import TokenTable


class Settings(
    General,
    Searching,
    Ranking,
    Summarising,
    Fetching,
    Cascade,
    Browsing,
    Extracting,
    Storing,
    Serving,
    Observing,
):
    # Fields that the operator set, as against those that a profile filled in.
    _given: frozenset[str] = frozenset()

    @field_validator("ollama_api_key", "firecrawl_api_key", "crawl4ai_api_token", "github_token")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        if not re.fullmatch("[ -~]+", key.get_secret_value()):
            raise ValueError("paste it again, with no curly quote, line break or hidden character")
        return key

    def was_given(self, name: str) -> bool:
        return name in self._given

    @classmethod
    def is_secret(cls, name: str) -> bool:
        return _holds_secret(cls.model_fields[name].annotation)

    @property
    def agent(self) -> str:
        return self.user_agent or f"{self.profile.server_name}/{__version__}"

    @property
    def search_ttl(self) -> int:
        return self.cache_ttl_seconds if self.profile.cache_ttl_means == "searches" else 0

    @property
    def page_ttl(self) -> int:
        if self.profile.cache_ttl_means == "pages":
            return self.cache_ttl_seconds
        return self.fetch_cache_ttl_seconds

    def secrets(self) -> Iterator[str]:
        """Every secret value, credentials inside URLs included."""
        for name, value in self:
            if isinstance(value, SecretStr):
                yield value.get_secret_value()
            elif isinstance(value, str) and name.endswith(("_url", "_proxy", "_endpoint")):
                parts = urlsplit(value)
                if secret := parts.password or parts.username:
                    yield from {secret, unquote(secret)}
        for header in self.otlp_headers.values():
            yield from {header, header.rpartition(" ")[2]}


def _holds_secret(annotation: object) -> bool:
    secret = annotation is SecretStr or annotation is TokenTable
    return secret or any(map(_holds_secret, get_args(annotation)))


def load(environ: Mapping[str, str]) -> Settings:
    if not _trim("searxng_url", environ.get("SEARXNG_URL", "unset")):
        raise BadSetting(
            "SEARXNG_URL is set but empty, which usually means a failed substitution. "
            "Set it to your SearXNG's address, or remove it."
        )
    given = {
        name: value
        for name in Settings.model_fields
        if (value := _trim(name, environ.get(name.upper(), "")))
    }
    profile = PROFILES.get(given.get("mcp_profile", "").lower(), PROFILES["default"])
    defaults = {name.lower(): value for name, value in profile.defaults.items()}
    try:
        settings = Settings.model_validate(defaults | given)
    except ValidationError as error:
        # Values are never quoted: one may be a secret.
        problems = {
            f"{str(e['loc'][0]).upper()}: " if e["loc"] else "": e["msg"] for e in error.errors()
        }
        lines = [name + text.removeprefix("Value error, ") for name, text in problems.items()]
        raise BadSetting("Malformed setting. " + "; ".join(lines)) from None
    settings._given = frozenset(given)
    return settings


def _trim(name: str, value: str) -> str:
    """Env files saved on Windows, or read by Docker, leave a CR or quotes around a value."""
    if name == "auth_password":
        return value.rstrip("\r\n")
    value = value.strip()
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1].strip() if quoted else value
