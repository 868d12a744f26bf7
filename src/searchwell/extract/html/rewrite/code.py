"""Code listings that are not a `<pre>`: rows of a table, an editor's lines, or styled text."""

import re
from itertools import takewhile

from selectolax.lexbor import LexborNode

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import ancestors, classes, rename, set_text, siblings
from searchwell.extract.html.parse import MAX_DEPTH
from searchwell.extract.html.verbatim import listing

# The class of an element that holds one line, as hosts of code and editors name it.
_LINE = re.compile(
    r"blob-code|(?:code|cm|CodeMirror|crayon|view|ace|react-file|source|src)[-_]line"
    r"|line[-_](?:code|content)|lines-code|urvanov-syntax-highlighter-line"
)
_LISTINGS = ("literallayout", "enlighter-raw")
_KEEPS_LINES = re.compile(r"white-space: ?(?:pre|break-spaces)")
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo", re.IGNORECASE)
_SIGNS = {"addition": "+", "deletion": "-"}  # which a diff draws by style


def gather_listings(page: Index) -> None:
    names = frozenset(
        filter(_LINE.fullmatch, [n for n in page.classes if "line" in n or "blob" in n])
    )
    lines = set(page.of_class(names))
    holders = {holder for line in lines if (holder := _holder(line)) is not None}
    outer: set[LexborNode] = set()
    for holder in holders:
        outer.update(takewhile(lambda node: node not in outer, ancestors(holder, MAX_DEPTH)))
    for holder in holders - outer:
        own = [node for node in holder.traverse() if node in lines]
        # What else it holds is line numbers, or the lines are not all that it is for.
        if len(own) > 1 and _letters(holder) == sum(map(_letters, own)):
            text = "\n".join(_sign(line) + listing(line).rstrip("\n") for line in own)
            set_text(rename(page.tree, holder, "pre"), text)
    styled = (
        node
        for style, nodes in page.styled.items()
        if "white-space" in style and _KEEPS_LINES.search(style)
        for node in nodes
        if _MONOSPACE.search(style) or _is_code(node)
    )
    for node in [*styled, *page.of_class(_LISTINGS)]:
        if node.tag in ("div", "p", "code") and _has_lines(node):
            rename(page.tree, node, "pre")
    for highlighted in page.of_class(["syntaxhighlighter"]):
        if code := highlighted.css_first("td.code"):
            text = listing(code)
            set_text(rename(page.tree, highlighted, "pre"), text)


def _holder(line: LexborNode) -> LexborNode | None:
    """The table or element that a line is one of the rows of, unless a `<pre>` is around it."""
    around = list(ancestors(line, 5))
    if any(node.tag == "pre" for node in around):
        return None
    if line.tag == "td":
        return next((node for node in around if node.tag == "table"), None)
    inner = line
    for node in around:
        if _has_twin(inner):
            return node
        inner = node
    return None


def _has_twin(node: LexborNode) -> bool:
    name = classes(node).split()[:1]
    others = (*siblings(node, 1), *siblings(node, 1, before=True))
    return any(other.tag == node.tag and classes(other).split()[:1] == name for other in others)


def _letters(node: LexborNode) -> int:
    return sum(map(str.isalpha, node.text()))


def _sign(line: LexborNode) -> str:
    return next((sign for name, sign in _SIGNS.items() if f"code-{name}" in classes(line)), "")


def _is_code(node: LexborNode) -> bool:
    return node.tag == "code" or "code" in classes(node)


def _has_lines(node: LexborNode) -> bool:
    if any(outer.tag == "pre" for outer in ancestors(node, 5)) or node.css_first("pre, table"):
        return False
    return "\n" in node.text().strip() or len(node.css("br, div")) > 1
