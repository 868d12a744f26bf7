"""A table of one column, whose cells each give a name and then describe it, is a list of terms."""

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import children, rename, rows, short_text

_LONGEST_NAME = 300


def make_terms(page: Index) -> None:
    for table in page.tags["table"]:
        cells = (children(row) for row in rows(table))
        if [cell.tag for cell in next(cells, [])] != ["th"]:
            continue
        for row in cells:
            parts = children(row[0]) if len(row) == 1 else []
            is_entry = len(parts) > 1 and parts[0].tag == "p"
            if is_entry and 0 < len(short_text(parts[0], 100)) <= _LONGEST_NAME:
                rename(page.tree, parts[0], "dt")
