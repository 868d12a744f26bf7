import pytest

from tests.support.web import Response

FILLER = "The pilot boards at the outer buoy, and takes the ship in on the flood. " * 6


@pytest.fixture
def rules(site):
    sections = (
        f'<h2 id="user-content-règle-{n}">Rule {n}</h2><p>Mark {n} applies. {FILLER}</p>'
        for n in range(40)
    )
    site["/rules"] = f"<title>Rules</title><article>{''.join(sections)}</article>"
    return f"{site.url}/rules"


@pytest.mark.parametrize("tool", ["fetch_url", "searxng_read_url"])
@pytest.mark.parametrize(
    "fragment", ["user-content-règle-33", "R%C3%A8gle-33", ":~:text=mark%2033%20applies"]
)
async def test_a_fragment_starts_at_its_section(agent, site, rules, tool, fragment):
    await agent.call(tool, url=rules)
    text = await agent.call(tool, url=f"{rules}#{fragment}", max_chars=2000)
    assert "Mark 33 applies" in text and "Mark 32" not in text and "leave that off" in text
    assert len(site.seen("/rules")) == 1


async def test_an_offset_outranks_the_fragment_and_a_short_page_comes_whole(agent, rules):
    url = f"{rules}#règle-33"
    assert "Mark 1 " in await agent.call("fetch_url", url=url, start_index=5)
    assert "Mark 0 " in await agent.call("fetch_url", url=url, max_chars=100_000)


async def test_an_unknown_fragment_is_reported(agent, rules):
    text = await agent.call("fetch_url", url=f"{rules}#gone")
    assert "Mark 0 " in text and "#fragment was not found" in text


async def test_a_line_number_leads_into_a_text_file(agent, site):
    site["/a.py"] = Response("".join(f"line {n}\n" for n in range(1, 3000)), type="text/plain")
    assert "\n\nline 2500\n" in await agent.call("fetch_url", url=f"{site.url}/a.py#L2500-L2510")
