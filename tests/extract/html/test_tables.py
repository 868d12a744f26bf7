import pytest

from tests.extract.html.pages import text

HEAD = "| A | B |\n| --- | --- |\n"
CELLS = {
    "picture": ("<img src=y.png alt=Yes>", "Yes"),
    "labelled icon": ("<span aria-label='Not included'><svg></svg></span>", "Not included"),
    "titled drawing": ("<svg><title>Partly</title></svg>", "Partly"),
    "icon font": ("<i class='fa-solid fa-check'></i>", "✓"),
    "icon set": ("<div class=gap-x-2><svg class='lucide lucide-x'></svg></div>", "✗"),
    "named file": ("<img src=/i/tick.svg>", "✓"),
    "icon and words": ("<i class='fa fa-times'></i> Soon", "✗ Soon"),
    "box": ("<input type=checkbox checked disabled>", "[x]"),
    "spacer": ("<img src=clear.gif>", ""),
    "lines": ("10<br>20<ul><li>Tea<li>Milk</ul>", "10; 20; Tea; Milk"),
    "link": ("<a href='/a|b'>c</a>", "[c](https://wells.example/a%7Cb)"),
}
TABLES = {
    "merged cells": (
        "<table><tr><th>A<th>B<tr><td rowspan=2>1<td rowspan=3>2<tr><tr><td>3<tr><td colspan=2>4",
        f"{HEAD}| 1 | 2 |\n| 3 | 2 |\n| 4 |  |",
    ),
    "title row": (
        "<table><tr><th colspan=2>Dues<tr><th>A<th>B<tr><td>1<td>2",
        f"Dues\n\n{HEAD}| 1 | 2 |",
    ),
    "box of facts": (
        "<table><tr><th>Born<td>1943<tr><th>Plays<td><table><tr><td>Drums<td>Bass</table></table>",
        "|  |  |\n| --- | --- |\n| Born | 1943 |\n| Plays | Drums; Bass |",
    ),
    "roles": (
        "<div role=grid><p role=row><b role=columnheader>A</b><b role=columnheader>B</b></p>"
        "<div role=row><div><span role=gridcell>1</span></div><span role=gridcell>2</span>",
        f"{HEAD}| 1 | 2 |",
    ),
    "text between cells": (
        "<div role=table><p role=row><b role=cell>A</b>or<b role=cell>B</b>",
        "A\n\nor\n\nB",
    ),
    "lines of code": ("<table><tr><th>A<td><pre>a\n b</pre>", "A\n\n```\na\n b\n```"),
}
LISTS = {
    "letters": ("<ol type=a start=2><li>x<li>y", "b. x\nc. y"),
    "numerals": ("<ol style='list-style-type: upper-roman'><li value=4>x", "IV. x"),
    "Sphinx": ("<ol class='loweralpha simple'><li>x", "a. x"),
    "reversed": ("<ol reversed><li>x<li><img><li>y", "3. x\n1. y"),
    "own labels": ("<ol style='list-style:none'><li>(a) x", "- (a) x"),
    "tasks": (
        "<ul><li><input type=checkbox checked> x<li><label><input type=checkbox></label><p>y",
        "- [x] x\n- [ ] y",
    ),
    "choices": ("<input type=radio>Tea <input type=radio checked>Milk", "[ ] Tea [x] Milk"),
    "ticks and crosses": (
        "<ul><li><i class='bi bi-check'></i>Email<li><svg class=icon-cross></svg>Phone",
        "- ✓ Email\n- ✗ Phone",
    ),
    "ticks as bullets": ("<ul><li><i class='fa fa-check'></i>Email", "- Email"),
}


@pytest.mark.parametrize(("markup", "cell"), CELLS.values(), ids=CELLS)
def test_a_cell_says_what_it_shows(markup, cell):
    assert text(f"<table><tr><th>A<th>B<tr><td>1<td>{markup}</table>") == f"{HEAD}| 1 | {cell} |"


@pytest.mark.parametrize(("markup", "markdown"), TABLES.values(), ids=TABLES)
def test_each_row_stands_alone(markup, markdown):
    assert text(markup) == markdown


@pytest.mark.parametrize(("markup", "markdown"), LISTS.values(), ids=LISTS)
def test_items_keep_their_labels(markup, markdown):
    assert text(markup) == markdown
