"""The lists and quotations that a block lies in, and the margins that they give its lines."""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from searchwell.extract.html.blocks import HEADINGS, Layout

MAX_INDENTS = 24  # deeper lists and quotations are written at this level

_LISTS = ("ul", "ol")
_TITLES = HEADINGS | {"dt"}


class Place(NamedTuple):
    nest: tuple[int, ...] = ()  # the boxes that indent it
    margin: str = ""
    title: int = 0  # the box of the heading or term that it lies in


class Nesting:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._places = {0: Place()}
        self._labels: dict[int, dict[int, str]] = {}  # for each ordered list, by element
        self.markers: dict[int, str] = {}  # what starts the first line in each box of a nest

    def place(self, box: int) -> Place:
        layout, places = self._layout, self._places
        unknown = []
        while box not in places:
            unknown.append(box)
            box = layout.parents[box]
        place = places[box]
        for inner in reversed(unknown):
            tag = layout.tags[inner]
            if tag in _TITLES:
                place = place._replace(title=inner) if tag == "dt" else Place(title=inner)
            elif not place.title and len(place.nest) < MAX_INDENTS and (mark := self._mark(inner)):
                self.markers[inner] = mark
                place = Place((*place.nest, inner), place.margin + indent(mark))
            places[inner] = place
        return place

    def _mark(self, box: int) -> str:
        layout = self._layout
        tag, parent = layout.tags[box], layout.parents[box]
        if tag == "li":
            if layout.tags[parent] != "ol":
                return "- "
            if parent not in self._labels:
                self._labels[parent] = _labels(layout.nodes[parent])
            return self._labels[parent].get(layout.nodes[box].mem_id, "- ")
        if tag == "blockquote":
            return "> "
        return "  " if tag in _LISTS and layout.tags[parent] in _LISTS else ""


def indent(marker: str) -> str:
    """What stands under a marker on the lines that follow it."""
    return marker if marker == "> " else " " * len(marker)


def _labels(ordered: LexborNode) -> dict[int, str]:
    items = [node for node in ordered.iter() if node.tag == "li"]
    step = -1 if "reversed" in ordered.attrs else 1
    number = _integer(ordered.attrs.sget("start"), len(items) if step < 0 else 1)
    labels = {}
    for item in items:
        number = _integer(item.attrs.sget("value"), number)
        labels[item.mem_id] = f"{number}. "
        number += step
    return labels


def _integer(text: str, default: int) -> int:
    return int(text) if len(text) < 10 and text.removeprefix("-").isdecimal() else default
