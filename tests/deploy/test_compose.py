"""The stack as Compose itself reads it."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from searchwell.settings import Settings, load
from tests.support.http import TOKEN
from tests.support.programs import require

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def config(tmp_path):
    program = require("docker-compose", "micromamba install docker-compose")
    shutil.copy(DEPLOY / "compose.yaml", tmp_path)

    def run(env_file):
        (tmp_path / ".env").write_text(env_file)
        command = [program, "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def services_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.fixture
def everything(config):
    """The services, with each line of env.example uncommented."""
    lines = re.sub(r"(?m)^#(?=[A-Z])", "", (DEPLOY / "env.example").read_text())
    return services_of(config(lines.replace("TOKEN=", f"TOKEN={TOKEN}")))


def test_a_token_is_all_that_the_stack_needs(config):
    services = services_of(config(f"MCP_AUTH_TOKEN={TOKEN}"))
    assert set(services) == {"searchwell", "searxng", "valkey"}
    server = services["searchwell"]
    assert {name.lower() for name in server["environment"]} <= set(Settings.model_fields)
    assert load(server["environment"]).mcp_port == server["ports"][0]["target"]
    assert (server["read_only"], server["stop_grace_period"]) == (True, "45s")


def test_without_a_token_compose_says_how_to_make_one(config):
    done = config("")
    assert done.returncode and "openssl rand -hex 32" in done.stderr


def test_each_address_names_a_service_that_the_server_can_reach(everything):
    server = everything["searchwell"]
    settings = load(server["environment"])
    others = ("valkey", "ollama", "kiwix", "crawl4ai", "firecrawl")
    for address in (*settings.searxng_url, *(getattr(settings, f"{name}_url") for name in others)):
        service = everything[urlsplit(address).hostname]
        assert service["networks"].keys() & server["networks"].keys()
    assert everything["crawl4ai"]["environment"]["CRAWL4AI_API_TOKEN"] == TOKEN


def test_firecrawl_is_given_the_one_path_that_its_browser_serves(everything):
    address = urlsplit(everything["firecrawl"]["environment"]["PLAYWRIGHT_MICROSERVICE_URL"])
    assert address.hostname in everything and address.path == "/scrape"


def test_only_the_server_is_published_and_only_on_loopback(everything):
    published = [(name, p["host_ip"]) for name, s in everything.items() for p in s.get("ports", [])]
    assert published == [("searchwell", "127.0.0.1")]


def test_browsers_share_no_network_with_the_services_that_have_no_password(everything):
    def networks(*names):
        return {network for name in names for network in everything[name]["networks"]}

    unguarded = networks("searxng", "valkey", "ollama", "kiwix", "firecrawl-queue")
    assert not networks("crawl4ai", "firecrawl-browser") & unguarded
