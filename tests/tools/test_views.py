import json
import re

from tests.support.web import Response

PROSE = "<p>Gears carry torque from one shaft to another, and they change its speed too.</p>" * 4
PAGE = f"""<html lang="en"><title>Nuts &amp; gears explained</title>
<meta name="description" content="How gears work">
<meta property="article:published_time" content="2026-03-04T05:06:07Z">
<article>{PROSE}<h2>Ratios</h2>{PROSE}<p>A ratio is explained under <a href="/teeth">teeth</a>, with
many more words to say about it.</p><pre><code># not a heading</code></pre>{PROSE}</article>"""


async def test_one_download_serves_metadata_outline_and_text(agent, site):
    site["/"] = PAGE
    raw = await agent.raw("searxng_url_metadata", url=site.url)
    assert 'type="data"' in raw
    assert r"Nuts \u0026 gears" in raw
    known = json.loads(await agent.call("searxng_url_metadata", url=site.url))
    assert known["description"] == "How gears work"
    assert known["date"] == "2026-03-04T05:06:07Z"
    assert "author" not in known

    outline = await agent.call("fetch_url", url=site.url, view="outline")
    assert f"- [teeth]({site.url}/teeth)" in outline
    assert "not a heading" not in outline
    offset = int(re.search(r"(\d+): ## Ratios", outline)[1])
    assert "\n\n## Ratios\n" in await agent.call("fetch_url", url=site.url, start_index=offset)
    assert len(site.seen("/")) == 1


async def test_a_long_outline_comes_in_windows(agent, site):
    site["/"] = Response(
        "".join(f"## Part {n}\n\nText.\n\n" for n in range(900)), type="text/markdown"
    )
    outline = await agent.call("fetch_url", url=site.url, view="outline", max_chars=500)
    assert re.search(r'Part \d+\n+\[content.*with view="outline" again with start_index', outline)


async def test_the_links_view_has_those_of_the_menu_too(agent, site):
    menu = '<nav><a href="/shop">Shop</a> <a href="/teeth">teeth</a></nav><article>'
    site["/"] = PAGE.replace("<article>", menu)
    assert (await agent.call("fetch_url", url=site.url, view="links")).endswith(
        f"Links in the text:\n- [teeth]({site.url}/teeth)\n\n"
        f"Links in menus and the like:\n- [Shop]({site.url}/shop)"
    )


async def test_a_list_of_links_that_is_cut_says_so(agent, site):
    site["/"] = "<p>Index." + "".join(f"<a href=/{n}>entry</a> " for n in range(10_001))
    reply = await agent.call("fetch_url", url=site.url, view="links")
    assert "Only the page's first 10,000 links are listed." in reply
