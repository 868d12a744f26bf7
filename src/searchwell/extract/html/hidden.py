"""Removes text that no visitor sees, since that is where planted orders live.

Text that a visitor can bring into view (a tab, an accordion, a streamed article) stays.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchwell.extract.html import styles
from searchwell.extract.html.parse import MAX_DEPTH, too_deep

_OPENS = re.compile(
    r"(?<![a-z])tab(?!le)|accordi[oa]n|collaps|panel?(?![a-z])|faq|answer|toggle|expand|spoiler"
    r"|read-?_?more|show-?_?more|slide|carousel"
)
_STREAMED = re.compile(r"\w*S:[0-9a-f]+")
_CONTROLS = ("aria-controls", "data-target", "data-bs-target", "href")
_MANY = 100  # elements: a part of the page's layout, rather than a planted note

Suspect = tuple[LexborNode, styles.Hiding]


def drop_hidden(tree: LexborHTMLParser) -> None:
    _place_streamed(tree)
    suspects = [
        (node, how)
        for node, how in (*_hidden_inline(tree), *_hidden_by_sheet(tree))
        if node.first_child is not None and not _can_be_opened(node)
    ]
    if not suspects:
        return
    frames = _page_frames(tree)
    leads = {box for tag in ("h1", "article") for n in tree.tags(tag)[:1] for box in _lineage(n)}
    controlled = _controlled_ids(tree) if any(node.id for node, _ in suspects) else set()
    for node, how in suspects:
        if node.mem_id in frames or node.id in controlled:
            continue
        if node.mem_id in leads and len(node.css("*")) >= _MANY:
            continue
        if how == "font":
            # A zero size also closes the gaps between children that set a size of their own.
            for child in list(node.iter(include_text=True)):
                if not (child.is_element_node and _may_set_size(child)):
                    child.decompose(recursive=False)
        else:
            node.decompose(recursive=False)


def _place_streamed(tree: LexborHTMLParser) -> None:
    """React sends late parts at the end of the page, and moves each to its marker by script."""
    markers = {node.id: node for node in tree.tags("template")}
    for part in tree.css('body > div[hidden][id*="S:"]') if markers else ():
        name = part.id or ""
        marker = markers.get(name.replace("S:", "B:")) or markers.get(name.replace("S:", "P:"))
        if marker is not None and part.mem_id not in _lineage(marker):
            marker.insert_before(part, move=True)


def _hidden_inline(tree: LexborHTMLParser) -> Iterator[Suspect]:
    verdicts: dict[str, styles.Hiding | None] = {"": None}
    for node in tree.css("[style], [hidden]"):
        if node.first_child is None:
            continue
        attrs = node.attributes
        if attrs.get("hidden", "until-found") != "until-found":
            yield node, "box"
        style = attrs.get("style") or ""
        if style not in verdicts:
            verdicts[style] = styles.how_hidden(styles.tidy(style))
        if (how := verdicts[style]) and "data-w-id" not in attrs:  # Webflow fades those in
            yield node, how


def _hidden_by_sheet(tree: LexborHTMLParser) -> Iterator[Suspect]:
    sheet = styles.tidy(
        "".join(
            style.text()
            for style in tree.tags("style")
            if style.attrs.sget("media") in ("", "all", "screen")
            and not (style.parent and style.parent.tag == "noscript")
        )
    )
    rules = styles.hiding_rules(sheet)
    if not rules:
        return
    # One query serves the rules that match nothing, which is most of them.
    matched = tree.css(",".join(rules))
    names = {name for node in matched for name in (node.id, *node.attrs.sget("class").split())}
    for selector, how in rules.items():
        used = names.issuperset(selector.replace("#", ".").split(".")[1:])
        if used and not styles.is_toggled(sheet, selector):
            for node in tree.css(selector):
                if not styles.shows(styles.tidy(node.attrs.sget("style"))):
                    yield node, how


def _controlled_ids(tree: LexborHTMLParser) -> set[str]:
    ids = set()
    for node in tree.css('[aria-controls], [data-target], [data-bs-target], a[href^="#"]'):
        attrs = node.attributes
        for name in _CONTROLS:
            if value := attrs.get(name):
                ids.update(value.lstrip("#").split())
    return ids


def _page_frames(tree: LexborHTMLParser) -> set[int]:
    """What holds the page as a whole. Sites hide that until their scripts have loaded."""
    frames = _lineage(tree.body)
    if mains := tree.tags("main"):
        frames |= _lineage(mains[0])
    if len(divs := tree.tags("div")) >= _MANY:
        frames |= _lineage(divs[len(divs) // 3]) & _lineage(divs[2 * len(divs) // 3])
    return frames


def _lineage(node: LexborNode | None) -> set[int]:
    ids = set()
    while node is not None:
        ids.add(node.mem_id)
        node = node.parent
        if len(ids) > 2 * MAX_DEPTH:
            raise too_deep()
    return ids


def _can_be_opened(node: LexborNode) -> bool:
    attrs, identifier = node.attributes, node.id or ""
    if attrs.get("role") in ("tabpanel", "region") or attrs.get("data-state") == "closed":
        return True
    # Where classes are generated, only a data attribute names the part.
    labels = (value for name, value in attrs.items() if name == "class" or name[:5] == "data-")
    names = f"{' '.join(label[:200] for label in labels if label)} {identifier}"
    if node.tag in ("div", "section", "dd") and (parent := node.parent) and parent.tag == "div":
        names += f" {parent.attrs.sget('class')}"
    return bool(_STREAMED.fullmatch(identifier) or _OPENS.search(names.lower()))


def _may_set_size(node: LexborNode) -> bool:
    return "class" in node.attrs or "font-size" in node.attrs.sget("style")
