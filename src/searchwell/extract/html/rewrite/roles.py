"""Elements that are tables or headings only by their ARIA role."""

from selectolax.lexbor import LexborNode

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import attribute, rename, siblings

_TABLES = ("table", "grid", "treegrid")
_PARTS = {"row": "tr", "cell": "td", "gridcell": "td", "columnheader": "th", "rowheader": "th"}
_NATIVE = ("table", "tr", "td", "th", "a", "h1", "h2", "h3", "h4", "h5", "h6")


def make_tables_and_headings(page: Index) -> None:
    tags = dict.fromkeys(_TABLES, "table") | _PARTS if any(map(page.roles.get, _TABLES)) else {}
    numbered = []
    for role, tag in tags.items():
        for node in page.roles[role]:
            if node.tag not in _NATIVE:
                renamed = rename(page.tree, node, tag)
                for span in ("colspan", "rowspan"):
                    if value := node.attrs.sget(f"aria-{span}"):
                        renamed.attrs[span] = value
                column = attribute(node, "aria-colindex")
                if tag in ("td", "th") and column.isdecimal() and len(column) < 3:
                    numbered.append((int(column), renamed))
    for number, cell in sorted(numbered, key=lambda each: each[0]):
        _fill_before(page, cell, number)
    for node in page.roles["heading"]:
        level = node.attrs.sget("aria-level", "2")
        if node.tag not in _NATIVE and f"h{level}" in _NATIVE:
            rename(page.tree, node, f"h{level}")


def _fill_before(page: Index, cell: LexborNode, column: int) -> None:
    """A sparse row leaves out its empty cells, and numbers the others."""
    before = list(siblings(cell, column, before=True))
    if not any("colspan" in other.attrs for other in before):
        for _ in range(column - 1 - len(before)):
            cell.insert_before(page.tree.create_node("td"))
