"""One walk of the tree, which cuts a page into blocks of text and the boxes that hold them."""

from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from searchwell.extract.html.names import word_set
from searchwell.extract.html.parse import MAX_DEPTH, too_deep
from searchwell.extract.html.verbatim import formula, preformatted

STRONG, EMPHASIS, CODE, STRUCK, RAISED = 1, 2, 4, 8, 16
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
CELLS = frozenset({"td", "th"})

# A stretch of text, the link that it lies in, and its styles.
Run = tuple[str, LexborNode | None, int]
LINE_BREAK = "\u2028"

_TEXT, _BOX, _LINK, _BREAK, _MATH, _SKIP = -1, -2, -3, -4, -5, -6
_ROLES: dict[str | None, int] = {
    "-text": _TEXT,
    "a": _LINK,
    "br": _BREAK,
    "math": _MATH,
    **dict.fromkeys(("b", "strong"), STRONG),
    **dict.fromkeys(("em", "i"), EMPHASIS),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE),
    **dict.fromkeys(("del", "s", "strike"), STRUCK),
    "sup": RAISED,
    **dict.fromkeys(
        word_set(
            "address article aside blockquote button caption center dd details dialog div dl dt"
            " fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend"
            " li main menu nav noscript ol p pre section summary table td th tr ul"
        ),
        _BOX,
    ),
    **dict.fromkeys(
        word_set(
            "-comment audio canvas datalist iframe img input link meta noembed noframes object"
            " picture rp script select style svg template textarea title video"
        ),
        _SKIP,
    ),
}


@dataclass(slots=True)
class Layout:
    """Parallel lists in document order. Box 0 is the body; only table cells may be empty."""

    # For each box:
    nodes: list[LexborNode] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # its blocks are starts[box]:ends[box]
    ends: list[int] = field(default_factory=list)
    # For each block:
    boxes: list[int] = field(default_factory=list)
    runs: list[list[Run]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    shares: list[tuple[float, float]] = field(default_factory=list)  # linked, and styled
    # For each id or name of an element, the block that holds or follows it:
    anchors: dict[str, int] = field(default_factory=dict)
    targets: set[str] = field(default_factory=set)  # those of `<a name>`, ahead of a block's text

    def add_block(self, box: int, runs: list[Run]) -> None:
        if len(runs) == 1:
            text, link, style = runs[0]
            shares: tuple[float, float] = (link is not None, style > 0)
        else:
            text = "".join([run[0] for run in runs])
            whole = linked = styled = 0
            for part, link, style in runs:
                whole += (length := len(part.strip()))
                if link is not None:
                    linked += length
                if style:
                    styled += length
            shares = (linked / (whole or 1), styled / (whole or 1))
        text = text.strip()
        if "\n" in text or "  " in text or "\t" in text:
            text = " ".join(text.split())
        if text:
            self.boxes.append(box)
            self.runs.append(runs)
            self.texts.append(text)
            self.shares.append(shares)

    def open_box(self, node: LexborNode, tag: str, parent: int) -> int:
        self.nodes.append(node)
        self.tags.append(tag)
        self.parents.append(parent)
        self.starts.append(len(self.texts))
        self.ends.append(0)
        return len(self.tags) - 1

    def close_box(self, box: int) -> None:
        self.ends[box] = end = len(self.texts)
        if end == self.starts[box] and self.tags[box] not in CELLS:
            del self.nodes[box:], self.tags[box:], self.parents[box:]
            del self.starts[box:], self.ends[box:]


def cut(body: LexborNode) -> Layout:
    layout = Layout()
    box = layout.open_box(body, "body", 0)
    runs: list[Run] = []
    link: LexborNode | None = None
    style = 0
    seam = MAX_DEPTH  # the depth at which an element closed, with no text since
    stack: list[tuple[LexborNode, int, LexborNode | None, int]] = []
    node = body.first_child
    while node is not None or stack:
        if node is None:
            finished, outer, link, style = stack.pop()
            if outer != box:
                if runs:
                    layout.add_block(box, runs)
                    runs = []
                layout.close_box(box)
                box = outer
            seam = len(stack)
            node = finished.next
            continue
        tag = node.tag or ""
        role = _ROLES.get(tag, 0)
        if role == _BOX and runs:
            layout.add_block(box, runs)
            runs = []
        if role not in (_TEXT, _SKIP):
            if name := node.id:
                layout.anchors.setdefault(name, len(layout.texts))
            if role == _LINK and (name := node.attrs.sget("name")):
                layout.anchors.setdefault(name, len(layout.texts))
                if not runs:
                    layout.targets.add(name)
        if role == _TEXT:
            text = node.text_content or ""
            if runs:
                if seam < len(stack) and _are_apart(runs[-1], text):
                    text = f" {text}"
                runs.append((text, link, style))
            elif not text.isspace():
                runs.append((text, link, style))
            seam = MAX_DEPTH
        elif role == _BREAK:
            if len(runs) > 1 and _ends_with_break(runs):
                layout.add_block(box, runs)
                runs = []
            elif runs:
                runs.append((LINE_BREAK, link, style))
        elif role == _MATH:
            runs.append((formula(node), link, style))
        elif role != _SKIP and (child := node.first_child) is not None:
            if len(stack) >= MAX_DEPTH:
                raise too_deep()
            stack.append((node, box, link, style))
            if role == _BOX:
                box = layout.open_box(node, tag, box)
            elif role == _LINK:
                link = node
            else:
                style |= role
            if tag == "pre":
                runs, node = [(preformatted(node), None, CODE)], None
            else:
                node = child
            continue
        elif tag in CELLS:
            layout.close_box(layout.open_box(node, tag, box))
        elif tag == "wbr":
            seam = MAX_DEPTH
        node = node.next
    layout.add_block(0, runs)
    layout.close_box(0)
    return layout


def _are_apart(last: Run, text: str) -> bool:
    """Neighbouring elements that a style sheet sets apart: "Blue mug" and "$12", say."""
    before, _, style = last
    if style & CODE or len(before) < 3 or len(text) < 2:
        return False
    return (before[-1].islower() or before[-1].isdigit()) and (
        text[0].isupper() or text[0] in "$€£"
    )


def _ends_with_break(runs: list[Run]) -> bool:
    last = runs[-1][0]
    return last == LINE_BREAK or (last.isspace() and runs[-2][0] == LINE_BREAK)
