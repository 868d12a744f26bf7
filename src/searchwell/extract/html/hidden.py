"""Removes text that no visitor sees, since that is where planted orders live.

Text that a visitor can bring into view (a tab, an accordion, a streamed article) stays.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchwell.text import scrub

_ZERO = r"0*\.?0+(?:px|pt|r?em|%)?\s*(?:!\s*important\s*)?(?:[;}]|$)"
_HIDES = re.compile(
    rf"""(?<![\w-])(?:
        display\s*:\s*none | visibility\s*:\s*(?:hidden|collapse) | color\s*:\s*transparent
        | (?P<font>font(?:-size)?\s*:\s*(?:{_ZERO}|0/|(?:1|0?\.\d+)p[xt]))
        | opacity\s*:\s*{_ZERO}
        | (?P<flat>(?:max-)?(?:height|width)\s*:\s*(?:{_ZERO}|1px))
        | (?:left|top|text-indent|margin-left)\s*:\s*-(?:\d{{4}}|999)
        | clip\s*:\s*rect\(\s*[01](?:px)?[\s,]+[01](?:px)?[\s,] | transform\s*:\s*scale\(0\)
    )""",
    re.VERBOSE,
)
_CLIPS = re.compile(r"overflow(?:-[xy])?\s*:\s*hidden")
# Styles that look hidden and are not: fades, gradient text, boxes sized by their padding.
_EFFECT = re.compile(r"transition|animation|translate|will-change|background-clip|padding-[tb]")
_SHOWS = re.compile(
    r"display\s*:\s*+(?!none)|visibility\s*:\s*visible|opacity\s*:\s*1|max-height\s*:\s*[1-9n]"
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE = re.compile(r"([a-z][a-z0-9]*)?((?:[.#][\w-]+)+)")
_NAME = re.compile(r"[.#][\w-]+")
_OPENS = re.compile(
    r"(?<![a-z])tab(?!le)|accordion|collaps|panel?(?![a-z])|faq|answer|toggle|expand|spoiler"
    r"|read-?_?more|show-?_?more|slide|carousel|paywall"
)
_STREAMED = re.compile(r"\w*S:[0-9a-f]+")

# Zero-width spaces, direction overrides, fillers, and the tag and selector blocks that can spell
# out a message. Joiners and direction marks stay between non-ASCII characters, which need them.
_INVISIBLE = re.compile(
    "[\xad\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff"
    "\uffa0\U000e0000-\U000e01ef]+"
)
_NEEDED = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c-\u200f]?")
_REGION_FLAG = re.compile("\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f")


def visible(text: str) -> str:
    """`text` without control characters, or invisible ones that no script or emoji needs."""
    text = scrub(text)
    return text if text.isascii() else _INVISIBLE.sub(_needed, text)


def _needed(run: re.Match[str]) -> str:
    before = run.string[max(run.start() - 1, 0) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    if before == "\U0001f3f4" and _REGION_FLAG.fullmatch(run[0]):
        return run[0]
    return run[0] if not (before + after).isascii() and _NEEDED.fullmatch(run[0]) else ""


def drop_hidden(tree: LexborHTMLParser) -> None:
    sheet = "".join(
        style.text()
        for style in tree.tags("style")
        if style.attrs.sget("media") in ("", "all", "screen")
        and not (style.parent and style.parent.tag == "noscript")
    )
    suspects = [*_hidden_inline(tree), *_hidden_by_sheet(tree, sheet)]
    if not suspects:
        return
    controlled = _controlled_ids(tree)
    frames = _page_frames(tree)
    for node, how in suspects:
        if node.mem_id in frames or _can_be_opened(node, controlled):
            continue
        if how == "font":
            # A zero size also closes the gaps between children that set a size of their own.
            for child in list(node.iter(include_text=True)):
                if not (child.is_element_node and _may_set_size(child)):
                    child.decompose(recursive=False)
        else:
            node.decompose(recursive=False)


def _how_hidden(declarations: str) -> str | None:
    how = None
    for match in _HIDES.finditer(declarations):
        if match[0].startswith(("display", "visibility")):
            return "box"
        if match.lastgroup == "font":
            how = how or "font"
        elif not _EFFECT.search(declarations) and (
            match.lastgroup != "flat" or _CLIPS.search(declarations)
        ):
            return "box"
    return how


def _hidden_inline(tree: LexborHTMLParser) -> Iterator[tuple[LexborNode, str]]:
    for node in tree.css("[hidden]"):
        if node.attrs.sget("hidden") != "until-found":
            yield node, "box"
    verdicts: dict[str, str | None] = {}
    for node in tree.css("[style]:not(img, [data-w-id])"):  # Webflow fades those in
        style = node.attrs.sget("style")
        if style not in verdicts:
            verdicts[style] = _how_hidden(style.lower())
        if how := verdicts[style]:
            yield node, how


def _hidden_by_sheet(tree: LexborHTMLParser, sheet: str) -> Iterator[tuple[LexborNode, str]]:
    if not sheet:
        return
    named: dict[str, list[LexborNode]] = {}
    for node in tree.css("[class]"):
        for name in node.attrs.sget("class").split():
            named.setdefault(f".{name}", []).append(node)
    for node in tree.css("[id]"):
        named.setdefault(f"#{node.id}", []).append(node)

    hiding: dict[str, str] = {}
    showing = []
    for selectors, declarations, conditional in _rules(sheet):
        if not conditional:
            for selector in selectors.split(","):
                simple = _SIMPLE.fullmatch(selector.strip())
                used = simple and _NAME.findall(simple[2])[-1] in named
                if simple and used and (how := _how_hidden(declarations.lower())):
                    hiding[simple[0]] = how
        showing.append((selectors, declarations))
    if not hiding:
        return
    # What another rule shows, on a click or on a wider screen, is a toggle.
    toggled = {
        name
        for selectors, declarations in showing
        if _SHOWS.search(declarations) and not _how_hidden(declarations)
        for selector in selectors.split(",")
        for name in _NAME.findall(selector.rstrip().rpartition(" ")[2])
    }
    for selector, how in hiding.items():
        names = _NAME.findall(selector)
        if toggled.issuperset(names):
            continue
        tag = selector[: selector.index(names[0])]
        for node in min((named.get(name, []) for name in names), key=len):
            own = {f"#{node.id}", *(f".{name}" for name in node.attrs.sget("class").split())}
            overridden = _SHOWS.search(node.attrs.sget("style"))
            if own.issuperset(names) and tag in ("", node.tag) and not overridden:
                yield node, how


def _rules(sheet: str) -> Iterator[tuple[str, str, bool]]:
    """Selectors, declarations, and whether the rule lies inside another such as `@media`."""
    depth = 0
    for piece in _COMMENT.sub("", sheet).split("}"):
        parts = piece.split("{")
        depth += len(parts) - 1
        if len(parts) > 1:
            yield parts[-2].rpartition(";")[2], parts[-1], depth > 1
        depth = max(depth - 1, 0)


def _controlled_ids(tree: LexborHTMLParser) -> set[str]:
    ids = set()
    for node in tree.css('[aria-controls], [data-target], [data-bs-target], a[href^="#"]'):
        for name in ("aria-controls", "data-target", "data-bs-target", "href"):
            ids.update(node.attrs.sget(name).lstrip("#").split())
    return ids


def _page_frames(tree: LexborHTMLParser) -> set[int]:
    """What holds the whole page. Sites hide that until their scripts have loaded."""
    node = tree.css_first("main") or tree.body
    if node is not None and node.tag == "body" and len(headlines := tree.css("h1")) == 1:
        node = headlines[0].parent
    frames = set()
    while node is not None:
        frames.add(node.mem_id)
        node = node.parent
    return frames


def _can_be_opened(node: LexborNode, controlled: set[str]) -> bool:
    attrs, identifier = node.attrs, node.id or ""
    if identifier in controlled or _STREAMED.fullmatch(identifier):
        return True
    if attrs.sget("role") in ("tabpanel", "region") or attrs.sget("data-state") == "closed":
        return True
    names = f"{attrs.sget('class')} {identifier}"
    if node.tag in ("div", "section", "dd") and (parent := node.parent) and parent.tag != "body":
        names += f" {parent.attrs.sget('class')}"
    return bool(_OPENS.search(names.lower()))


def _may_set_size(node: LexborNode) -> bool:
    return "class" in node.attrs or "font-size" in node.attrs.sget("style")
