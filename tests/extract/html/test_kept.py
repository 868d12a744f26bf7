"""Parts of a page that readers want and that the model, left alone, would cut."""

import pytest

from tests.extract.html.pages import PARAGRAPHS, in_site, text

OPENING = "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS[:3])
CLOSING = f"<p>{PARAGRAPHS[3]}</p>"
BODY = f'<div class="entry-content">{OPENING}{CLOSING}</div>'
SHARING = '<div class="share-bar"><a href="/x">Chrome share</a> <a href="/y">Chrome mail</a></div>'


def article(content, *, inner="", last=""):
    """`content` follows the headline, unless `inner` or `last` go into the text."""
    body = f'<div class="entry-content">{OPENING}{inner}{CLOSING}{last}</div>'
    content = content if BODY in content else content + body
    found = text(in_site(f'<article class="post"><h1>Lining a well</h1>{content}</article>'))
    assert "Chrome" not in found
    assert PARAGRAPHS[0] in found
    return found


def items(texts, tag="li"):
    return "".join(f"<{tag}>{each}</{tag}>" for each in texts)


@pytest.mark.parametrize(
    "markup",
    [
        '<header><p class="standfirst">{}</p><div class="meta">By Staff, 4 May</div></header>',
        '<div class="hero-banner"><h2 class="dek">{}</h2></div>',
        '<div class="post-meta"><div class="excerpt">{}</div></div>',
        '<aside class="summary"><ul><li>{}</li></ul></aside>',
    ],
)
@pytest.mark.parametrize(
    "lead",
    ["The village well will shut for nine weeks from May, the council said.", "It shuts in May."],
)
def test_a_lead_is_kept(markup, lead):
    assert lead in article(markup.format(lead) + SHARING)


@pytest.mark.parametrize("price", ["€49.90", "49,90 €", "CHF 49.90", "1 299 kr", "¥4,980"])
@pytest.mark.parametrize(
    "markup",
    [
        '<div class="buy"><span>{}</span> <span>Sold out</span><button>Add</button></div>' + BODY,
        '<form class="cart"><p class="price">{}</p><p class="badge">Sold out</p></form>' + BODY,
        BODY + '<aside class="sidebar"><div>{}</div><div>Sold out</div></aside>',
    ],
    ids=["above", "in a form", "beside"],
)
def test_a_price_is_kept_with_what_stands_by_it(markup, price):
    found = article(markup.format(price))
    assert price in found
    assert "Sold out" in found


INGREDIENTS = ["250 g oats", "125 g butter", "3 tbsp syrup", "1 pinch salt", "80 g sugar"]


@pytest.mark.parametrize(
    "markup",
    [
        f'<aside class="sidebar"><h2>You need</h2><ul>{items(INGREDIENTS)}</ul></aside>{BODY}',
        f'{BODY}<aside class="side"><h2>You need</h2><ul>{items(INGREDIENTS)}</ul></aside>',
        f'<form class="widget"><h2>You need</h2><ul>{items(INGREDIENTS)}</ul></form>{BODY}',
        f'<div class="rail"><h2>You need</h2>{items(INGREDIENTS, "div")}</div>{BODY}',
        f"<aside><h2>You need</h2><table>{items(items([x], 'td') for x in INGREDIENTS)}</table>"
        f"</aside>{BODY}".replace("li>", "tr>"),
    ],
    ids=["before", "after", "form", "lines", "table"],
)
def test_facts_beside_the_text_are_kept(markup):
    found = article(markup)
    assert all(line in found for line in ["You need", *INGREDIENTS])


@pytest.mark.parametrize(
    "markup",
    [
        '<figure><img src="a.png" alt=""><figcaption>{}</figcaption></figure>',
        '<div class="wp-caption"><img src="a.png" alt=""><p class="wp-caption-text">{}</p></div>',
    ],
)
@pytest.mark.parametrize("place", ["content", "inner", "last"])
@pytest.mark.parametrize("caption", ["Figure 2. Yield rose from 40 to 95 litres.", "The old pump"])
def test_a_caption_is_kept(markup, place, caption):
    assert caption in article(**{"content": "", place: markup.format(caption)})


