import time
from contextlib import nullcontext

import pytest

from searchwell.server import ratelimit
from searchwell.settings import load
from tests.support.http import TOKEN, eventually, token_of, tokens_for
from tests.support.link import FAULTS, Link
from tests.support.valkey import valkey_server
from tests.support.web import article

# Nothing refills while a test runs.
SLOW = {"MCP_RATE_LIMIT_RPS": "0.001", "MCP_RATE_LIMIT_BURST": "3"}


def statuses(server, count, token=TOKEN, **options):
    return [server.hello(token, **options).status_code for _ in range(count)]


def test_each_identity_has_a_burst_of_its_own(serve):
    server = serve(**SLOW, MCP_AUTH_TOKENS=tokens_for("ada", "ci"), MCP_RATE_LIMIT_EXEMPT="ci")
    assert statuses(server, 4, "wrong") == [401, 401, 401, 429]
    assert statuses(server, 1, None, headers={"X-Forwarded-For": "203.0.113.9"}) == [429]
    assert statuses(server, 3) == statuses(server, 3, token_of("ada")) == [200] * 3
    assert statuses(server, 5, token_of("ci")) == [200] * 5

    refused = server.request("POST", "/openwebui/search", json={"query": "gears"})
    assert (refused.status_code, refused.text) == (429, "rate limit exceeded\n")
    assert 800 < int(refused.headers["Retry-After"]) <= 1000
    line = server.logged("rate limit exceeded")[-1]
    assert (line["identity"], line["retry_after"]) == (
        "default",
        int(refused.headers["Retry-After"]),
    )
    assert server.metrics()["mcp_rate_limit_rejections_total"] == 3
    assert server.request("GET", "/health").status_code == 200


def test_a_trusted_proxy_names_the_address(serve):
    server = serve(**SLOW, MCP_TRUSTED_PROXIES="127.0.0.0/24")
    for chain, expected in (
        ("203.0.113.9", [401, 401, 401, 429]),
        ("198.51.100.1, 203.0.113.9", [429]),  # the first is only the caller's own claim
        ("203.0.113.10", [401]),
    ):
        assert statuses(server, len(expected), None, headers={"X-Forwarded-For": chain}) == expected
    assert server.logged("unauthorized request")[-1]["remote"] == "203.0.113.10"


async def test_a_bucket_refills_evenly_and_memory_is_bounded(monkeypatch):
    now = 1000.0
    monkeypatch.setattr(time, "monotonic_ns", lambda: round(now * 1e9))
    limit = ratelimit.RateLimit(load({"MCP_RATE_LIMIT_RPS": "0.8"}))

    async def waits(count):
        return [await limit.wait("ada", "") for _ in range(count)]

    assert await waits(4) == [0, 0, 1.25, 1.25]
    now += 1.5
    assert await waits(2) == [0, 1]
    for number in range(ratelimit.MAX_BUCKETS):
        await limit.wait("", str(number))
    assert await waits(1) == [0]  # forgotten, as the least recently used


def test_two_replicas_share_one_limit(serve):
    with valkey_server() as url:
        one, two = (serve(**SLOW, VALKEY_URL=url) for _ in range(2))
        assert statuses(one, 2) + statuses(two, 2) + statuses(one, 1) == [200, 200, 200, 429, 429]
        assert 800 < int(two.hello().headers["Retry-After"]) <= 1000


def test_a_valkey_that_refuses_the_limit_is_reported_once(serve):
    with valkey_server("--rename-command", "EVAL", "") as url:
        server = serve(**SLOW, VALKEY_URL=url)
        assert statuses(server, 4) == [200, 200, 200, 429]
        assert len(server.logged("rate limit not shared")) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_without_valkey_each_process_limits_alone_until_it_is_back(serve, fault):
    with valkey_server() as url, Link(url) as link:
        server = serve(**SLOW, VALKEY_URL=link.url, MCP_AUTH_TOKENS=tokens_for("ada"))
        assert statuses(server, 1) == [200]
        with link.broken(fault):
            assert statuses(server, 4, token_of("ada")) == [200, 200, 200, 429]
        # Valkey never heard of those, so it is back once this identity gets in again.
        eventually(lambda: statuses(server, 1, token_of("ada")) == [200])


@pytest.mark.parametrize(
    ("settings", "identity", "burst"),
    [
        ({}, "ada", 100),
        ({}, "", 10),
        ({"MCP_PROFILE": "relay", "SEARXNG_URL": "http://127.0.0.1"}, "ada", 10),
        ({"MCP_RATE_LIMIT_RPS": "1"}, "ada", 2),
        ({"MCP_RATE_LIMIT_BURST": "7"}, "ada", 7),
    ],
)
async def test_a_flood_gets_one_burst(monkeypatch, settings, identity, burst):
    monkeypatch.setattr(time, "monotonic_ns", lambda: 10**12)
    limit = ratelimit.RateLimit(load(settings))
    assert [await limit.wait(identity, "") for _ in range(200)].count(0) == burst


def test_closing_a_session_is_never_refused(serve):
    server = serve(**SLOW)
    session = {"Mcp-Session-Id": server.session()}
    assert statuses(server, 3) == [200, 200, 429]
    assert server.request("DELETE", "/mcp", TOKEN, session).status_code == 200


def test_closing_sessions_is_no_way_to_guess_tokens(serve):
    server = serve(**SLOW)
    guesses = [server.request("DELETE", "/mcp", f"guess{n}").status_code for n in range(4)]
    assert guesses == [401, 401, 401, 429]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_list_past_the_burst_is_served_and_paid_for_afterwards(serve, site, is_shared):
    site["*"] = article("Hello.")
    with valkey_server() if is_shared else nullcontext() as url:
        server = serve(**SLOW, VALKEY_URL=url)
        pages = server.request("POST", "/openwebui/load", json={"urls": [site.url] * 5}).json()
        assert [page["page_content"] for page in pages] == ["Hello."] * 5
        assert 2800 < int(server.hello().headers["Retry-After"]) <= 3000
