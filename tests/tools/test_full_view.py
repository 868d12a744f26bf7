import re

from tests.extract.files import pdf
from tests.extract.html.pages import PARAGRAPHS, PROSE, in_site
from tests.support.web import Response

REMARKS = [
    f"Reader {n} writes: my grandfather kept bees behind the pump house, and he never once lost a "
    "hive to the damp, whatever the neighbours told him."
    for n in range(12)
]
COMMENTS = "".join(f'<li class="comment"><p>{remark}</p></li>' for remark in REMARKS)
PAGE = in_site(
    f'<article class="post"><h1>Lining a well</h1>{PROSE * 3}</article>'
    f'<div id="comments"><h2>12 comments</h2><ol class="comment-list">{COMMENTS}</ol></div>'
)
NOTE = r'\[note: about \d+ chars of prose .* left out; fetch_url with view="full" shows .*\]$'


async def test_a_reply_that_left_out_much_prose_says_so(agent, site):
    site["/"], site["/quiet"] = PAGE, in_site(PROSE)
    reply = await agent.call("fetch_url", url=site.url)
    assert REMARKS[5] not in reply
    assert re.search(NOTE, reply)
    assert "left out" not in await agent.call("fetch_url", url=f"{site.url}/quiet")


async def test_the_relay_tool_advises_only_what_it_can_do(connect, site):
    site["/"] = PAGE
    site["/long.pdf"] = Response(pdf(*(f"Sheet {n}. {PARAGRAPHS[0][:90]}" for n in range(40))))
    async with connect(SEARCHWELL_PROFILE="relay", MAX_EXTRACTED_CHARS=2000) as agent:
        assert "were left out]" in await agent.call("searxng_read_url", url=site.url)
        long = await agent.call("searxng_read_url", url=f"{site.url}/long.pdf")
        onward = re.search(r"pass (#page=(\d+)) on the URL", long)
        rest = await agent.call("searxng_read_url", url=f"{site.url}/long.pdf{onward[1]}")
        assert f"Sheet {onward[2]}." in rest


async def test_the_full_view_has_everything_in_order_from_the_same_download(agent, site):
    site["/"] = PAGE
    await agent.call("fetch_url", url=site.url)
    reply = await agent.call("fetch_url", url=site.url, view="full", max_chars=50_000)
    parts = ("Chrome link 0", PARAGRAPHS[0], REMARKS[0], REMARKS[-1], "All rights reserved")
    places = [reply.index(part) for part in parts]
    assert places == sorted(places)
    assert "left out" not in reply
    assert len(site.seen("/")) == 1


async def test_the_full_view_is_read_on_by_its_own_offsets(agent, site):
    site["/"] = PAGE
    again = r'\n\n\[content.*view="full" again with start_index=(\d+).*'

    async def body(**window):
        reply = await agent.call("fetch_url", url=site.url, view="full", **window)
        return reply.split("\n\n", 1)[1]

    first, offset, _ = re.split(again, await body(max_chars=3000))
    rest = await body(start_index=int(offset), max_chars=50_000)
    assert (first + rest.rpartition("\n\n[showing")[0]).split() == (
        await body(max_chars=50_000)
    ).split()


async def test_passages_of_the_full_view_name_that_view(agent, site):
    site["/"] = PAGE
    asked = {"url": site.url, "view": "full", "max_chars": 600}
    reply = await agent.call("fetch_url", question="who kept bees by the pump house", **asked)
    assert "kept bees" in reply
    assert 'call fetch_url with view="full"' in reply