@pytest.mark.parametrize("place", ["inner", "last"])
@pytest.mark.parametrize("count", [2, 60])
@pytest.mark.parametrize(
    ("markup", "tag"),
    [("<ul>{}</ul>", "li"), ('<div class="files"><ol>{}</ol></div>', "li"), ("{}", "p")],
)
def test_links_listed_in_the_text_are_kept(place, count, markup, tag):
    links = [f'<a href="/survey-{n}.pdf">Survey of {1950 + n} (PDF)</a>' for n in range(count)]
    found = article("", **{place: "<h2>Downloads</h2>" + markup.format(items(links, tag))})
    assert "## Downloads" in found
    assert all(f"/survey-{n}.pdf" in found for n in range(count))


def test_a_link_repeated_under_every_heading_is_cut():
    sections = "".join(
        f'<h2>Soil {n}</h2><div class="edit">[<a href="/edit/{n}">edit</a>]</div><p>{words}</p>'
        for n, words in enumerate(PARAGRAPHS[4:])
    )
    found = article("", inner=sections)
    assert f"## Soil 1\n\n{PARAGRAPHS[5]}" in found
    assert "edit" not in found


def test_widgets_in_the_text_are_still_cut():
    teasers = items(f'<a href="/{n}">Chrome story number {n}</a>' for n in range(4))
    related = f'<div class="related-posts"><h3>Chrome related</h3><ul>{teasers}</ul></div>'
    assert PARAGRAPHS[3] in article("", inner=SHARING + related, last=SHARING + related)


@pytest.mark.parametrize("kind", ["answer", "post reply", "comment"])
@pytest.mark.parametrize("short", ["A loop in the hose fixed mine.", "Use clay."])
@pytest.mark.parametrize("at", [1, 3])
def test_a_short_answer_is_kept(kind, short, at):
    posts = "".join(
        f'<div class="{kind}"><div class="up">9</div><div class="body"><p>{words}</p></div></div>'
        for words in [*PARAGRAPHS[1 : at + 1], short, *PARAGRAPHS[at + 1 : 4]]
    )
    question = f'<div class="question"><div class="body"><p>{PARAGRAPHS[0]}</p></div></div>'
    found = text(in_site(f'<h1>Which lining?</h1>{question}<div id="answers">{posts}</div>'))
    assert PARAGRAPHS[1] in found
    assert short in found


@pytest.mark.parametrize("name", ["menu", "sidebar", "navigation", "cookies", "legal", "social"])
@pytest.mark.parametrize("dishes", [2, 30])
@pytest.mark.parametrize("around", [str, in_site])
def test_a_misleading_name_does_not_cut_a_section(name, dishes, around):
    lines = [f"Soup number {n}, {n + 5} euros." for n in range(dishes)]
    section = f'<section id="{name}"><h2>Lunch</h2>{items(lines, "p")}</section>'
    found = text(around(f"<main><h1>The Well cafe</h1><p>{PARAGRAPHS[0]}</p>{section}</main>"))
    assert all(line in found for line in lines)


def test_the_end_of_a_long_reference_is_kept():
    entries = "".join(
        f'<div class="sect"><h2>option_{n}</h2><p>{PARAGRAPHS[n % 8]}</p></div>' for n in range(90)
    )
    examples = (
        '<div class="sect" id="related"><h2>Examples</h2><p>To dig:</p><pre>$ dig -v</pre></div>'
    )
    found = text(in_site(f"<h1>dig</h1><pre>dig [option...]</pre>{entries}{examples}"))
    assert all(part in found for part in ("dig [option...]", "option_89", "To dig:", "$ dig -v"))
