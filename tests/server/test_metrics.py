from tests.support.http import TOKEN, token_of, tokens_for
from tests.support.web import article

SCRAPER = token_of("prometheus")


def sees_hosts(server, token):
    return any("domain=" in name for name in server.metrics(token))


async def test_with_several_identities_only_the_metrics_token_sees_hosts(serve, site):
    site["/"] = article("Hello.")
    server = serve(MCP_AUTH_TOKENS=tokens_for("ann"), MCP_METRICS_TOKEN=SCRAPER)
    async with server.agent(token_of("ann")) as agent:
        await agent.call("fetch_url", url=site.url)
        await agent.error("search", query=f"what is {SCRAPER}")
    assert "127.0.0.1" not in server.request("GET", "/metrics").text
    assert server.metrics()["mcp_fetches_total"] == 1
    assert (sees_hosts(server, SCRAPER), sees_hosts(server, token_of("ann"))) == (True, False)
    assert server.hello(SCRAPER).status_code == 401
    assert SCRAPER not in server.stderr()


async def test_the_last_caller_left_does_not_inherit_the_others_hosts(serve, site, tmp_path):
    site["/"] = article("Hello.")
    (tokens := tmp_path / "tokens").write_text(tokens_for("ann"))
    server = serve(MCP_AUTH_TOKEN_FILE=tokens)
    async with server.agent(token_of("ann")) as agent:
        await agent.call("fetch_url", url=site.url)
    tokens.write_text("# nobody\n")
    assert not sees_hosts(server, TOKEN)


def test_a_callers_token_cannot_be_the_metrics_token(cli):
    done = cli(MCP_PORT=1, MCP_HOST="127.0.0.1", MCP_AUTH_TOKEN=TOKEN, MCP_METRICS_TOKEN=TOKEN)
    assert (done.returncode, "MCP_METRICS_TOKEN is also" in done.stderr) == (1, True)


async def test_latency_goes_by_tool_and_refusals_by_rule(serve):
    server = serve()
    async with server.agent() as agent:
        await agent.call("search", query="gears")
        await agent.error("fetch_url", url="http://127.0.0.2/")
        await agent.error("made_up")
    server.hello("unknown")
    series = server.metrics()
    for outcome, tool in (("ok", "search"), ("refused", "fetch_url"), ("refused", "unknown")):
        assert series[f'mcp_tool_duration_seconds_count{{outcome="{outcome}",tool="{tool}"}}'] == 1
    for rule in ("address", "bad_argument", "token"):
        assert series[f'mcp_refusals_total{{rule="{rule}"}}'] == 1
