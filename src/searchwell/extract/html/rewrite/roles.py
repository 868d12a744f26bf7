"""Elements that are tables or headings only by their ARIA role."""

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import rename

_TABLES = ("table", "grid", "treegrid")
_PARTS = {"row": "tr", "cell": "td", "gridcell": "td", "columnheader": "th", "rowheader": "th"}
_NATIVE = ("table", "tr", "td", "th", "a", "h1", "h2", "h3", "h4", "h5", "h6")


def make_tables_and_headings(page: Index) -> None:
    tags = dict.fromkeys(_TABLES, "table") | _PARTS if any(map(page.roles.get, _TABLES)) else {}
    for role, tag in tags.items():
        for node in page.roles[role]:
            if node.tag not in _NATIVE:
                renamed = rename(page.tree, node, tag)
                for span in ("colspan", "rowspan"):
                    if value := node.attrs.sget(f"aria-{span}"):
                        renamed.attrs[span] = value
    for node in page.roles["heading"]:
        level = node.attrs.sget("aria-level", "2")
        if node.tag not in _NATIVE and f"h{level}" in _NATIVE:
            rename(page.tree, node, f"h{level}")
