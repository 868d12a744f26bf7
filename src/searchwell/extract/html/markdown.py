"""The kept blocks as Markdown, by way of the least HTML that holds their structure."""

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby

import ada_url
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborNode

from searchwell.extract.html import blocks
from searchwell.extract.html.blocks import HEADINGS, LINE_BREAK, Layout
from searchwell.extract.html.characters import visible
from searchwell.extract.html.tables import Row, data_tables
from searchwell.urls import MAX_URL_CHARS

MAX_INDENTS = 24  # levels of list, item and quotation; deeper ones are written at this level

# The lists, items and quotations that a box lies in, and the tag of the heading that it lies in.
Place = tuple[tuple[int, ...], str]

_OPTIONS = ConversionOptions(
    extract_metadata=False,
    compact_tables=True,
    bullets="-",
    autolinks=False,
    preprocessing=PreprocessingOptions(enabled=False),
)
_NESTING = frozenset({"ul", "ol", "li", "blockquote"})
_STYLES = {blocks.CODE: "code", blocks.STRUCK: "del", blocks.EMPHASIS: "em", blocks.STRONG: "b"}
_ANCHOR_SIGNS = " \n\t\xa0\u200b#¶§🔗\uf0c1"
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bhighlight-(?:source-)?|\bbrush: ?)([\w+#-]{1,20})")
_NO_LANGUAGE = frozenset({"default", "none", "text", "plain", "plaintext", "undefined"})


def to_markdown(layout: Layout, keep: list[bool], url: str, base: str) -> str:
    markup = visible("".join(_Writer(layout, keep, url, base).write()))
    return (convert(markup, _OPTIONS).content or "").strip()


def absolute(base: str, reference: str) -> str | None:
    try:
        url = ada_url.join_url(base, reference)
    except ValueError:
        return None
    usable = url.startswith(("http:", "https:", "mailto:")) and len(url) <= MAX_URL_CHARS
    return url if usable else None


class _Writer:
    def __init__(self, layout: Layout, keep: list[bool], url: str, base: str) -> None:
        self._layout, self._keep, self._url, self._base = layout, keep, url, base
        self._last_link: LexborNode | None = None
        self._places: dict[int, Place] = {0: ((), "")}

    def _place(self, box: int) -> Place:
        layout, places = self._layout, self._places
        unknown = []
        while box not in places:
            unknown.append(box)
            box = layout.parents[box]
        nest, heading = places[box]
        for inner in reversed(unknown):
            tag = layout.tags[inner]
            if tag in HEADINGS:
                nest, heading = (), tag  # an outline finds only the headings that start a line
            elif tag in _NESTING and len(nest) < MAX_INDENTS and not heading:
                nest = (*nest, inner)
            places[inner] = nest, heading
        return nest, heading

    def write(self) -> Iterator[str]:
        layout = self._layout
        tables = data_tables(layout)
        opened: tuple[int, ...] = ()
        resume = 0
        for block, box in enumerate(layout.boxes):
            if block < resume:
                continue
            if table := tables.get(block):
                resume = table[-1][-1].blocks.stop
                if any(self._keep[block:resume]):
                    yield from self._move(opened, ())
                    opened = ()
                    yield from self._table(table)
            elif self._keep[block]:
                nest, heading = self._place(box)
                fresh = nest != opened[: len(nest)] and layout.tags[nest[-1]] == "li"
                if nest != opened:
                    yield from self._move(opened, nest)
                    opened = nest
                yield self._block(block, box, heading, bare=fresh)
        yield from self._move(opened, ())

    def _move(self, old: tuple[int, ...], new: tuple[int, ...]) -> Iterator[str]:
        layout = self._layout
        shared = sum(a == b for a, b in zip(old, new, strict=False))
        for box in reversed(old[shared:]):
            yield f"</{layout.tags[box]}>"
        for box in new[shared:]:
            tag = layout.tags[box]
            start = layout.nodes[box].attrs.sget("start") if tag == "ol" else ""
            yield f'<ol start="{start[:9]}">' if start.isdecimal() else f"<{tag}>"

    def _block(self, block: int, box: int, heading: str, *, bare: bool) -> str:
        layout = self._layout
        if layout.tags[box] == "pre":
            code = escape(layout.runs[block][0][0].strip("\n").rstrip(), quote=False)
            language = _language(layout.nodes[box])
            label = f' class="language-{language}"' if language else ""
            return f"<pre><code{label}>{code}</code></pre>".replace("\xa0", " ")
        if heading:
            text = self._inline(block, heading=True).replace(LINE_BREAK, " ")
            return f"<{heading}>{text}</{heading}>" if text else ""
        text = self._inline(block).replace(LINE_BREAK, "<br>")
        return text if bare else f"<p>{text}</p>"

    def _table(self, rows: list[Row]) -> Iterator[str]:
        yield "<table>"
        for row in rows:
            if any(self._keep[row[0].blocks.start : row[-1].blocks.stop]):
                yield "<tr>"
                for cell in row:
                    text = " ".join([self._inline(block) for block in cell.blocks])
                    yield "<td></td>" * cell.gap + f"<td>{text.replace(LINE_BREAK, ' ')}</td>"
                yield "</tr>"
        yield "</table>"

    def _inline(self, block: int, *, heading: bool = False) -> str:
        runs = self._layout.runs[block]
        if len(runs) == 1 and runs[0][1] is None and not runs[0][2]:
            return escape(self._layout.texts[block], quote=False).replace("\xa0", " ")
        allowed = blocks.CODE if heading else -1
        parts = []
        for _, group in groupby(runs, lambda run: id(run[1])):
            linked = list(group)
            link = linked[0][1]
            text = "".join(
                _styled("".join([run[0] for run in same]), style)
                for style, same in groupby(linked, lambda run: run[2] & allowed)
            )
            parts.append(text if link is None else self._link(link, text, heading=heading))
        return "".join(parts).replace("\n", " ").replace("\xa0", " ").strip()

    def _link(self, link: LexborNode, text: str, *, heading: bool) -> str:
        if not text.strip(_ANCHOR_SIGNS):
            return " " if text[:1].isspace() else ""
        # A card is one link around several blocks: its address is given once.
        if link is self._last_link:
            return text
        self._last_link = link
        reference = link.attrs.sget("href").strip()
        target = absolute(self._base, reference) if reference not in ("", "#") else None
        if target is None or (heading and target.partition("#")[0] == self._url):
            return text
        return _wrapped(text, f'<a href="{escape(target)}">', "</a>")


def _styled(text: str, style: int) -> str:
    text = escape(text, quote=False)
    if style == 0 or text.isspace():
        return text
    if style & blocks.RAISED and text.lstrip("-−").isdecimal():
        text = f"^{text}"
    if "*" in text and not style & blocks.CODE:
        return text  # the marks of emphasis would run into it, as in `**kwargs`
    for bit, tag in _STYLES.items():
        if style & bit:
            text = _wrapped(text, f"<{tag}>", f"</{tag}>")
    return text


def _wrapped(text: str, opening: str, closing: str) -> str:
    """Markdown's marks must touch their text, so white space moves outside them."""
    core = text.strip()
    before, _, after = text.partition(core) if core else (text, "", "")
    return f"{before}{opening}{core}{closing}{after}"


def _language(pre: LexborNode) -> str:
    parent = pre.parent
    for node in (pre.css_first("code"), pre, parent, parent and parent.parent):
        if node is not None and node.is_element_node:
            attrs = node.attrs
            stated = attrs.sget("data-language") or attrs.sget("data-lang")
            if match := _LANGUAGE.search(f"lang-{stated} {attrs.sget('class')}"):
                return "" if match[1].lower() in _NO_LANGUAGE else match[1].lower()
    return ""
