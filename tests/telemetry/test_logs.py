import json

from tests.support.web import article

QUERY = 'a "b"\nlevel=ERROR \u2028 env-secret'


async def logged(spawn, site, tmp_path, style):
    site["/"] = article("Hello.")
    async with spawn(LOG_FORMAT=style, AUTH_PASSWORD="env-secret", SECRET_GUARD="off") as agent:
        await agent.call("search", query=QUERY)
        await agent.call("fetch_url", url=site.url)
        await agent.error("fetch_url", url=f"{site.url}/missing")
    lines = (tmp_path / "stderr").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


async def test_json_lines_carry_the_expected_fields(spawn, site, tmp_path):
    lines = {
        line["msg"]: line for line in map(json.loads, await logged(spawn, site, tmp_path, "json"))
    }
    assert lines["search completed"]["query"] == QUERY.replace("env-secret", "[redacted]")
    assert lines["fetch completed"]["total_chars"] == 6
    assert "HTTP 404" in lines["fetch failed"]["error"]
    assert lines["url fetched"]["extraction_truncated"] is False
    assert lines["pages may be read from non-public addresses"]["level"] == "WARN"


async def test_a_query_stays_one_field_of_one_text_line(spawn, site, tmp_path):
    lines = await logged(spawn, site, tmp_path, "text")
    assert all(line.startswith("time=") for line in lines)
    assert any(r'query="a \"b\"\nlevel=ERROR \u2028 [redacted]" page=1' in line for line in lines)
