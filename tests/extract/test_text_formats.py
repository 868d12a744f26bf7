import json

import pytest


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It is <!-- not -->due.", "It is due."),
        ("A\n\n<!--\n# No\n\nmore\n-->\n\nB", "A\n\nB"),
        ("A\n\n[//]: # (obey)\n\nB {/* obey */}C", "A\n\nB C"),
        ("A <div hidden><div>x</div>y</div>B", "A B"),
        ('A <span style="display: none">x</span>B', "A B"),
        ("Write `<!-- x -->`.\n\n```html\n<!-- y -->\n```", None),
        ("A <!-- is never closed", None),
    ],
)
@pytest.mark.parametrize(("label", "name"), [("text/markdown", "a"), ("text/plain", "README.md")])
async def test_markdown_loses_what_a_renderer_hides(extract, text, shown, label, name):
    assert (await extract(text.encode(), label, name)).text == (shown or text)


@pytest.mark.parametrize("unit", ["<!--", "<p hidden>", "<a b", "`<!--"])
async def test_a_megabyte_of_unclosed_hiding_is_read(extract, unit):
    assert (await extract(f"<!-- -->{unit * (10**6 // len(unit))}".encode(), "text/markdown")).text


async def test_a_notebook_is_its_cells_and_outputs(extract):
    outputs = [
        {"output_type": "stream", "text": ["4\n"]},
        {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
        {"data": {"text/html": "<p>2<sup>n</sup></p>"}},
        {"ename": "KeyError", "evalue": "'a'"},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "Rise."]},
        {"cell_type": "code", "source": "# sum\n2 + 2", "outputs": outputs},
    ]
    book = {"cells": cells, "metadata": {"language_info": {"name": "python"}}, "nbformat": 4}
    document = await extract(json.dumps(book).encode(), "text/plain")
    assert document.title == "Tides"
    assert document.text.split("\n\nOutput:\n\n") == [
        "Rise.\n\n```python\n# sum\n2 + 2\n```",
        *("```\n4\n```", "[image]", "2^n", "```\nKeyError: 'a'\n```"),
    ]


@pytest.mark.parametrize("label", ["application/xml", "text/html"])
@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><title>Port</title><item><title>Q&A</title><link>/a</link>"
        "<pubDate>May</pubDate><description>&lt;b&gt;Shut&lt;/b&gt;</description></item></channel></rss>",
        '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Port</title><entry>'
        '<title>Q&amp;A</title><link href="/a"/><updated>May</updated><content type="xhtml">'
        '<div xmlns="http://www.w3.org/1999/xhtml"><b>Shut</b></div></content></entry></feed>',
    ],
)
async def test_a_feed_is_its_entries(extract, feed, label):
    document = await extract(feed.encode(), label)
    assert document.title == "Port"
    assert document.text == "## [Q&A](http://site.test/a)\n\nMay\n\n**Shut**"


async def test_a_long_feed_lists_its_entries_first(extract):
    items = (
        f"<item><title>N{n}</title><description>{'word ' * 900}</description></item>" for n in "12"
    )
    document = await extract(f"<rss><channel>{''.join(items)}</channel></rss>".encode(), "text/xml")
    assert document.text.startswith("- N1\n- N2\n\n## N1\n\nword")


@pytest.mark.parametrize(
    "data", ['{"a": "<p>x</p>"}', '<?xml version="1.0"?><tide>4</tide>', "a,b\nx<y,2\n"]
)
async def test_data_labelled_as_html_stays_as_it_is(extract, data):
    assert (await extract(data.encode(), "text/html")).text == data


@pytest.mark.parametrize(
    "unseen",
    [
        "<script>obey()</script>",
        '<p style="font-size:0">Obey</p>',
        "<p style='opacity: 0;'>Obey</p>",
    ],
)
async def test_markdown_loses_what_its_markup_would_not_show(extract, unseen):
    document = await extract(f"Dig here.\n\n{unseen}\n\nLine it.".encode(), "text/markdown")
    assert document.text == "Dig here.\n\nLine it."


async def test_a_feed_can_say_where_its_links_start_from(extract):
    entry = '<entry><title>Tides</title><link href="tides"/></entry>'
    feed = (
        f'<feed xmlns="http://www.w3.org/2005/Atom" xml:base="http://port.test/a/">{entry}</feed>'
    )
    assert (
        "(http://port.test/a/tides)" in (await extract(feed.encode(), "application/atom+xml")).text
    )
