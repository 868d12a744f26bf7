import re
from datetime import timedelta
from typing import Annotated, Self

import durationpy
from pydantic import AfterValidator, PlainValidator, model_validator

from searchwell.settings.fetching import Network
from searchwell.settings.fields import Csv, Group, UserPath, setting, url_of
from searchwell.settings.tokens import TokenTable, listed_tokens, one_token

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*?#@]+")
_HOST = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d+)?")


def _duration(text: str) -> timedelta:
    try:
        duration = durationpy.from_str(text)
    except ValueError:
        duration = timedelta()
    if duration <= timedelta():
        raise ValueError("write a positive duration with its unit, such as 90s, 15m or 1h30m")
    return duration


def _origin(text: str) -> str:
    """As a browser sends it."""
    origin = text.lower().rstrip("/")
    if not _ORIGIN.fullmatch(origin):
        raise ValueError("write each origin as scheme://host or scheme://host:port, with no path")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _host(text: str) -> str:
    if not _HOST.fullmatch(text.lower()):
        raise ValueError("write each as host or host:port, with no scheme or wildcard")
    return text.lower()


def _scopes(given: str | list[str]) -> tuple[str, ...]:
    scopes = (given if isinstance(given, str) else " ".join(given)).replace(",", " ").split()
    if not all(re.fullmatch(r"[!#-\[\]-~]+", scope) for scope in scopes):
        raise ValueError("write the scopes between spaces or commas, with no quotes")
    return tuple(scopes)


Duration = Annotated[timedelta, PlainValidator(_duration)]


class Serving(Group):
    """Serving over HTTP"""

    mcp_port: int | None = setting(None, "Serve HTTP on this port. Unset: stdio.", gt=0, lt=65536)
    mcp_host: str | None = setting(None, "The address to listen on. Unset: all interfaces.")
    mcp_auth_token: Annotated[TokenTable, PlainValidator(one_token)] | None = setting(
        None, "A bearer token, for the identity `default`."
    )
    mcp_auth_tokens: Annotated[TokenTable, PlainValidator(listed_tokens)] | None = setting(
        None, "`identity:token` pairs, between commas."
    )
    mcp_auth_token_file: UserPath | None = setting(
        None, "A file with an `identity:token` pair on each line. A change counts at once."
    )
    mcp_oauth_issuer: Annotated[str, url_of("https", "http")] | None = setting(
        None, "Also accept the JWT access tokens of this OAuth issuer."
    )
    mcp_oauth_audience: str | None = setting(
        None, "The `aud` that an access token must hold: usually this server's public URL."
    )
    mcp_oauth_identity_claim: str = setting("sub", "The claim that names the caller.")
    mcp_oauth_groups_claim: str | None = setting(
        None, "The claim that lists the caller's groups, such as `groups` or `realm_access.roles`."
    )
    mcp_oauth_scopes: Annotated[tuple[str, ...], PlainValidator(_scopes)] = setting(
        (), "Scopes that clients are told to ask for, and that every access token must hold."
    )
    mcp_allowed_origins: Csv[Annotated[str, AfterValidator(_origin)]] = setting(
        (), "Origins whose pages may call this server from a browser, or `*`."
    )
    mcp_allowed_hosts: Csv[Annotated[str, AfterValidator(_host)]] = setting(
        (), "The `Host` values that are served, each with or without a port. Unset: any."
    )
    mcp_trusted_proxies: Csv[Network] = setting(
        (), "Addresses or ranges whose `X-Forwarded-For` and `X-Forwarded-Proto` count."
    )
    mcp_rate_limit_rps: float = setting(
        5, "Requests a second for each identity. 0 turns the limit off.", ge=0, allow_inf_nan=False
    )
    mcp_rate_limit_burst: int | None = setting(
        None,
        "Requests that may come at once. Unset: twice the rate, and at least 100 unless the rate "
        "is under 5 or the profile is `relay`.",
        gt=0,
    )
    mcp_rate_limit_exempt: Csv[str] = setting((), "Identities with no rate limit.")
    mcp_max_calls: int = setting(
        500, "Tool calls under way in one process. One identity may hold half.", gt=0
    )
    mcp_stateless: bool = setting(False, "Keep no sessions, so that any replica can answer.")
    mcp_max_sessions: int = setting(1000, "Sessions open in one process.", gt=0)
    mcp_session_max_age: Duration = setting(
        "168h", "A session ends this long after it began.", validate_default=True
    )
    mcp_session_janitor_interval: Duration = setting(
        "15m", "How often sessions past their age are freed.", validate_default=True
    )

    @model_validator(mode="after")
    def _oauth_is_whole(self) -> Self:
        if bool(self.mcp_oauth_issuer) != bool(self.mcp_oauth_audience):
            raise ValueError("MCP_OAUTH_ISSUER and MCP_OAUTH_AUDIENCE go together: set both.")
        if not self.mcp_oauth_issuer and (self.mcp_oauth_scopes or self.mcp_oauth_groups_claim):
            raise ValueError("MCP_OAUTH_SCOPES and MCP_OAUTH_GROUPS_CLAIM need MCP_OAUTH_ISSUER.")
        return self
