"""anydoc's document model as Markdown.

Its own writer leaves merged cells blank, so that a row loses its label, and has no sections.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from string import ascii_lowercase

from anydoc import Block, CellSlot, Inline, List, Note, Table

_MAX_REPEATED_CHARS = 100  # a longer merged cell is a remark, not a label


def blocks(items: Iterable[Block], gap: str = "\n\n") -> str:
    return gap.join(filter(None, map(block, items)))


def footnotes(notes: Iterable[Note]) -> str:
    return "\n".join(f"[^{note.id}]: {blocks(note.blocks, ' ')}" for note in notes)


def block(item: Block) -> str:
    match item.kind:
        case "heading":
            text = " ".join(_inlines(item.content or [], styled=False).split())
            return text and f"{'#' * (item.level or 1)} {text}"
        case "list" if item.list:
            return _list(item.list)
        case "table" if item.table:
            return _table(item.table)
        case "block_quote":
            return re.sub("(?m)^", "> ", text) if (text := blocks(item.blocks or [])) else ""
        case "code_block":
            return f"```{item.lang or ''}\n{item.text}\n```"
        case "math":
            return f"$$\n{item.text}\n$$"
        case "rule":
            return "---"
        case _:
            return _inlines(item.content or []).strip()


def _inlines(items: list[Inline], *, styled: bool = True) -> str:
    """Editors split a phrase into many runs, so neighbours of one style are joined first."""
    parts = []
    for mark, runs in groupby(items, key=lambda item: _mark(item) if styled else ""):
        text = "".join(map(_inline, runs))
        core = text.strip()
        parts.append(text.replace(core, f"{mark}{core}{mark[::-1]}", 1) if core else text)
    return "".join(parts)


def _mark(item: Inline) -> str:
    if not (style := item.style):
        return ""
    return "~~" * style.strike + "**" * style.bold + "*" * style.italic + "`" * style.code


def _inline(item: Inline) -> str:
    match item.kind:
        case "link":
            text = _inlines(item.content or [])
            target = item.target
            return f"[{text}]({target.value})" if target and target.kind != "anchor" else text
        case "image":
            return f"[image: {' '.join(item.alt.split())}]" if item.alt else ""
        case "note_ref":
            return f"[^{item.note_id}]"
        case "line_break":
            return "\n"
        case "math":
            return f"${item.text}$"
        case "checkbox":
            return "[x] " if item.checked else "[ ] "
        case _:
            return item.text or ""


def _list(items: List) -> str:
    lines = []
    for number, item in enumerate(items.items, items.start):
        marker = item.marker_label or _marker(items.marker, number)
        text = blocks(item.blocks, "\n").replace("\n", "\n" + " " * (min(len(marker), 3) + 1))
        lines.append(f"{marker} {text}".rstrip())
    return "\n".join(lines)


def _marker(family: str, number: int) -> str:
    if family == "bullet":
        return "-"
    if family.endswith("alpha") and 0 < number <= len(ascii_lowercase):
        label = ascii_lowercase[number - 1]
    elif family.endswith("roman") and 0 < number < 40:
        units = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
        label = "x" * (number // 10) + units[number % 10]
    else:
        label = str(number)
    return f"{label.upper() if family.startswith('upper') else label}."


def _table(table: Table) -> str:
    grid = table.grid
    if table.kind == "layout":
        return blocks(b for row in grid for slot in row if slot.cell for b in slot.cell.blocks)
    own = [[_cell(slot) for slot in row] for row in grid]
    rows = [
        [text or _merged(slot, own) for slot, text in zip(slots, texts, strict=True)]
        for slots, texts in zip(grid, own, strict=True)
    ]
    # One blank row is enough to show where a sheet's next table begins.
    rows = [row for row, before in zip(rows, [[], *rows], strict=False) if any(row) or any(before)]
    if rows and not any(rows[-1]):
        rows.pop()
    if not rows:
        return ""
    width = max(map(len, rows))
    lines = [f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows]
    return "\n".join([lines[0], "|" + " --- |" * width, *lines[1:]])


def _cell(slot: CellSlot) -> str:
    text = blocks(cell.blocks, "\n") if (cell := slot.cell) else ""
    return text.replace("|", r"\|").replace("\n", "<br>")


def _merged(slot: CellSlot, texts: list[list[str]]) -> str:
    if slot.origin_row is None or slot.origin_col is None:
        return ""
    text = texts[slot.origin_row][slot.origin_col]
    return text if len(text) <= _MAX_REPEATED_CHARS else ""
