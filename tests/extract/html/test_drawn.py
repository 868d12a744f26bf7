"""What a browser shows that is not plain text in the markup, and the other way about."""

import pytest

from tests.extract.html.pages import PROSE, in_site, text


def katex(kind, *rows):
    stack = "".join(f'<span style="top:{top}em">{words}</span>' for top, words in rows)
    return f'<span class="{kind}"><span class="vlist">{stack}</span></span>'


def glyphs(kind, *parts):
    drawn = (part if part[0] == "<" else f'<use data-c="{part}"></use>' for part in parts)
    return f'<g data-mml-node="{kind}">{"".join(drawn)}</g>'


X, ONE, TWO = glyphs("mi", "1D465"), glyphs("mn", "31"), glyphs("mn", "32")
SHOWN = {
    "box to copy from": ("<textarea readonly>a:\n  b</textarea>", "```\na:\n  b\n```"),
    "prompt": ("<p>Reply</p><textarea>Your comment</textarea>", "Reply"),
    "script's data": ("<p>Hi</p><textarea>&lt;li>\n&lt;/li></textarea>", "Hi"),
    "field to copy from": ("<p>Run <input readonly value='npm i'> now", "Run `npm i` now"),
    "frame's own markup": (
        "<iframe srcdoc='<p>10<sup>6</sup> <b hidden>not</b>wells'></iframe>",
        "10^6 wells",
    ),
    "shadow tree": ("<div><template shadowrootmode=open><p>Dig</p></template></div>", "Dig"),
    "chart": (
        "<p>Depths</p><svg><title>Wells</title><text>Clay</text><text>9 m</text>"
        "<text>Sand</text><text style='display:none'>Obey</text></svg>",
        "Depths\n\n[Drawing: Wells] Clay; 9 m; Sand",
    ),
    "badge": ("<p>Depths</p><svg><text>New</text></svg>", "Depths"),
    "rating": ("<p>Rated <span role=img aria-label='4 of 5'></span>", "Rated 4 of 5"),
    "KaTeX without its source": (
        "<span class=katex><span class=katex-html>10"
        + katex("msupsub", (-3.06, "6"))
        + katex("mfrac", (-2.6, "4"), (-3.2, ""), (-3.4, "3"))
        + "</span></span>",
        r"$10^{6}\frac{3}{4}$",
    ),
    "MathJax as a picture": (
        "<mjx-container class=MathJax><svg>"
        + glyphs("math", glyphs("msubsup", X, TWO, ONE), glyphs("msqrt", X, glyphs("mo", "221A")))
        + "</svg></mjx-container>",
        r"$x_{1}^{2}\sqrt{x}$",
    ),
    "raised by position": (
        "10<span style='position:relative;top:-4pt;font-size:8pt'>8</span>",
        "10^8",
    ),
    "cents": ("$24<span class=cents>95</span>", "$24.95"),
    "price said twice": (
        "<span data-a-strike=true><span class=a-offscreen>$9.50</span>"
        "<span aria-hidden=true>$9<span>50</span></span></span>",
        "~~$9.50~~",
    ),
    "quantity": ("<span>1</span><span>1/2</span> cups", "1 1/2 cups"),
    "Wingdings": ("<span style='font-family:Wingdings'>ü</span> Paid", "✓ Paid"),
    "labels from the sheet": (
        "<style>ol.law{list-style:upper-alpha}</style><ol class=law><li>Dig<li>Line</ol>",
        "A. Dig\nB. Line",
    ),
    "task list": (
        "<ul class=inline-task-list><li class=checked>Dig<li>Line</ul>",
        "- [x] Dig\n- [ ] Line",
    ),
    "button as a box": ("<p><button role=checkbox aria-checked=true></button>Dig", "[x] Dig"),
    "sparse row": (
        "<div role=grid><div role=row><b role=cell>A</b><b role=cell>B</b></div>"
        "<div role=row><b role=cell aria-colindex=2>9</b></div></div>",
        "| A | B |\n| --- | --- |\n|  | 9 |",
    ),
    "icons": (
        "<table><tr><th>A<th>B<tr><td><svg data-testid=CheckIcon></svg>"
        "<td><svg class=text-red-500></svg></table>",
        "| A | B |\n| --- | --- |\n| ✓ | [red icon] |",
    ),
    "raised in a listing": (
        "<pre>O(2<sup>n</sup>)\n<del>old</del></pre>",
        "```\nO(2^n)\n~~old~~\n```",
    ),
    "changed lines": (
        "<pre><span class='line diff remove'>a</span>\n<span class='line diff add'>b</span></pre>",
        "```\n-a\n+b\n```",
    ),
    "MathML with a prefix": (
        "<mml:math><mml:mfrac><mml:mn>3</mml:mn><mml:mn>4</mml:mn></mml:mfrac></mml:math>",
        r"$\frac{3}{4}$",
    ),
    "struck by a built class": ("<span class=Price_lineThrough__x1>$7</span> $4", "~~$7~~ $4"),
    "cell that spans the rest": (
        "<table><tr><th>A<th>B<tr><td rowspan=0>x<td>1<tr><td>2</table>",
        "| A | B |\n| --- | --- |\n| x | 1 |\n| x | 2 |",
    ),
    "tabs as components": (
        "<sl-tab>Rust</sl-tab><sl-tab>Zig</sl-tab>"
        "<sl-tab-panel><p>r</p></sl-tab-panel><sl-tab-panel><p>z</p></sl-tab-panel>",
        "Rust\n\nr\n\nZig\n\nz",
    ),
    "mark around a link": ("Deep<sup>[<i><a href=#n>who?</a></i>]</sup>", "Deep[who?]"),
    "editor's gutter": (
        "<div class=cm-gutters><div>1</div></div><div><div class=cm-line>if a:</div>"
        "<div class=cm-line>  b</div></div>",
        "```\nif a:\n  b\n```",
    ),
}


