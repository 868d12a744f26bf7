"""Lines, columns and tables, from where the pieces of text lie on a page."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple, Self

FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?\d[\d.,/: -]*[%)]?")
_NEW_SENTENCE = re.compile(r"[.!?] [A-Z]")
_GUTTER = 0.7  # of a line's height: a wider gap is no space between words
_ROW_GAP = 2  # line heights; a table ends at a larger one
_LABEL_CHARS = 8  # a column of shorter cells belongs with the lines beside it
_PROSE_WORDS, _PROSE_CHARS = 5, 25


class Box(NamedTuple):
    """In points from the top left of the page as it is shown."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> Self:
        left, top, right, bottom = zip(*boxes, strict=True)
        return cls(min(left), min(top), max(right), max(bottom))

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        left, top, right, bottom = self
        return (right - left) * (bottom - top)

    def meets(self, other: "Box") -> bool:
        left, top, right, bottom = other
        return (
            left <= self.right and right >= self.left and top <= self.bottom and bottom >= self.top
        )

    def holds(self, other: "Box") -> bool:
        """Whether the middle of `other` is in it."""
        return (
            self.left <= (other.left + other.right) / 2 <= self.right
            and self.top <= (other.top + other.bottom) / 2 <= self.bottom
        )


class Run(NamedTuple):
    """A stretch of one line."""

    text: str
    box: Box
    monospace: bool = False


Line = list[Run]
Span = tuple[float, float]


class Grid(NamedTuple):
    rows: list[list[str]]
    runs: list[Run]
    is_spaced: bool  # no two of its lines are close enough to be one wrapped cell

    @property
    def box(self) -> Box:
        return Box.around(run.box for run in self.runs)


def lines(runs: Iterable[Run]) -> list[Line]:
    """From the top, each from the left, with words joined and wider gaps kept."""
    return [_joined(sorted(line, key=lambda run: run.box.left)) for line in stacked(runs)]


def stacked(runs: Iterable[Run]) -> list[Line]:
    """Those at the same height together, from the top."""
    found: list[Line] = []
    for run in sorted(runs, key=lambda run: run.box.top + run.box.bottom):
        first = found[-1][0].box if found else None
        if first and min(first.bottom, run.box.bottom) - max(first.top, run.box.top) > (
            min(first.height, run.box.height) / 2
        ):
            found[-1].append(run)
        else:
            found.append([run])
    return found


def _joined(line: Line) -> Line:
    cells = line[:1]
    for run in line[1:]:
        last = cells[-1]
        gap = (run.box.left - last.box.right) / (max(last.box.height, run.box.height) or 1)
        if gap < _GUTTER:
            text = last.text + " " * (gap > 0.1 and last.text[-1] != " ") + run.text
            cells[-1] = Run(text, Box.around((last.box, run.box)), last.monospace)
        else:
            cells.append(run)
    return [cell._replace(text=cell.text.rstrip()) for cell in cells]


def columns(runs: Iterable[Run], spans: Iterable[Span] = ()) -> list[Span]:
    """The stretches across the page that hold text, with clear gutters between."""
    merged: list[Span] = []
    for left, right in sorted([*spans, *((run.box.left, run.box.right) for run in runs)]):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def within(span: Span, runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.box.left <= span[1] and run.box.right >= span[0]]


def is_prose(column: Sequence[Run]) -> bool:
    """Whether most of its lines are long, and run to its edge."""
    box = Box.around(run.box for run in column)
    full = [run for run in column if run.box.right - run.box.left > 0.8 * (box.right - box.left)]
    wordy = [r for r in full if len(r.text.split()) >= _PROSE_WORDS or len(r.text) > _PROSE_CHARS]
    return len(wordy) > max(1, 0.6 * len(column))


