import pytest

from tests.extract.html.pages import text

CASES = {
    "emphasis": ("<p>a <b>b </b><i>c</i> <code>d</code> <del>e</del></p>", "a **b** *c* `d` ~~e~~"),
    "nested list": ("<ul><li>a<ul><li>b<li>c</ul><li>d</ul>", "- a\n  - b\n  - c\n- d"),
    "numbered list": ("<ol start=4><li><p>a<li><p>b</ol>", "4. a\n5. b"),
    "quotation": ("<blockquote><p>a</blockquote>", "> a"),
    "relative link": ("<a href='../a b'>x</a>", "[x](https://wells.example/a%20b)"),
    "link to a script": ("<a href='javascript:go()'>x</a> <a href='data:,x'>y</a>", "x y"),
    "empty link": ("<p>x<a href=/a><img src='data:,x'></a></p>", "x"),
    "heading anchor": ("<h2><a href=#a>Use</a><a href=#a>¶</a></h2>x", "## Use\n\nx"),
    "heading in a list": ("<ul><li><h3>Pump</h3></ul>", "### Pump"),
    "text like a heading": ("<p># one</p>", "\\# one"),
    "power": ("10<sup>6</sup>", "10^6"),
    "formula": ("<math alttext='x^2'><mi>x</mi><mn>2</mn></math>", "$x^2$"),
    "name and price": ("<span>Blue mug</span><span>$12</span>", "Blue mug $12"),
    "broken name": ("<span>Array</span><wbr><span>Buffer</span>", "ArrayBuffer"),
    "code": (
        "<pre><code class=language-python>if a &lt; b:\n\n\t<b>go</b>()</code></pre>",
        "```python\nif a < b:\n\n\tgo()\n```",
    ),
    "code in elements": (
        "<pre><div><span class=ln>1</span>a</div><div>  b</div><button>Copy</button></pre>",
        "```\na\n  b\n```",
    ),
    "code with numbered lines": (
        "<pre><div><i>1</i><div>a\n</div></div><div><i>2</i><div> b\n</div></div></pre>",
        "```\na\n b\n```",
    ),
    "code with marked lines": (
        "<pre>a\n<span class=code-line> b</span><span class=code-line> c</span>d</pre>",
        "```\na\n b\n c\nd\n```",
    ),
    "code holding a fence": ("<pre>```\na</pre>", "````\n```\na\n````"),
    "code beside line numbers": (
        "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\n b</pre></table>",
        "```\na\n b\n```",
    ),
    "empty and merged cells": (
        "<table><tr><th><th>B<th>C<tr><td rowspan=2>1<td colspan=2>2|3<tr><td>4<td>5</table>",
        "|  | B | C |\n| --- | --- | --- |\n| 1 | 2\\|3 | 2\\|3 |\n| 1 | 4 | 5 |",
    ),
    "layout table": ("<table><tr><td><h2>A</h2>b<td>c</table>", "## A\n\nb\n\nc"),
}


@pytest.mark.parametrize(("markup", "markdown"), CASES.values(), ids=CASES)
def test_structure_survives(markup, markdown):
    assert text(markup) == markdown


def test_links_follow_the_base_element():
    assert text("<a href=a>x</a>", "<base href='//b.example/c/'>") == "[x](https://b.example/c/a)"


def test_an_asterisk_does_not_run_into_emphasis():
    assert text("<p>dump(<em>*</em>, <em>**kw</em>)</p>") == "dump(*, **kw)"
