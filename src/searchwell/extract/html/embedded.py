"""Pictures, icons, boxes to tick, frames and embedded files: what stands among a page's text."""

import re
from collections import defaultdict
from itertools import compress

from selectolax.lexbor import LexborNode

from searchwell.extract.html import pictures
from searchwell.extract.html.blocks import CELLS, Embed, Layout, Run
from searchwell.extract.html.inline import Piece, link_to
from searchwell.extract.html.links import Addresses
from searchwell.extract.html.nodes import ancestors, attribute, children, classes
from searchwell.text import one_line

_NAMES = {
    **dict.fromkeys(("frame", "iframe"), "Frame"),
    **dict.fromkeys(("embed", "object"), "Embedded file"),
    "video": "Video",
    "audio": "Audio",
}
_SWITCH = re.compile(r"toggle|tab(?!le)|accordion|collaps|hidden|trigger")  # works a widget
_NOT_CONTENT = re.compile(
    r"advert|doubleclick|googletagmanager|googlesyndication|recaptcha|\.svg\b", re.I
)
_STAND_IN = re.compile(r"1x1|blank\.|placeholder|spacer")  # until a script loads the picture
_NEARBY = 500  # characters of a block in which a picture's words may be said again
_LITTLE_TEXT = 600  # characters: a frame may be all that such a page is for
_LONGEST_SOURCE = 200  # of a picture; its address is paid for on every read


class Embedded:
    """Those that belong with the kept text. The others are never looked at."""

    def __init__(self, layout: Layout, keep: list[bool], addresses: Addresses, title: str) -> None:
        self._layout, self._addresses = layout, addresses
        self.words: dict[int, list[tuple[int, str]]] = defaultdict(list)  # by block: run and text
        self.lines: dict[int, list[list[Piece]]] = defaultdict(list)  # by the block after them
        self._said = {title.casefold()}
        is_bare = sum(len(text) for text in compress(layout.texts, keep)) < _LITTLE_TEXT
        signs = []
        for embed in layout.embeds:
            node, tag = embed.node, embed.node.tag
            if not (self._is_kept(embed, keep) or (is_bare and tag in _NAMES)):
                continue
            if tag in _NAMES:
                self._add_line(embed, self._frame(node))
            elif not self._in_words(embed) and (mark := self._sign(embed)):
                signs.append((embed, mark))
        has_crosses = any(mark == pictures.NO for _, mark in signs)
        for embed, mark in signs:  # ticks alone are only bullets
            if has_crosses or mark != pictures.YES or layout.tags[embed.box] in CELLS:
                self.words[embed.block].append((max(embed.run, 0), f" {mark} "))

    def runs(self, block: int) -> list[Run]:
        """A block's runs, with the words of what stands among them."""
        runs = list(self._layout.runs[block])
        for at, text in sorted(self.words[block], key=lambda each: each[0])[::-1]:
            runs.insert(at, (text, None, 0))
        return runs

    def _is_kept(self, embed: Embed, keep: list[bool]) -> bool:
        """Whether the blocks beside it, in the nearest box that has any, are kept."""
        layout, block = self._layout, embed.block
        start, end = layout.starts[embed.box], layout.ends[embed.box]
        if start == end:
            return not embed.box  # an empty cell has its label
        if embed.run > 0:
            return keep[min(block, end - 1)]
        return (block == start or keep[block - 1]) and (block >= end or keep[block])

    def _is_in_block(self, embed: Embed) -> bool:
        boxes = self._layout.boxes
        return embed.run >= 0 and embed.block < len(boxes) and boxes[embed.block] == embed.box

    def _in_words(self, embed: Embed) -> bool:
        """Write a picture as words of its sentence, or as a line of its own."""
        node = embed.node
        if node.tag == "svg" and (labels := pictures.drawn_text(node)):
            title = f"Drawing: {text}" if (text := pictures.alt(node)) else "Drawing"
            return self._add_line(embed, [(f"[{title}] {labels}", None)])
        if node.tag != "img" and attribute(node, "role") != "img":
            return False
        text, tex = pictures.alt(node), node.tag == "img" and pictures.formula(node)
        if self._is_in_block(embed):
            runs = self._layout.runs[embed.block]
            is_amid = embed.run > 0 and any(
                run[0].strip() for run in runs[embed.run : embed.run + 3]
            )
            is_emoji = text and not text.isascii() and len(text) < 8 and not text.isalpha()
            is_label = text and (
                node.tag not in ("img", "svg") or (is_amid and not pictures.describes(text, node))
            )
            if tex or is_emoji or is_label:
                words = tex or (text if is_emoji else f" {text} ")
                if (
                    text.casefold() not in self._layout.texts[embed.block][:_NEARBY].casefold()
                    or tex
                ):
                    self.words[embed.block].append((embed.run, words))
                return True
        return self._add_line(embed, [(tex, None)] if tex else self._picture(embed, text))

    def _sign(self, embed: Embed) -> str:
        """A box to tick, or the tick or cross of an item or a cell."""
        layout, node = self._layout, embed.node
        tag = layout.tags[embed.box]
        opens_item = tag in ("li", "td", "th") and embed.block == layout.starts[embed.box]
        if node.tag == "input":
            is_text = opens_item or self._is_in_block(embed)
            names = " ".join([attribute(node, "name"), *map(classes, (node, *ancestors(node, 1)))])
            return pictures.sign(node) if is_text and not _SWITCH.search(names) else ""
        if not (opens_item or (tag in CELLS and self._is_in_block(embed))):
            return ""
        return pictures.sign(node) or "".join(map(pictures.sign, children(node)[:1]))

    def _picture(self, embed: Embed, text: str) -> list[Piece]:
        folded = text.casefold()
        if not text or folded in self._said or not pictures.describes(text, embed.node):
            return []
        self._said.add(folded)
        beside = self._layout.texts[max(embed.block - 2, 0) : embed.block + 3]
        if any(folded in other[:_NEARBY].casefold() for other in beside):  # its caption or heading
            return []
        url = self._addresses.resolve(pictures.source(embed.node)) or ""
        is_usable = len(url) <= _LONGEST_SOURCE and not _STAND_IN.search(url)
        return link_to(url if is_usable else "", text, "image")

    def _frame(self, node: LexborNode) -> list[Piece]:
        attrs = node.attrs
        sources = (child for child in children(node) if child.tag == "source")
        reference = pictures.source(next(sources, node)) or attrs.sget("data")
        url = self._addresses.resolve(reference.strip())
        title = one_line(attrs.sget("title") or attrs.sget("aria-label") or attrs.sget("name"), 100)
        is_unseen = {attrs.sget("width"), attrs.sget("height")} & {"0", "1"} or "loop" in attrs
        if not url or url in self._said or is_unseen or _NOT_CONTENT.search(f"{url} {title}"):
            return []
        self._said.add(url)
        self._addresses.in_text.add(url)
        return link_to(url, ": ".join(filter(None, [_NAMES[node.tag or ""], title])))

    def _add_line(self, embed: Embed, pieces: list[Piece]) -> bool:
        if pieces:
            layout, block = self._layout, embed.block + (embed.run > 0)
            self.lines[min(block, len(layout.texts))].append(pieces)
        return bool(pieces)