def prose_beside(runs: list[Run]) -> list[Run]:
    """A paragraph that stands to the left or right of a table, and is no column of it."""
    spans = columns(runs)
    for span in (spans[0], spans[-1]) if len(spans) > 2 else ():
        column = sorted(within(span, runs), key=lambda run: run.box.top)
        if len(column[0].text) <= _PROSE_CHARS or not is_prose(column):
            continue  # a column of descriptions has a name, or short last lines
        cells = [run for run in runs if not within(span, [run])]
        bases = {round(run.box.bottom) + step for run in column for step in (-1, 0, 1)}
        in_line = sum(round(run.box.bottom) in bases for run in cells) > 0.8 * len(cells)
        starts = [b.text[0] for a, b in pairwise(column) if not a.text.endswith(".")]
        runs_on = sum(map(str.islower, starts)) > 0.7 * len(starts)
        breaks_inside = any(_NEW_SENTENCE.search(run.text) for run in column)
        if (runs_on and breaks_inside) or (not in_line and _is_one_paragraph(column)):
            return column
    return []


def sides(
    prose: list[Run], band: list[Run], page: list[Run], headings: list[Box]
) -> tuple[list[Run], list[Run]]:
    """What is on the side of `prose`, and on the other, as far as the gutter between them runs."""
    own, other = Box.around(r.box for r in prose), Box.around(r.box for r in {*band} - {*prose})
    gutter = (min(own.right, other.right) + max(own.left, other.left)) / 2
    crossing = [run.box for line in lines(page) for run in line if within((gutter, gutter), [run])]
    crossing += headings
    top = max((box.bottom for box in crossing if box.top < own.top), default=-math.inf)
    bottom = min((box.top for box in crossing if box.top > own.top), default=math.inf)
    halves = Box(-math.inf, top, gutter, bottom), Box(gutter, top, math.inf, bottom)
    left, right = ([r for r in page if _is_in(half, r.box)] for half in halves)
    return (left, right) if own.left < gutter else (right, left)


def _is_in(half: Box, box: Box) -> bool:
    return (
        half.top <= (box.top + box.bottom) / 2 <= half.bottom and half.left <= box.left < half.right
    )


def _is_one_paragraph(column: list[Run]) -> bool:
    """Whether its lines follow each other at one distance, and only the last is short."""
    steps = [below.box.top - above.box.top for above, below in pairwise(column)]
    widths = [run.box.right - run.box.left for run in column]
    return max(steps) < 1.15 * min(steps) and min(widths[:-1]) > 0.7 * max(widths)


def grids(page: Sequence[Line]) -> Iterator[Grid]:
    """Each stretch of three or more lines whose cells stand in columns."""
    group: list[Line] = []
    spans: list[Span] = []
    for line in page:
        if group and not _continues(group[-1], spans, line):
            yield from _grid(group, spans)
            group, spans = [], []
        if group or len(line) > 1:
            group.append(line)
            spans = columns(line, spans)
    yield from _grid(group, spans)


def _continues(last: Line, spans: list[Span], line: Line) -> bool:
    box = line[0].box
    if box.top - last[0].box.bottom > _ROW_GAP * box.height:
        return False
    merged = columns(line, spans)
    return all(len(within(span, line)) <= 1 for span in merged) and all(
        sum(left <= span[0] <= right for span in spans) <= 1 for left, right in merged
    )


def _grid(group: list[Line], spans: list[Span]) -> Iterator[Grid]:
    inner = columns(run for line in group if len(line) > 1 for run in line)[1:]
    while (
        group
        and len(group[-1]) == 1
        and (within(spans[0], group[-1]) or not any(within(span, group[-1]) for span in inner))
    ):
        group = group[:-1]  # the text that follows
    if sum(len(line) > 1 for line in group) < 3:
        return
    runs = [run for line in group for run in line]
    if all(len(run.text) < 3 for run in group[0]):
        return  # the labels of a diagram
    if prose := set(prose_beside(runs)):
        yield from grids(lines(run for run in runs if run not in prose))
        return
    spans = columns(runs)
    rows = [["".join(run.text for run in within(span, line)) for span in spans] for line in group]
    if any(map(_has_figures, list(zip(*rows, strict=True))[1:])) or (
        len(spans) > 2 and not any(is_prose(within(span, runs)) for span in spans[:-1])
    ):
        boxes = [line[0].box for line in group]
        is_spaced = all(b.top - a.bottom > a.height / 4 for a, b in pairwise(boxes))
        yield Grid(_under_their_names(_unwrapped(rows, group)), runs, is_spaced)


