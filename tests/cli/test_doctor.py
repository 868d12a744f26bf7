import json
import shlex
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.agent import found, hit
from tests.support.programs import free_port
from tests.support.web import Response


def findings(done):
    return {finding["name"]: finding for finding in json.loads(done.stdout)}


def test_a_sound_set_up_passes(cli, searxng, site, tmp_path):
    searxng["/search"] = found(hit("https://a.example/"))
    site["/api/tags"] = {"models": [{"name": "qwen3:4b-instruct"}, {"name": "qwen3:14b"}]}
    done = cli("doctor", OLLAMA_URL=site.url, AUDIT_LOG_FILE=tmp_path / "audit")
    assert done.returncode == 0, done.stdout
    assert "gave 1 result" in done.stdout
    assert "has qwen3:14b and qwen3:4b" in done.stdout


def test_every_failure_is_listed_with_its_fix(cli, searxng, site, tmp_path):
    searxng["/search"], site["/api/tags"] = Response("", 403), {"models": []}
    (tmp_path / "file").write_text("alice:too-short")
    dead = f"127.0.0.1:{free_port()}"
    done = cli(
        "doctor",
        "--json",
        SEARCHWELL_DATA_DIR=tmp_path / "file",
        MCP_AUTH_TOKEN_FILE=tmp_path / "file",
        DOMAINS_FILE=tmp_path / "file",
        BROWSER_ENABLED="true",
        BROWSER_PATH=tmp_path / "missing",
        RERANK_MODEL="some/model",
        MCP_TOOLS="serch",
        FETCH_PROXY=f"http://me:hunter22@{dead}",
        OLLAMA_URL=site.url,
        VALKEY_URL=f"redis://:hunter22@{dead}",
        NATS_URL=f"nats://{dead}",
        MCP_OAUTH_ISSUER=f"http://{dead}",
        MCP_OAUTH_AUDIENCE="us",
        **dict.fromkeys(
            ("RERANKER_URL", "KIWIX_URL", "CRAWL4AI_URL", "FIRECRAWL_URL"), f"http://{dead}"
        ),
    )
    fixes = {
        "Search": "search.formats",
        "Data folder": "SEARCHWELL_DATA_DIR",
        "Tokens": "32",
        "Tools": "MCP_TOOLS",
        "Page proxy": "FETCH_PROXY",
        "Domain rules": "plain JSON",
        "Browser": "BROWSER_PATH",
        "Model": "searchwell warm",
        "Ollama": "ollama pull",
        "OAuth issuer": "MCP_OAUTH_ISSUER",
    } | {
        n: f"{n.upper()}_URL"
        for n in ("Valkey", "NATS", "Reranker", "Kiwix", "Crawl4AI", "Firecrawl")
    }
    failed = {n: f["detail"] for n, f in findings(done).items() if f["outcome"] == "failed"}
    assert done.returncode == 1
    assert set(failed) == set(fixes)
    assert not {name: failed[name] for name, fix in fixes.items() if fix not in failed[name]}
    assert "hunter22" not in done.stdout + done.stderr


def test_a_refused_ollama_key_is_named(cli, site):
    site["/api/tags"] = Response("", 401)
    done = cli("doctor", "--json", OLLAMA_URL=site.url)
    assert "OLLAMA_API_KEY" in findings(done)["Ollama"]["detail"]


def test_an_error_from_a_library_costs_only_its_own_check(cli, site):
    seen = findings(cli("doctor", "--json", ALL_PROXY=f"ftp://127.0.0.1:{site.port}"))
    assert (seen["Search"]["outcome"], seen["Browser"]["outcome"]) == ("failed", "ok")


def test_a_printed_configuration_has_no_relative_path(cli):
    done = cli("doctor", "--client", "cursor", DOMAINS_FILE="rules.json", RERANK_MODEL=".")
    env = json.loads(done.stdout)["mcpServers"]["searchwell"]["env"]
    assert env["DOMAINS_FILE"] == str(Path("rules.json").absolute())
    assert Path(env["RERANK_MODEL"]).is_absolute()


def test_a_bad_trust_store_is_named(cli, tmp_path):
    done = cli("doctor", "--json", SSL_CERT_FILE=tmp_path / "missing.pem")
    assert "SSL_CERT_FILE" in findings(done)["Trust store"]["detail"]


async def test_a_printed_configuration_starts_the_server(cli, searxng):
    searxng["/search"] = found(hit("https://a.example/"))
    done = cli("doctor", "--client", "Claude Desktop", GITHUB_TOKEN="hunter22")
    assert "hunter22" not in done.stdout
    entry = json.loads(done.stdout)["mcpServers"]["searchwell"]
    async with Client(StdioServerParameters(**entry)) as client:
        assert "a.example" in (await client.call_tool("search", {"query": "x"})).content[0].text


@pytest.mark.parametrize("client", ["claude-code", "cursor", "VS Code", "librechat", "openwebui"])
def test_with_a_port_the_configuration_points_at_it(cli, client):
    done = cli("doctor", "--client", client, MCP_PORT=9123, MCP_AUTH_TOKEN="t" * 40)
    assert "http://localhost:9123/" in " ".join(shlex.split(done.stdout))
    assert "t" * 40 not in done.stdout
