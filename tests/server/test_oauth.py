import time
from unittest.mock import AsyncMock
from urllib.parse import unquote

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client

from searchwell.errors import Unavailable
from searchwell.server.oauth import check_issuer
from tests.support.http import TOKEN, eventually
from tests.support.web import Response

AUDIENCE = "https://search.example/mcp"
OPENID = "/realm/.well-known/openid-configuration"


class Issuer:
    def __init__(self, web):
        self.web, self.url, self._rotations = web, f"{web.url}/realm/", 0
        web[OPENID] = {"issuer": self.url, "jwks_uri": f"{web.url}/keys?policy=1"}
        self.rotate("RS256")

    def rotate(self, algorithm):
        self._rotations += 1
        self._algorithm, self.kid = algorithm, f"key-{self._rotations}"
        is_rsa = algorithm == "RS256"
        self.key = (
            rsa.generate_private_key(65537, 2048)
            if is_rsa
            else ec.generate_private_key(ec.SECP256R1())
        )
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.key.public_key(), as_dict=True)
        self.web["/keys"] = {"keys": [public | {"kid": self.kid}]}

    def token(self, signed=None, **changes):
        usual = {"iss": self.url, "aud": [AUDIENCE], "sub": "default", "exp": time.time() + 600}
        claims = {name: value for name, value in (usual | changes).items() if value is not None}
        return jwt.encode(claims, *(signed or (self.key, self._algorithm)), {"kid": self.kid})

    @property
    def settings(self):
        return {"MCP_OAUTH_ISSUER": self.url, "MCP_OAUTH_AUDIENCE": AUDIENCE}


@pytest.fixture
def issuer(new_web):
    return Issuer(new_web())


async def test_a_client_finds_the_issuer_and_calls_with_its_token(serve, issuer):
    server = serve(**issuer.settings, MCP_AUTH_TOKEN="", MCP_OAUTH_IDENTITY_CLAIM="email")
    path = "/.well-known/oauth-protected-resource"
    assert server.hello(None).headers["WWW-Authenticate"] == (
        f'Bearer realm="mcp", resource_metadata="https://search.example{path}/mcp"'
    )
    for place in (path, f"{path}/mcp"):
        metadata = server.request("GET", place, None).json()
        assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [issuer.url])
    for mode in ("legacy", "auto"):
        async with server.agent(issuer.token(email="ada@example.org"), mode) as agent:
            await agent.call("search", query="gears")
    identities = [line["identity"] for line in server.logged("search completed")]
    assert identities == ["oauth:ada@example.org"] * 2
    assert [request.params for request in issuer.web.seen("/keys")] == [{"policy": "1"}]


