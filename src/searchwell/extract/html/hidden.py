"""Removes text that no visitor sees, since that is where planted orders live.

Text that a visitor can bring into view (a tab, an accordion, a streamed article) stays.
"""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from searchwell.errors import Unreadable
from searchwell.extract.html import styles
from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import ancestors, attribute, remove
from searchwell.extract.html.openers import can_be_opened, controlled_ids
from searchwell.extract.html.parse import MAX_DEPTH, too_deep

_STREAMED = re.compile(r"\w*S:[0-9a-f]+")
_SPEAK_WHEN_EMPTY = ("img", "iframe", "embed", "object", "video", "input")
_SWITCH = re.compile("hid|none|invisible", re.IGNORECASE)  # a class that a script takes off one
_OF_A_REMARK = ("div", "p", "span", "small", "b", "i", "em", "strong", "br")
_FEW = 4
_MANY = 100  # elements: a part of the page's layout, rather than a planted note

Suspect = tuple[LexborNode, styles.Hiding]


def drop_hidden(page: Index) -> None:
    _place_streamed(page)
    suspects = []
    panels = set(page.roles["tabpanel"] if page.roles["tab"] else ())
    is_bare = _is_bare(page)
    for node, how in (*_hidden_inline(page), *_hidden_by_sheet(page, is_bare)):
        if how == "white" and not (is_bare and _is_on_paper(node)):
            continue
        if node.first_child is None:
            if how == "box" and node.tag in _SPEAK_WHEN_EMPTY:
                remove(node)
        elif not (node in panels or _STREAMED.fullmatch(node.id or "") or can_be_opened(node)):
            suspects.append((node, how))
    if not suspects:
        return
    frames = _page_frames(page)
    leads = {box for tag in ("h1", "article") for n in page.tags[tag][:1] for box in _lineage(n)}
    controlled = controlled_ids(page) if any(node.id for node, _ in suspects) else set()
    for node, how in suspects:
        if node.mem_id in frames or node.id in controlled:
            continue
        if node.mem_id in leads and len(node.css("*")) >= _MANY:
            continue
        if how == "box":
            remove(node)
            continue
        # Its children may set their own, as where a zero size only closes the gaps between them.
        setting = "font-size" if how == "font" else "color"
        for child in list(node.iter(include_text=True)):
            if not (child.is_element_node and _may_set(child, setting)):
                remove(child)


def _place_streamed(page: Index) -> None:
    """React sends late parts at the end of the page, and moves each to its marker by script."""
    markers = {node.id: node for node in page.tags["template"]}
    for part in page.hidden if markers else ():
        if _STREAMED.fullmatch(name := part.id or ""):
            marker = markers.get(name.replace("S:", "B:")) or markers.get(name.replace("S:", "P:"))
            if marker is not None and part.mem_id not in _lineage(marker):
                marker.insert_before(part, move=True)


def _hidden_inline(page: Index) -> Iterator[Suspect]:
    for node in page.hidden:
        yield node, "box"
    for node in page.tags["font"]:
        if styles.is_white(attribute(node, "color")):
            yield node, "white"
    for style, nodes in page.styled.items():
        if how := styles.how_hidden(styles.tidy(style)):
            # Webflow fades in the ones that it marks.
            yield from ((node, how) for node in nodes if "data-w-id" not in node.attrs)


def _hidden_by_sheet(page: Index, is_bare: bool) -> Iterator[Suspect]:
    rules = styles.hiding_rules(page.sheet, page.may_match, is_bare=is_bare)
    if len(rules) > styles.MAX_HIDING_RULES:  # to skip some would let their text through
        raise Unreadable(
            f"The page hides text by over {styles.MAX_HIDING_RULES:,} style rules, which is the "
            "limit. Use another source."
        )
    for selector, how in rules.items():
        if not styles.is_toggled(page.sheet, selector):
            nodes = page.select(selector)
            if len(nodes) > 1 and _veils_page(page, selector, nodes):
                continue
            # A script undoes such a rule by a class further up, to show a panel or more of a list.
            is_nested = any(sign in selector for sign in " >[")
            for node in filter(_is_a_remark, nodes) if is_nested else nodes:
                if not styles.shows(styles.tidy(attribute(node, "style"))):
                    yield node, how


def _is_a_remark(node: LexborNode) -> bool:
    parts = list(islice(node.traverse(), _FEW + 1))
    return len(parts) <= _FEW and all(part.tag in _OF_A_REMARK for part in parts)


def _is_bare(page: Index) -> bool:
    """Whether all of the page's styles are in it, and none of its rules paints anything."""
    if any("src" in script.attrs for script in page.tags["script"]) or styles.paints(page.sheet):
        return False
    return not any("stylesheet" in rel.lower() for rel in page.attributes["rel"])


def _is_on_paper(node: LexborNode) -> bool:
    return not any(
        styles.paints(styles.tidy(attribute(box, "style")))
        or "background" in box.attrs
        or not styles.is_white(box.attrs.sget("bgcolor", "white"))
        for box in (node, *ancestors(node, 50))
    )


def _veils_page(page: Index, selector: str, nodes: list[LexborNode]) -> bool:
    """A rule for a kind of container that holds most of the page lasts only while that loads."""
    if nodes[0].tag != "div" or _SWITCH.search(selector):
        return False
    most = max(len(node.css("div")) for node in nodes[:5])
    return most >= _MANY / 4 and 2 * most > len(page.tags["div"])


def _page_frames(page: Index) -> set[int]:
    """What holds the page as a whole. Sites hide that until their scripts have loaded."""
    frames = _lineage(page.tree.body)
    if mains := page.tags["main"]:
        frames |= _lineage(mains[0])
    if len(divs := page.tags["div"]) >= _MANY:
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


def _may_set(node: LexborNode, setting: str) -> bool:
    """Whether it, or something in it, may have a size or a colour of its own."""
    parts = list(islice(node.traverse(), 1 if setting == "font-size" else _MANY))
    return len(parts) == _MANY or any(
        "class" in part.attrs or setting in part.attrs or setting in attribute(part, "style")
        for part in parts
        if part.is_element_node
    )
