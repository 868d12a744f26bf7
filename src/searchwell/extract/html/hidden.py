"""Removes text that no visitor sees, since that is where planted orders live.

Text that a visitor can bring into view (a tab, an accordion, a streamed article) stays.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from searchwell.errors import Unreadable
from searchwell.extract.html import styles
from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import attribute, remove
from searchwell.extract.html.openers import can_be_opened, controlled_ids
from searchwell.extract.html.parse import MAX_DEPTH, too_deep

_STREAMED = re.compile(r"\w*S:[0-9a-f]+")
_SPEAK_WHEN_EMPTY = ("img", "iframe", "embed", "object", "video", "input")
_MANY = 100  # elements: a part of the page's layout, rather than a planted note

Suspect = tuple[LexborNode, styles.Hiding]


def drop_hidden(page: Index) -> None:
    _place_streamed(page)
    suspects = []
    panels = set(page.roles["tabpanel"] if page.roles["tab"] else ())
    for node, how in (*_hidden_inline(page), *_hidden_by_sheet(page)):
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
        if how == "font":
            # A zero size also closes the gaps between children that set a size of their own.
            for child in list(node.iter(include_text=True)):
                if not (child.is_element_node and _may_set_size(child)):
                    remove(child)
        else:
            remove(node)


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
    for style, nodes in page.styled.items():
        if how := styles.how_hidden(styles.tidy(style)):
            # Webflow fades in the ones that it marks.
            yield from ((node, how) for node in nodes if "data-w-id" not in node.attrs)


def _hidden_by_sheet(page: Index) -> Iterator[Suspect]:
    rules = styles.hiding_rules(page.sheet, page.may_match)
    if len(rules) > styles.MAX_HIDING_RULES:  # to skip some would let their text through
        raise Unreadable(
            f"The page hides text by over {styles.MAX_HIDING_RULES:,} style rules, which is the "
            "limit. Use another source."
        )
    for selector, how in rules.items():
        if not styles.is_toggled(page.sheet, selector):
            for node in page.select(selector):
                if not styles.shows(styles.tidy(attribute(node, "style"))):
                    yield node, how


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


def _may_set_size(node: LexborNode) -> bool:
    return "class" in node.attrs or "font-size" in attribute(node, "style")
