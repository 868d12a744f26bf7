"""The shipped examples, with only their addresses and paths changed, before the real server."""

import os
import ssl
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
import trustme
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.agent import found, hit
from tests.support.http import TOKEN, serving
from tests.support.programs import free_port, listening, require
from tests.support.web import article

DEPLOY = Path(__file__).parents[2] / "deploy"


def example(name, changes):
    text = (DEPLOY / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


@contextmanager
def nginx(folder, port, upstream):
    site = example(
        "nginx.conf",
        {
            "listen 443": f"listen 127.0.0.1:{port}",
            "127.0.0.1:8080": upstream,
            "/etc/ssl/searchwell": str(folder),
        },
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {scratch}\n{site} }}"
    )
    program = require("nginx", "apt-get install nginx")
    with listening([program, "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield


@contextmanager
def caddy(folder, port, upstream):
    own = f"https://127.0.0.1:{port} {{\ntls {folder}/fullchain.pem {folder}/privkey.pem"
    site = example("Caddyfile", {"search.example.org {": own, "127.0.0.1:8080": upstream})
    options = "admin off\nauto_https off\nocsp_stapling off\ndefault_bind 127.0.0.1"
    options += "\nservers {\nprotocols h1 h2\n}"  # `free_port` holds the UDP port
    (folder / "Caddyfile").write_text(f"{{\n{options}\n}}\n{site}")
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(folder))
    program = require("caddy", "apt-get install caddy")
    with listening([program, "run"], port, cwd=folder, env=os.environ | homes):
        yield


@pytest.fixture(params=[nginx, caddy])
async def proxied(request, environment, tmp_path):
    """An HTTPS client of the proxy."""
    authority, trust, port = trustme.CA(), ssl.create_default_context(), free_port()
    authority.configure_trust(trust)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "fullchain.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "privkey.pem")
    with (
        serving(environment(MCP_TRUSTED_PROXIES="127.0.0.1")) as server,
        request.param(tmp_path, port, f"127.0.0.1:{server.port}"),
    ):
        url = f"https://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {TOKEN}", "Origin": url}
        async with httpx2.AsyncClient(
            base_url=url, headers=headers, verify=trust, timeout=60, trust_env=False
        ) as http:
            yield http


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_progress_reaches_the_client_while_the_call_still_runs(proxied, searxng, site, mode):
    heard = threading.Event()

    async def on_progress(*_):
        heard.set()

    # SearXNG answers only after the client has heard progress, so a buffer would fail the call.
    searxng["/search"] = lambda _: found(hit(f"{site.url}/page")) if heard.wait(60) else found()
    site["/page"] = article("A zvol is a block device.")
    transport = streamable_http_client(str(proxied.base_url.join("/mcp")), http_client=proxied)
    async with Client(transport, mode=mode) as client:
        result = await client.call_tool(
            "search_and_summarize", {"query": "zvol"}, progress_callback=on_progress
        )
    assert "A zvol is a block device." in result.content[0].text