async def test_the_official_client_signs_in_from_the_401_alone(serve, issuer):
    issuer.web.routes[OPENID] |= {
        "authorization_endpoint": f"{issuer.web.url}/authorize",
        "token_endpoint": f"{issuer.web.url}/token",
        "response_types_supported": ["code"],
    }
    issuer.web["/token"] = {"access_token": issuer.token(aud="search"), "token_type": "Bearer"}
    server = serve(**issuer.settings | {"MCP_OAUTH_AUDIENCE": "search"})
    nothing_kept = AsyncMock(**{"get_tokens.return_value": None})
    auth = ClientCredentialsOAuthProvider(
        f"{server.url}/mcp", nothing_kept, "agent", "its secret", issuer=issuer.url
    )
    async with (
        httpx2.AsyncClient(auth=auth, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        assert not (await client.call_tool("search", {"query": "gears"})).is_error
    [asked] = issuer.web.seen("/token")
    assert f"resource={server.url}/mcp" in unquote(asked.body)


def test_bad_tokens_are_refused_and_the_log_says_why(serve, issuer, new_web):
    server = serve(**issuer.settings)
    bad = {
        "expired": issuer.token(exp=time.time() - 60),
        "exp": issuer.token(exp=None),
        "not yet valid": issuer.token(nbf=time.time() + 600),
        "Audience": issuer.token(aud="https://other.example"),
        "Invalid issuer": issuer.token(iss="https://other.example"),
        "no sub claim": issuer.token(sub=None),
        "not signed": issuer.token((None, "none")),
        "public-key": issuer.token(("a secret that anyone could choose!", "HS256")),
        "none of the issuer's keys": issuer.token((Issuer(new_web()).key, "RS256")),
        "unknown token": "not.a.jwt",
    }
    for reason, token in bad.items():
        refused = server.hello(token)
        assert refused.status_code == 401, reason
        assert 'error="invalid_token"' in refused.headers["WWW-Authenticate"]
        assert reason in server.logged("unauthorized request")[-1]["reason"]
        assert token not in server.stderr()


def test_an_issuers_user_is_not_the_static_identity_of_that_name(serve, issuer):
    server = serve(**issuer.settings)
    session = server.session(issuer.token())
    assert server.rpc("ping", TOKEN, session).status_code == 404
    assert server.rpc("ping", issuer.token(jti="renewed"), session).status_code == 200


def test_a_rotated_key_works_at_once_and_the_old_one_stops(serve, issuer):
    server = serve(**issuer.settings)
    old = issuer.token()
    assert server.hello(old).status_code == 200
    issuer.rotate("ES256")
    assert server.hello(issuer.token()).status_code == 200
    assert {server.hello(old).status_code for _ in range(20)} == {401}
    assert len(issuer.web.seen("/keys")) < 10


def test_an_issuer_that_is_down_costs_only_new_keys(serve, issuer):
    issuer.web["/keys"] = Response("<html>", 200)
    server = serve(**issuer.settings)
    assert (server.hello(issuer.token()).status_code, server.hello().status_code) == (503, 200)
    issuer.rotate("ES256")
    token = issuer.token()
    eventually(lambda: server.hello(token).status_code == 200)
    issuer.web["/keys"] = Response("", 500)
    assert server.hello(token).status_code == 200


async def test_the_check_finds_either_kind_of_metadata_or_names_the_fault(issuer):
    metadata = issuer.web.routes.pop(OPENID)
    with pytest.raises(Unavailable, match="HTTP 404"):
        await check_issuer(issuer.url)
    issuer.web["/.well-known/oauth-authorization-server/realm"] = metadata
    assert "1 signing key" in await check_issuer(issuer.url)
    issuer.web["/keys"] = {"keys": [{"kty": "unheard-of"}]}
    with pytest.raises(Unavailable, match="no usable signing key"):
        await check_issuer(issuer.url)
    metadata["issuer"] = "https://other.example"
    with pytest.raises(Unavailable, match="another name"):
        await check_issuer(issuer.url)


def test_a_malformed_key_costs_neither_the_other_keys_nor_the_server(serve, issuer):
    malformed = [{"kty": "oct"}, {"kty": "RSA", "alg": "none"}, {"kty": "RSA", "alg": ["RS256"]}]
    issuer.web.routes["/keys"]["keys"][:0] = malformed
    assert serve(**issuer.settings).hello(issuer.token()).status_code == 200


def test_a_key_that_names_no_algorithm_takes_any_of_its_kind(serve, issuer):
    server = serve(**issuer.settings)
    tokens = [issuer.token((issuer.key, algorithm)) for algorithm in ("RS512", "PS256")]
    assert [server.hello(token).status_code for token in tokens] == [200, 200]


def test_scopes_are_advertised_and_required(serve, issuer):
    scopes = ["api://app/search", "api://app/.default", "offline_access"]
    server = serve(**issuer.settings, MCP_OAUTH_SCOPES=" ".join(scopes))
    metadata = server.request("GET", "/.well-known/oauth-protected-resource", None).json()
    assert metadata["scopes_supported"] == scopes
    assert f'scope="{" ".join(scopes)}"' in server.hello(None).headers["WWW-Authenticate"]
    for claims in ({"scp": "other search"}, {"scope": scopes[0]}, {"scp": ["search"]}):
        assert server.hello(issuer.token(**claims)).status_code == 200
    for claims in ({}, {"scope": "research"}, {"scp": {"search": 1}}):
        reply = server.hello(issuer.token(**claims))
        assert reply.status_code == 403
        assert 'error="insufficient_scope"' in reply.headers["WWW-Authenticate"]
    assert server.hello(TOKEN).status_code == 200


async def test_groups_come_from_the_named_claim(serve, issuer, tmp_path):
    rules = '{"default": {"tools": []}, "groups": {"staff": {"tools": ["search"]}}}'
    (file := tmp_path / "access.json").write_text(rules)
    server = serve(**issuer.settings, ACCESS_FILE=file, MCP_OAUTH_GROUPS_CLAIM="realm.roles")
    for claims, tools in (({"realm": {"roles": ["staff"]}}, ["search"]), ({"groups": "staff"}, [])):
        async with server.agent(issuer.token(**claims)) as agent:
            assert await agent.tool_names() == tools
