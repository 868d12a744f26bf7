import json
import re
import threading

import pytest

from tests.support.http import serving
from tests.support.web import Response, article

FENCES = re.compile(r'<sec:fence [^>]*source="([^"]*)"[^>]*>\n(.*?)\n</sec:fence>', re.DOTALL)


def long_page(subject):
    lines = [f"Line {n} is of no interest at all to anybody." for n in range(300)]
    lines[200] = f"The {subject} weighs nine tons."
    return Response("\n\n".join(lines), type="text/plain")


async def test_pages_are_read_side_by_side_each_in_its_own_fence(agent, site):
    together = threading.Barrier(3, timeout=20)
    site["*"] = lambda request: (together.wait(), article(f"This is {request.path}."))[1]
    site["/robots.txt"] = Response("", 404)
    first, *more = addresses = [f"{site.url}/{name}" for name in "abc"]
    fences = FENCES.findall(await agent.raw("fetch_url", url=first, more_urls=[*more, first]))
    assert [source for source, _ in fences] == addresses
    assert all(text.endswith(f"This is {source[-2:]}.") for source, text in fences)


async def test_they_share_the_budget_and_a_short_one_leaves_its_part(agent, site):
    site["/a"], site["/b"], site["/c"] = long_page("bell"), long_page("anchor"), article("Short.")
    more = [f"{site.url}/b", f"{site.url}/c"]
    reply = await agent.raw("fetch_url", url=f"{site.url}/a", more_urls=more, max_chars=3000)
    ends = list(map(int, re.findall(r"showing chars 0-(\d+)", reply)))
    assert len(ends) == 2 and 2800 < sum(ends) < 3000 and "Short." in reply


async def test_a_question_is_put_to_each(agent, site):
    site["/a"], site["/b"] = long_page("bell"), long_page("anchor")
    asked = {"url": f"{site.url}/a", "more_urls": [f"{site.url}/b"], "question": "weighs tons"}
    reply = await agent.raw("fetch_url", **asked, max_chars=2000)
    assert "The bell weighs" in reply and "The anchor weighs" in reply


async def test_each_failure_is_one_line_and_spoils_nothing(connect, site, forbidden):
    done = threading.Event()
    site["/good"], site["/slow"] = article("Here."), lambda _: str(done.wait(30))
    more = [forbidden.url, "http://[", f"{site.url}/slow", f"{site.url}/good"]
    async with connect(TOOL_TIMEOUT_SECONDS=5) as agent:
        reply = await agent.raw("fetch_url", url=f"{site.url}/gone", more_urls=more)
    done.set()
    *failures, good = (text for _, text in FENCES.findall(reply))
    for line, said in zip(failures, ("404", "non-public", "not a valid", "slow"), strict=True):
        assert re.fullmatch(f"--- Could not fetch .*{said}.* ---", line)
    assert good.endswith("Here.") and not forbidden.requests


async def test_it_is_an_error_when_all_fail_or_there_are_too_many(agent, site):
    more = [f"{site.url}/{n}" for n in range(5)]
    assert "at most 4" in await agent.error("fetch_url", url=site.url, more_urls=more)
    assert not site.requests
    error = await agent.error("fetch_url", url=site.url, more_urls=more[:2])
    assert error.count("HTTP 404") == 3


@pytest.mark.parametrize("written", [json.dumps, ",".join, " ".join])
async def test_the_list_may_come_as_text(agent, site, written):
    site["*"] = article("Here.")
    more = written([f"{site.url}/a,b", f"{site.url}/c"])
    assert (await agent.raw("fetch_url", url=site.url, more_urls=more)).count("Here.") == 3
    assert site.seen("/a,b")


@pytest.mark.parametrize(("more", "status"), [(1, 200), (4, 429)])
def test_each_counts_toward_the_rate_limit(environment, site, more, status):
    site["*"] = article("Here.")
    asked = {"url": site.url, "more_urls": [f"{site.url}/{n}" for n in range(more)]}
    with serving(environment(MCP_RATE_LIMIT_RPS=0.001, MCP_RATE_LIMIT_BURST=5)) as server:
        session = server.session()
        read = server.rpc("tools/call", session=session, name="fetch_url", arguments=asked)
        assert read.text.count("Here.") == 1 + more
        again = server.rpc("tools/call", session=session, name="fetch_url", arguments=asked)
        assert again.status_code == status
