"""The shipped dashboard and alerts, on a real Prometheus that scrapes a real server."""

import asyncio
import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx2

from tests.support.agent import found, hit
from tests.support.http import eventually, serving, token_of, tokens_for
from tests.support.programs import free_port, listening, require
from tests.support.web import Response, article

SHIPPED = Path(__file__).parents[2] / "deploy/monitoring"


def configured(folder, port):
    shutil.copytree(SHIPPED, folder)
    (folder / "metrics-token").write_text(token_of("prometheus"))
    text = (folder / "prometheus.yml").read_text().replace("15s", "1s")
    text, targets = re.subn(r"searchwell:\d+", f"127.0.0.1:{port}", text)
    assert targets == 1
    (folder / "prometheus.yml").write_text(f"global: {{evaluation_interval: 1s}}\n{text}")
    return [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]


async def use(server, site, turn):
    """Some of everything that the dashboard shows."""
    async with server.agent() as agent:
        await agent.call("search", query=f"gears {turn}")
        pages = (f"{site.url}/{turn}/{number}" for number in range(12))
        await asyncio.gather(*(agent.call("fetch_url", url=url) for url in pages))
        await agent.error("fetch_url", url=f"{site.url}/missing")
    for _ in range(110):
        server.hello("unknown")


async def test_every_query_has_an_answer_and_an_alert_fires(environment, searxng, site, tmp_path):
    program, port = require("prometheus", "apt-get install prometheus"), free_port()
    site["*"], site["/missing"] = article("Gears turn. " * 2000), Response("", 404)
    results = hit("https://a.example/"), hit("https://b.example/")
    searxng["/search"] = found(*results, unresponsive_engines=[["beta", "timeout"]])
    settings = environment(
        MCP_METRICS_TOKEN=token_of("prometheus"),
        MCP_AUTH_TOKENS=tokens_for("ann"),
        RERANKER_URL=searxng.url,  # which cannot rank
    )

    def ask(path, **params):
        reply = httpx2.get(f"http://127.0.0.1:{port}/api/v1/{path}", params=params, trust_env=False)
        assert reply.status_code in (200, 503), reply.text
        return reply.json()["data"] if reply.status_code == 200 else {}

    def values(query):
        answer = ask("query", query=query.replace("$__rate_interval", "1m"))
        return [row["value"][1] for row in answer.get("result", ()) if row["value"][1] != "NaN"]

    with serving(settings) as server:
        options = [
            f"--web.listen-address=127.0.0.1:{port}",
            *configured(tmp_path / "p", server.port),
        ]
        with listening([program, *options], port, stderr=subprocess.DEVNULL):
            await use(server, site, 1)
            eventually(lambda: values('mcp_refusals_total{rule="token"} == 110'))
            await use(server, site, 2)
            eventually(lambda: values('mcp_refusals_total{rule="token"} == 220'))
            panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
            queries = [target["expr"] for panel in panels for target in panel["targets"]]
            (group,) = ask("rules")["groups"]
            queries += (re.sub(r" [<>] [\d.]+$", "", rule["query"]) for rule in group["rules"])
            assert [query for query in queries if not values(query)] == []
            assert values("mcp_fetches_by_domain_total")
            eventually(lambda: values('ALERTS{alertname="SearchwellTokensRefused"}'))
