"""The hosted APIs' own clients. Each script asserts what it gets."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.agent import found
from tests.support.clients import node_with, python_with, untraced
from tests.support.http import token_of, tokens_for
from tests.support.web import Response

FOLDER = Path(__file__).parent / "clients"


@pytest.fixture
def run(serve, mill, searxng, forbidden, release, new_web):
    """Runs a script. A request to anywhere but loopback would go to a proxy that refuses it."""
    usual = searxng.routes["/search"]
    searxng["/search"] = lambda r: {"broken": Response("", 500), "nothing": found()}.get(
        r.params["q"], usual
    )
    mill["/slow"] = mill.routes.pop("*")
    limits = {
        "MCP_RATE_LIMIT_RPS": 0.001,
        "MCP_RATE_LIMIT_BURST": 5,
        "MCP_RATE_LIMIT_EXEMPT": "app",
    }
    server = serve(MCP_AUTH_TOKENS=tokens_for("app", "hasty"), **limits)
    for _ in range(5):
        server.request("POST", "/v1/rerank", token_of("hasty"), json={})
    given = {"server": server.url, "site": mill.url, "forbidden": forbidden.url}
    given |= {"key": token_of("app"), "spent": token_of("hasty")}
    proxy = new_web()
    env = untraced() | dict.fromkeys(("http_proxy", "https_proxy"), proxy.url)

    def script(*command):
        env["no_proxy"] = "127.0.0.1"
        assert subprocess.call([*command, json.dumps(given)], env=env) == 0
        assert not proxy.requests and not forbidden.requests

    return script


def test_the_python_clients_of_tavily_langchain_and_firecrawl(run, tmp_path):
    run(python_with(FOLDER / "requirements.txt", tmp_path), FOLDER / "client.py")


def test_tavilys_javascript_client(run, tmp_path):
    node, folder = node_with(FOLDER, tmp_path)
    run(node, folder / "client.mjs")
