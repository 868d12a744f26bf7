import pytest

from tests.extract.html.pages import json_ld, read


def meta(**contents):
    return "".join(
        f'<meta property="{name.replace("_", ":", 1)}" content="{content}">'
        for name, content in contents.items()
    )


@pytest.mark.parametrize(
    ("head", "title"),
    [
        ("<title>Digging deep | Wells</title>", "Digging deep"),
        ("<title>Digging deep</title>" + meta(og_title="Digging deeper"), "Digging deeper"),
        (meta(twitter_title="Digging - a guide"), "Digging - a guide"),
        (meta(og_title="Digging deep - Wells", og_site_name="Wells"), "Digging deep"),
        ("<title>Home</title>", "The heading"),
        (
            meta(og_title="A longer social title")
            + json_ld({"@graph": [{"@type": ["Article"], "headline": "Dig &amp; line"}]}),
            "Dig & line",
        ),
    ],
)
def test_the_title_is_the_best_that_the_page_offers(head, title):
    assert read("<h1>The heading</h1><p>Text.</p>", head).title == title


def test_metadata_comes_from_the_head():
    page = read(
        "<html lang=en-GB>Text.",
        meta(author="A. Digger", og_description="On wells.", og_site_name="Wells", og_title="Dig")
        + meta(og_image="/well.png", article_section="Water", keywords="dig, line,dig")
        + meta(article_published_time="2025-03-04T05:06:07.890+0100"),
    )
    assert page.signals == ("og_title",)
    assert page.metadata == {
        "author": "A. Digger",
        "description": "On wells.",
        "site_name": "Wells",
        "date": "2025-03-04T05:06:07+01:00",
        "language": "en-GB",
        "image": "https://wells.example/well.png",
        "categories": ["Water"],
        "tags": ["dig", "line"],
    }


@pytest.mark.parametrize("date", ["2025-03-04", "March 4, 2025", "Tue, 04 Mar 2025 00:00:00 GMT"])
def test_metadata_comes_from_json_ld(date):
    article = {"@type": "BlogPosting", "author": [{"@id": "#a"}], "datePublished": date}
    page = read("Text.", json_ld([article, {"@id": "#a", "name": "A. Digger\ud800"}]))
    assert page.metadata == {"author": "A. Digger", "date": "2025-03-04T00:00:00Z"}
    assert page.signals == ("json_ld_article",)


@pytest.mark.parametrize(
    "script",
    ["{", "[" * 100_000, '{"@type":"Article","headline":7,"author":[[]],"datePublished":"soon"}'],
    ids=["cut", "deep", "odd"],
)
def test_broken_json_ld_costs_nothing_else(script):
    page = read("Text.", f'<script type="application/ld+json">{script}</script>')
    assert (page.text, page.metadata) == ("Text.", {})


def test_scripts_are_signalled():
    assert read("<div id=root></div><script src=app.js></script>").signals == ("scripts",)


def test_a_title_that_is_only_the_site_gives_way_to_the_heading():
    assert read("<h1>Hand pumps</h1><p>Text.</p>", "<title> | Wells Weekly</title>").title == (
        "Hand pumps"
    )


def test_a_headline_that_the_page_does_not_show_gives_way_to_its_name():
    data = json_ld({"@type": "Article", "name": "Well", "headline": "hole dug for water"})
    assert read("<h1>Well</h1>", f"{data}<title>Well - Wikipedia</title>").title == "Well"
