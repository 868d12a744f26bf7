"""Measurements of a page's blocks and boxes, as arrays, from which the features are made."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchwell.extract.html import names
from searchwell.extract.html.blocks import HEADINGS, Layout

Array = NDArray[Any]

BYTE_KINDS = {
    "spaces": b" ",
    "capitals": bytes(range(65, 91)),
    "digits": b"0123456789",
    "stops": b".!?,;",
    "prices": b"$",
    "symbols": b"|/:%()[]{}<>=@#&*_+",
}
_KIND_OF_BYTE = bytes(
    next((kind for kind, members in enumerate(BYTE_KINDS.values()) if byte in members), 7)
    for byte in range(256)
)


def numbered(keys: Iterable[Hashable]) -> Array:
    """For each key, the position at which it first occurs."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(keys)])


class Survey:
    """Sizes are in UTF-8 bytes, which weigh every script about alike."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.count = len(layout.texts)
        self.box = np.array(layout.boxes)
        self._tag_names = {tag: n for n, tag in enumerate(dict.fromkeys(layout.tags))}
        self._tag_numbers = np.array(list(map(self._tag_names.__getitem__, layout.tags)))
        self.parent = np.array(layout.parents)
        self.start = np.array(layout.starts)
        self.end = np.array(layout.ends)
        self._measure_text()
        self._read_names()
        self._find_groups()

    def inside(self, values: Array) -> Array:
        """For each box, the sum of its blocks' values."""
        sums = np.concatenate(([0], values.cumsum()))
        return np.asarray(sums[self.end] - sums[self.start])

    def around(self, values: Array, reach: int) -> tuple[Array, Array]:
        """For each block, the sums over `reach` blocks before it and after it."""
        sums = np.concatenate((np.zeros(reach + 1), values, np.zeros(reach))).cumsum()
        count = self.count
        return sums[reach : reach + count] - sums[:count], sums[-count:] - sums[reach + 1 : -reach]

    def inherited(self, values: Array, combine: np.ufunc) -> Array:
        """For each box, its value combined with those of all the boxes around it."""
        above = self.parent
        for _ in range(int(self.depth.max()).bit_length()):
            values, above = combine(values, values[above]), above[above]
        return values

    def under(self, boxes: Array) -> Array:
        """For each block, whether it is in any of these boxes."""
        edges = np.bincount(self.start[boxes], minlength=self.count + 1)
        edges -= np.bincount(self.end[boxes], minlength=self.count + 1)
        return np.asarray(edges[:-1].cumsum() > 0)

    def named(self, *meanings: str) -> Array:
        """For each box, whether its tag or names have any of these meanings."""
        return np.asarray(self.meanings[:, list(map(names.MEANINGS.index, meanings))].any(1))

    def tagged(self, *tags: str) -> Array:
        """For each box, whether it has one of these tags."""
        return self.by_tag(tags.__contains__)

    def by_tag(self, value_of: Callable[[str], int]) -> Array:
        return np.array(list(map(value_of, self._tag_names))).take(self._tag_numbers)

    def is_titled(self) -> Array:
        """For each box, whether it starts with a heading."""
        return np.append(self.tagged(*HEADINGS)[self.box], False).take(self.start)

    def is_section(self) -> Array:
        """For each box, whether it is a section of a text, and so named for its subject."""
        in_text = self.under(self.tagged("main", "article"))
        return np.asarray(self.tagged("section") & np.append(in_text, False)[self.start])

    def _measure_text(self) -> None:
        encoded = [text.encode(errors="replace") for text in self.layout.texts]
        self.size = np.array([len(text) for text in encoded])
        self.first_copy = numbered(self.layout.texts)
        kinds = np.frombuffer(b"".join(encoded).translate(_KIND_OF_BYTE), np.uint8)
        offsets = self.size.cumsum() - self.size
        self.counts = {
            name: np.add.reduceat(kinds == kind, offsets, dtype=np.int32)
            for kind, name in enumerate(BYTE_KINDS)
        }
        self.link_share, self.style_share = np.array(self.layout.shares, np.float32).T
        self.linked = self.size * self.link_share
        self.plain = self.size - self.linked
        self.box_size = self.inside(self.size)
        self.box_links = self.inside(self.linked) / np.maximum(self.box_size, 1)  # a share
        self.prose = self.plain * np.clip((self.plain - 20) / 80, 0.02, 1)

    def _read_names(self) -> None:
        layout = self.layout
        attributes = [node.attributes for node in layout.nodes]
        attributes[0] = {}  # the body's classes describe the page, not a part of it
        classes = [attrs.get("class") or "" for attrs in attributes]
        labels = [
            f"{own} {attrs.get('id') or ''} {attrs.get('role') or attrs.get('itemprop') or ''}"
            for own, attrs in zip(classes, attributes, strict=True)
        ]
        bits = np.array(names.meanings(layout.tags, labels), "<u8").view(np.uint8).reshape(-1, 8)
        self.meanings = np.unpackbits(bits, 1, len(names.MEANINGS), "little").view(bool)
        self.classes = len(set(classes) - {""})
        self.family = numbered(zip(layout.tags, names.families(classes), strict=True))
        depths, paths = [0], [0]
        known: dict[int, int] = {}
        for box, family in enumerate(self.family[1:].tolist(), 1):
            parent = layout.parents[box]
            depths.append(depths[parent] + 1)
            paths.append(known.setdefault(paths[parent] << 32 | family, box))
        self.depth = np.array(depths)
        self.path = np.array(paths)  # equal for boxes under the same chain of tags and classes

    def _find_groups(self) -> None:
        """Each block's three nearest containers, not counting wrappers that add no block."""
        blocks = self.end - self.start
        outermost = np.where(blocks[self.parent] == blocks, self.parent, np.arange(len(blocks)))
        for _ in range(int(self.depth.max()).bit_length()):
            outermost = outermost[outermost]
        above = self.parent[outermost]
        first = np.where(blocks[self.box] > 1, self.box, above[self.box])
        self.groups = (first, above[first], above[above[first]])
