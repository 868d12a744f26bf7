"""Code listings that are not a `<pre>`: rows of a table, an editor's lines, or styled text."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, takewhile

from selectolax.lexbor import LexborNode

from searchwell.extract.html import styles
from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import (
    ancestors,
    children,
    classes,
    remove,
    rename,
    rows,
    set_text,
    short_text,
    siblings,
)
from searchwell.extract.html.parse import MAX_DEPTH
from searchwell.extract.html.verbatim import counts_up, listing
from searchwell.extract.scripts import lowered, raised

# The class of an element that holds one line, as hosts of code and editors name it.
_LINE = re.compile(
    r"blob-code|line[-_](?:code|content)|lines-code"
    r"|(?:(?:code|cm|CodeMirror|crayon|view|ace|react-file|source|src|[\w-]*highlighter)[-_])?line"
)
_OF_CODE = re.compile("code|highlight|syntax|source|src|line|num")
_LISTINGS = ("literallayout", "enlighter-raw")
_GUTTERS = ("line-numbers", "line-numbers-wrapper", "gutter")
_EDITORS_GUTTERS = ("cm-gutters", "CodeMirror-linenumber", "ace_gutter")
_KEEPS_LINES = re.compile(r"white-space: ?(?:pre|break-spaces)")
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo|white-space: ?pre *(?:;|$)", re.IGNORECASE)
_MARKED: dict[str, Callable[[str], str]] = {"sup": raised, "sub": lowered, "del": "~~{}~~".format}
_CHANGES = {"add": "+", "ins": "+", "remove": "-", "del": "-"}
_SIGNS = {"addition": "+", "deletion": "-"}  # which a diff draws by style


def spell_out_marks(page: Index) -> None:
    """A listing is plain text, so what its styles say goes into that."""
    if not page.tags["pre"]:
        return
    for tag, written in _MARKED.items():
        for node in page.tags[tag]:
            if any(outer.tag == "pre" for outer in ancestors(node, 4)) and short_text(node):
                set_text(node, written(node.text()))
    for line in page.of_class(["diff", "ec-line"]):
        names = classes(line).split()
        sign = next((sign for name, sign in _CHANGES.items() if name in names), "")
        if sign and not {"line", "ec-line"}.isdisjoint(names):
            set_text(line, sign + listing(line))


def gather_listings(page: Index) -> None:
    for gutter in page.of_class(_GUTTERS):
        is_beside_code = any(node.tag == "pre" for node in siblings(gutter, 1, before=True))
        if is_beside_code and counts_up(gutter.text(separator=" ").split()):
            remove(gutter)
    for gutter in page.of_class(_EDITORS_GUTTERS):
        remove(gutter)
    for highlighted in page.of_class(["syntaxhighlighter"]):
        if code := highlighted.css_first("td.code"):
            _replace(page, highlighted, [code])
    for table in page.tags["table"]:
        if lines := _numbered_rows(table):
            _replace(page, table, lines)
    for holder, lines in _named_lines(page):
        _replace(page, holder, lines)
    for node in [*_styled(page), *page.of_class(_LISTINGS)]:
        if node.tag in ("div", "p", "code") and _has_lines(node):
            rename(page.tree, node, "pre")
    for node in page.tags["xmp"]:
        rename(page.tree, node, "pre")


def _replace(page: Index, holder: LexborNode, lines: list[LexborNode]) -> None:
    text = "\n".join(_sign(line) + listing(line).rstrip("\n") for line in lines)
    set_text(rename(page.tree, holder, "pre"), text)


def _numbered_rows(table: LexborNode) -> list[LexborNode]:
    """The cells of code, if each row is a line's number and its code."""
    numbers, lines = [], []
    for row in rows(table):
        cells = children(row)
        if len(cells) != 2 or cells[0].tag != "td" or not cells[0].text().strip().isdecimal():
            return []
        numbers.append(cells[0].text().strip())
        lines.append(cells[1])
    if len(lines) < 2 or not counts_up(numbers):
        return []
    is_named = "code" in f"{classes(table)} {classes(lines[0])}" or "highlight" in classes(table)
    is_set_as_code = lines[0].css_first("pre") or (
        lines[0].css_first("code") and _OF_CODE.search(classes(lines[0]))
    )
    return lines if is_named or is_set_as_code else []


def _named_lines(page: Index) -> Iterator[tuple[LexborNode, list[LexborNode]]]:
    names = (name for name in page.classes if "line" in name or "blob" in name)
    lines = {node for node in page.of_class(filter(_LINE.fullmatch, names)) if node.tag != "span"}
    holders = {holder for line in lines if (holder := _holder(line)) is not None}
    outer: set[LexborNode] = set()
    for holder in holders:
        outer.update(takewhile(lambda node: node not in outer, ancestors(holder, MAX_DEPTH)))
    for holder in holders - outer:
        own = [node for node in holder.traverse() if node in lines]
        # What else it holds is line numbers, or the lines are not all that it is for.
        if len(own) > 1 and _letters(holder) == sum(map(_letters, own)):
            yield holder, own


def _holder(line: LexborNode) -> LexborNode | None:
    """The table or element that a line is one of the rows of, unless a `<pre>` is around it."""
    around = list(ancestors(line, 5))
    if any(node.tag == "pre" for node in around):
        return None
    is_vague = "line" in classes(line).split()  # as a poem's lines are named too
    if is_vague and not any(
        re.search("code|highlight|^fragment$", classes(node)) for node in around[:3]
    ):
        return None
    if line.tag == "td":
        return next((node for node in around if node.tag == "table"), None)
    pairs = zip([line, *around], around, strict=False)
    return next((node for inner, node in pairs if _has_twin(inner)), None)


def _has_twin(node: LexborNode) -> bool:
    name = classes(node).split()[:1]
    others = (*siblings(node, 1), *siblings(node, 1, before=True))
    return any(other.tag == node.tag and classes(other).split()[:1] == name for other in others)


def _letters(node: LexborNode) -> int:
    return sum(map(str.isalpha, node.text()))


def _sign(line: LexborNode) -> str:
    return next((sign for name, sign in _SIGNS.items() if f"code-{name}" in classes(line)), "")


def _styled(page: Index) -> Iterator[LexborNode]:
    for style, nodes in page.styled.items():
        if "white-space" in style and _KEEPS_LINES.search(style):
            is_code = _MONOSPACE.search(style)
            yield from (n for n in nodes if is_code or n.tag == "code" or "code" in classes(n))
    rules = (styles.selectors_with(page.sheet, f"white-space:pre{end}") for end in ";}")
    if selectors := list(filter(page.may_match, chain(*rules))):
        yield from page.tree.css(",".join(selectors))


def _has_lines(node: LexborNode) -> bool:
    if any(outer.tag == "pre" for outer in ancestors(node, 5)) or node.css_first("pre, table"):
        return False
    return "\n" in node.text().strip() or len(node.css("br, div")) > 1
