"""Lists of terms that are not marked up as such."""

from selectolax.lexbor import LexborNode

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import children, rename, rows, short_text, siblings

_LONGEST_NAME = 300
_FEWEST_ENTRIES = 3


def make_terms(page: Index) -> None:
    _in_tables(page)
    _under_rules(page)


def _in_tables(page: Index) -> None:
    """A table of one column, whose cells each give a name and then describe it."""
    for table in page.tags["table"]:
        cells = (children(row) for row in rows(table))
        if [cell.tag for cell in next(cells, [])] != ["th"]:
            continue
        for row in cells:
            parts = children(row[0]) if len(row) == 1 else []
            is_entry = len(parts) > 1 and parts[0].tag == "p"
            if is_entry and 0 < len(short_text(parts[0], 100)) <= _LONGEST_NAME:
                rename(page.tree, parts[0], "dt")


def _under_rules(page: Index) -> None:
    """Entries that each start with a rule, and then their name in bold."""
    if len(page.tags["hr"]) < _FEWEST_ENTRIES:
        return
    lines = (line for rule in page.tree.css("hr") for line in siblings(rule, 1))
    if len(names := list(filter(_is_bold_line, lines))) >= _FEWEST_ENTRIES:
        for name in names:
            rename(page.tree, name, "dt")


def _is_bold_line(node: LexborNode) -> bool:
    if node.tag != "p" or not 0 < len(short_text(node, 100)) <= _LONGEST_NAME:
        return False
    parts = [part for part in node.iter(include_text=True) if part.text().strip()]
    return bool(parts) and {parts[0].tag, parts[-1].tag} <= {"b", "strong"}