def _has_figures(column: Sequence[str]) -> bool:
    cells = [cell for cell in column if cell]
    return sum(bool(FIGURE.fullmatch(cell)) for cell in cells) > max(1, len(cells) / 2)


def _unwrapped(rows: list[list[str]], group: list[Line]) -> list[list[str]]:
    """A line with no figure goes on with the row above, if it lacks a label or is set close."""
    steps = [below[0].box.top - above[0].box.top for above, below in pairwise(group)]
    whole, usual = rows[:1], median(steps)
    has_figures = all(any(map(FIGURE.fullmatch, row)) for row in rows[2:])
    for row, step in zip(rows[1:], steps, strict=True):
        goes_on = step < 0.85 * usual or (not row[0] and sum(map(bool, row)) == 1)
        is_header = len(whole) == 1 and row is rows[1] and has_figures and sum(map(bool, row)) > 2
        if (goes_on or is_header) and not any(map(FIGURE.fullmatch, row)):
            whole[-1] = [f"{a} {b}".strip() for a, b in zip(whole[-1], row, strict=True)]
        else:
            whole.append(row)
    return whole


def _under_their_names(rows: list[list[str]]) -> list[list[str]]:
    """A name and its cells may be aligned differently and not overlap, and are still one column."""
    apart = list(zip(*rows, strict=True))
    halves = [column for column in apart if not (column[0] and any(column[1:]))]
    # The first column of cells may well have no name, but then the last half is not one.
    step = -1 if halves and not halves[0][0] and halves[-1][0] else 1
    found: list[tuple[str, ...]] = []
    for column in apart[::step]:
        if found and not any(found[-1][1:]) and not column[0]:
            found[-1] = (found[-1][0], *column[1:])
        else:
            found.append(column)
    return [list(row) for row in zip(*found[::step], strict=True)]


def in_reading_order(page: list[Line], depth: int = 12) -> Iterator[list[Line] | Grid]:
    """Paragraphs and tables, found by cutting at gutters and at the widest gaps between lines."""
    runs = [run for line in page for run in line]
    spans = columns(runs)
    gaps = [below[0].box.top - above[0].box.bottom for above, below in pairwise(page)]
    parts: list[list[Line]] = []
    grid = next(grids(page), None)
    if grid and len(grid.runs) == len(runs):
        yield grid
        return
    if len(spans) > 1 and all(
        max(len(r.text) for r in within(s, runs)) > _LABEL_CHARS for s in spans
    ):
        parts = [lines(within(span, runs)) for span in spans]
    elif gaps and max(gaps) > min(gaps) + page[0][0].box.height / 2:
        cuts = [
            n for n, gap in enumerate(gaps, 1) if gap - min(gaps) > 0.8 * (max(gaps) - min(gaps))
        ]
        parts = [page[start:end] for start, end in pairwise([0, *cuts, len(page)])]
    if parts and depth:
        for part in parts:
            yield from in_reading_order(part, depth - 1)
    elif page:
        yield page


def as_code(page: Sequence[Line]) -> list[str]:
    """Monospaced lines, with the spaces that their places stand for."""
    runs = [run for line in page for run in line]
    left = min(run.box.left for run in runs)
    width = max(1, median((run.box.right - run.box.left) / len(run.text) for run in runs))
    step = min((b[0].box.top - a[0].box.top for a, b in pairwise(page)), default=0)
    written: list[str] = []
    for above, line in zip([page[0], *page], page, strict=False):
        if line[0].box.top - above[0].box.top > 1.7 * step:
            written.append("")
        text = ""
        for run in line:
            text = (text and text + " ").ljust(round((run.box.left - left) / width)) + run.text
        written.append(text)
    return written