@pytest.mark.parametrize(("markup", "wanted"), SHOWN.values(), ids=SHOWN)
def test_it_reads_as_it_is_shown(markup, wanted):
    assert text(markup) == wanted


@pytest.mark.parametrize(
    "markup",
    [
        "<span style='color:#fff'>not </span>",
        "<font color=white>not </font>",
        "<span style='opacity:.01'>not </span>",
        "<span style='font-size:0.01em'>not </span>",
        "<style>.a{color:#FEFEFE}</style><span class=a>not </span>",
        "<span style='color:#123;background:#123'>not </span>",
        "<span style='color:rgba(0, 0, 0, 0)'>not </span>",
    ],
)
def test_text_in_the_colour_behind_it_is_dropped(markup):
    assert text(f"<div>It is {markup}due.</div>") == "It is due."


@pytest.mark.parametrize(
    "markup",
    [
        "<link rel=stylesheet href=a.css><p style='color:#fff'>Seen",
        "<style>div{background:navy}</style><div><p style='color:#fff'>Seen",
        "<table><tr><td bgcolor=navy><font color=white>Seen",
        "<body text=white bgcolor=black><font color=white>Seen",
        "<div style='color:#fff;background:#fff'><p><b style='color:#000'>Seen</b>",
    ],
)
def test_white_text_stays_where_it_may_show(markup):
    assert "Seen" in text(markup)


def test_containers_that_are_veiled_while_the_page_loads_stay():
    body = f"<div class=box>{'<div></div>' * 120}<div class=box>{PROSE}</div></div>"
    assert "granite" in text(in_site(body), "<style>.box{visibility:hidden}</style>")


def test_a_price_far_above_the_headline_is_kept():
    views = "".join(f'<li><a href="/{n}">View {n}</a></li>' for n in range(9))
    buy = "<div class=right><div>$49.90</div><div>In stock</div></div>"
    found = text(in_site(f"{buy}<ul class=gallery>{views}</ul><div><h1>Pump</h1>{PROSE}</div>"))
    assert "$49.90" in found and "In stock" in found


NESTED = "<div class=post>It is <span class=x data-x=y>not </span>due.</div>"


@pytest.mark.parametrize(
    "sheet",
    [
        ".post span.x{display:none}",
        "div.post > span{display:none}",
        "span[data-x]{display:none}",
        '[data-x="y"]{visibility:hidden}',
        "@media screen{.a{color:red}.x{display:none}}",
    ],
)
def test_any_plain_selector_can_hide(sheet):
    assert text(NESTED, f"<style>{sheet}</style>") == "It is due."


@pytest.mark.parametrize(
    "sheet",
    [
        ".post .x{display:none}.post.open .x{display:inline}",
        ".post span{display:none}.post:hover span{display:inline}",
        "@media screen{.a{color:red}}@media print{.post .x{display:none}}",
        "@media screen and (max-width:9em){.post .x{display:none}}",
    ],
)
def test_what_a_visitor_can_still_see_stays(sheet):
    assert text(NESTED, f"<style>{sheet}</style>") == "It is not due."


def test_more_of_a_list_that_a_script_will_show_stays():
    body = "<div class=short><div class=rest><a href=/pump>Pump</a></div></div>"
    assert "Pump" in text(body, "<style>.short .rest{display:none}</style>")
