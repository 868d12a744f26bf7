"""An OAuth resource server: JWT access tokens, checked against their issuer's keys."""

import asyncio
import logging
import time
from collections.abc import Sequence, Set
from contextlib import aclosing, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import jwt
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from searchwell import urls
from searchwell.errors import Refused, Unavailable
from searchwell.net.service import Service
from searchwell.server.replies import json_reply
from searchwell.server.tokens import Caller
from searchwell.settings import Settings
from searchwell.text import counted

M = TypeVar("M", bound=BaseModel)
log = logging.getLogger(__name__)

# With a symmetric algorithm, whoever can read the issuer's keys could sign.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA"]
_CLOCK_SKEW_SECONDS = 5
_REFRESH_SECONDS = 300
_ASK_AGAIN_SECONDS = 5  # tokens with unknown keys cannot make us hammer the issuer
_TIMEOUT_SECONDS = 5
_MAX_DOCUMENT_BYTES = 1_000_000
# These ask the issuer for a refresh token, and for whatever the client has been granted.
_NEVER_IN_A_TOKEN = ("offline_access", ".default")


class _Metadata(BaseModel):
    issuer: str
    jwks_uri: str


class _KeySet(BaseModel):
    keys: list[dict[str, Any]]


class OAuth:
    PATH = "/.well-known/oauth-protected-resource"

    def __init__(self, issuer: str, audience: str, settings: Settings) -> None:
        self._issuer, self._audience, self.scopes = issuer, audience, settings.mcp_oauth_scopes
        self._claim = settings.mcp_oauth_identity_claim
        self._groups_claim = settings.mcp_oauth_groups_claim
        self._keys: list[jwt.PyJWK] = []
        self._asking = asyncio.Lock()
        self._quiet_until = 0.0

    async def caller(self, token: bytes) -> Caller:
        """Raises Refused for a bad token, and Unavailable when there are no keys to judge it by."""
        claims = self._claims(token)
        if claims is None:  # the issuer may have a new key
            await self._look_again()
            claims = self._claims(token)
        if not self._keys:
            raise Unavailable("the OAuth issuer's keys cannot be loaded; try again shortly")
        if claims is None:
            raise Refused("none of the issuer's keys signed the token")
        if not (name := claims.get(self._claim)) or not isinstance(name, str):
            raise Refused(f"the token has no {self._claim} claim (MCP_OAUTH_IDENTITY_CLAIM)")
        held = {*_words(claims.get("scope")), *_words(claims.get("scp"))}
        return Caller(
            f"oauth:{name}",  # a static identity ends at its first colon, so none can equal this
            _groups(claims, self._groups_claim) if self._groups_claim else (),
            has_scopes=all(_is_held(scope, held) for scope in self.scopes),
        )

    async def keep_fresh(self) -> None:
        """So that a withdrawn key stops working, and no call waits for a routine refresh."""
        while True:
            async with self._asking:
                await self._refresh()
            await asyncio.sleep(_REFRESH_SECONDS)

    async def metadata(self, request: Request) -> Response:
        if not self._keys:
            await self._look_again()  # clients compare the issuer's name letter for letter
        resource = self._resource(request, request.scope["path"].removeprefix(self.PATH))
        return json_reply(
            {
                "resource": resource,
                "authorization_servers": [self._issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": self.scopes} if self.scopes else {}),
            }
        )

    def metadata_url(self, request: Request) -> str:
        parts = urlsplit(self._resource(request, request.scope["path"]))
        return f"{parts.scheme}://{parts.netloc}{self.PATH}{parts.path.rstrip('/')}"

    def _resource(self, request: Request, path: str) -> str:
        """Some issuers want an audience that is no URL; then we are whatever the caller asked."""
        if self._audience.startswith(("https://", "http://")):
            return self._audience
        return str(request.base_url).rstrip("/") + ("/mcp" if path == "/mcp" else "")

    def _claims(self, token: bytes) -> dict[str, Any] | None:
        """None when no key that we hold signed it."""
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise Refused("the token is not signed with a public-key algorithm")
            for key in self._keys:
                if key.algorithm_name == header["alg"] and header.get("kid") in (None, key.key_id):
                    try:
                        return self._decode(token, key)
                    except jwt.InvalidSignatureError:
                        continue
        except jwt.DecodeError:
            raise Refused("unknown token") from None
        except jwt.PyJWTError as error:
            raise Refused("the token is not valid", quote=str(error)[:200]) from None
        return None

    def _decode(self, token: bytes, key: jwt.PyJWK) -> dict[str, Any]:
        return jwt.decode(
            token,
            key,
            _ALGORITHMS,
            audience=self._audience,
            issuer=self._issuer,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp"], "verify_iat": False},
        )

    async def _look_again(self) -> None:
        held = self._keys
        async with self._asking:
            if self._keys is held and time.monotonic() >= self._quiet_until:
                await self._refresh()
                self._quiet_until = time.monotonic() + _ASK_AGAIN_SECONDS

    async def _refresh(self) -> None:
        try:
            self._issuer, self._keys = await _discover(self._issuer)
        except Unavailable as error:
            log.warning("OAuth keys not refreshed", extra={"error": error.in_full()})


def _words(claim: object) -> list[str]:
    return claim.split() if isinstance(claim, str) else _texts(claim)


def _texts(claim: object) -> list[str]:
    return [item for item in (claim if isinstance(claim, list) else [claim]) if type(item) is str]


def _is_held(scope: str, held: Set[str]) -> bool:
    """Entra ID is asked for `api://app/read`, and writes `read`."""
    name = scope.rpartition("/")[2]
    return scope in held or name in held or name in _NEVER_IN_A_TOKEN


def _groups(claims: dict[str, Any], name: str) -> list[str]:
    value: object = claims
    for step in [name] if name in claims else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return _texts(value)


async def check_issuer(issuer: str) -> str:
    """What the issuer publishes, or an Unavailable that says what is wrong with it."""
    name, keys = await _discover(issuer)
    return f"{name} publishes {counted(len({key.key_id for key in keys}), 'signing key')}"


async def _discover(issuer: str) -> tuple[str, list[jwt.PyJWK]]:
    """The issuer's name as it spells it, final slash included, and its signing keys."""
    issuer = issuer.rstrip("/")
    scheme, host, path, *_ = urlsplit(issuer)
    metadata = await _get(
        _Metadata,
        f"{issuer}/.well-known/openid-configuration",
        f"{scheme}://{host}/.well-known/oauth-authorization-server{path}",
    )
    if metadata.issuer.rstrip("/") != issuer:
        raise Unavailable(
            "The OAuth issuer goes by another name. Set MCP_OAUTH_ISSUER to that.",
            quote=metadata.issuer[:200],
        )
    if not metadata.jwks_uri.startswith(("https://", f"{scheme}://")):
        raise Unavailable("The OAuth issuer's jwks_uri is not an https URL. Fix it there.")
    published = await _get(_KeySet, metadata.jwks_uri)
    keys = []
    for key in published.keys:
        if key.get("use") != "enc":
            with suppress(Exception):  # a malformed key raises whatever its parser meets
                keys += [jwt.PyJWK(key, algorithm) for algorithm in _algorithms_of(key)]
    if not keys:
        raise Unavailable("The OAuth issuer publishes no usable signing key.")
    return metadata.issuer, keys


def _algorithms_of(key: dict[str, Any]) -> Sequence[str | None]:
    """A curve implies its algorithm. An RSA key that names none may be used with any."""
    is_open = key.get("kty") == "RSA" and not key.get("alg")
    return [name for name in _ALGORITHMS if name[:2] in ("RS", "PS")] if is_open else [None]


async def _get(shape: type[M], *places: str) -> M:
    """The document at the first of `places` that has one."""
    for place in places:
        if (url := urls.try_parse(place)) is None:
            raise Unavailable("The OAuth issuer names a malformed URL.", quote=place[:200])
        scheme, host, path, query, _ = urlsplit(url.href)
        service = Service(
            "The OAuth issuer",
            f"{scheme}://{host}",
            setting="MCP_OAUTH_ISSUER",
            timeout=_TIMEOUT_SECONDS,
        )
        async with aclosing(service):
            target = f"{path}?{query}" if query else path
            reply = await service.request("GET", target, max_bytes=_MAX_DOCUMENT_BYTES)
        if reply.status == 200:
            return reply.parse(shape)
    raise Unavailable(
        f"The OAuth issuer returned HTTP {reply.status}. Check that MCP_OAUTH_ISSUER is the `iss` "
        "of its tokens.",
        quote=" or ".join(places),
    )
