"""Tells tables of data from tables that lay out a page, and lines up their cells."""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from searchwell.extract.html.blocks import CELLS, HEADINGS, Layout

MAX_COLUMNS = 200  # a wider table is written as paragraphs
_LONG_CELL = 1000  # characters
_MAX_CELLS_FOR_EACH_REAL = 10


class Cell(NamedTuple):
    blocks: range
    gap: int  # columns before it that merged cells cover


Row = list[Cell]


def data_tables(layout: Layout) -> dict[int, list[Row]]:
    """The rows of each table of data, under the number of its first block."""
    if "table" not in layout.tags:
        return {}
    rows: dict[int, dict[int, list[int]]] = {}  # the cell boxes of each row box of each table box
    table_of = [0]
    nesting, rich = set(), set()
    for box in range(1, len(layout.tags)):
        tag, parent = layout.tags[box], layout.parents[box]
        table = table_of[parent]
        table_of.append(box if tag == "table" else table)
        if tag == "table":
            nesting.add(table)
        elif tag in CELLS and table:
            rows.setdefault(table, {}).setdefault(parent, []).append(box)
        elif tag == "pre" or tag in HEADINGS:
            rich.add(table)
    found = {}
    for table, by_row in rows.items():
        cells = list(by_row.values())
        is_data = table not in nesting and _holds_data(layout, table, cells, rich=table in rich)
        if is_data and (aligned := _aligned(layout, cells)):
            found[aligned[0][0].blocks.start] = aligned
    return found


def _holds_data(layout: Layout, table: int, rows: list[list[int]], *, rich: bool) -> bool:
    if max(map(len, rows)) < 2 or layout.nodes[table].attrs.sget("role") == "presentation":
        return False
    cells = [cell for row in rows for cell in row]
    if any(layout.tags[cell] == "th" for cell in cells):
        return True
    longest = max(sum(map(len, layout.texts[layout.starts[c] : layout.ends[c]])) for c in cells)
    return not rich and longest < _LONG_CELL


def _aligned(layout: Layout, rows: list[list[int]]) -> list[Row] | None:
    """None when merged cells would blow the table up into a grid of blanks."""
    aligned = []
    covered_until = [0] * (2 * MAX_COLUMNS + 1)  # for each column, the first row that is free
    width = 0
    for number, boxes in enumerate(rows):
        row, column, written = [], 0, 0
        for box in boxes:
            while covered_until[column] > number:
                column += 1
            if column >= MAX_COLUMNS:
                return None
            row.append(Cell(range(layout.starts[box], layout.ends[box]), column - written))
            written = column + 1
            node = layout.nodes[box]
            across = min(_span(node, "colspan"), MAX_COLUMNS)
            covered_until[column : column + across] = [number + _span(node, "rowspan")] * across
            column += across
        width = max(width, written)
        aligned.append(row)
    sparse = width * len(rows) > _MAX_CELLS_FOR_EACH_REAL * sum(map(len, rows))
    return None if sparse else aligned


def _span(cell: LexborNode, name: str) -> int:
    value = cell.attrs.sget(name)
    return max(int(value), 1) if value.isdecimal() and len(value) < 6 else 1
