"""Boxes to tick that are drawn by a style, as task lists in editors' exports are."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import attribute, children, classes, rename, set_text, short_text
from searchwell.text import word_set

_TASK_LISTS = word_set("checklist inline-task-list task-list taskList to-do-list todo-list")
_TICKED = re.compile(r"(?<![\w-])(?:(?:is-)?checked|done|completed|checkbox-on|fa-check-square)\b")
_EMPTY = re.compile(r"(?<![\w-])(?:unchecked|checkbox-off|fa-square)\b")


def write_boxes(page: Index) -> None:
    for box in page.roles["checkbox"]:
        stated = attribute(box, "aria-checked")
        if not stated or box.css_first("input"):
            continue
        mark = f"{_box(stated == 'true')} "
        if first := _first_text(box):
            first.insert_before(mark)
        elif box.tag == "button" and box.parent and short_text(box.parent):  # its label
            set_text(rename(page.tree, box, "span"), mark)
    typed = (node for node in page.tags["ul"] if attribute(node, "data-type") == "taskList")
    for listed in dict.fromkeys((*page.of_class(_TASK_LISTS), *typed)):
        items = [item for item in children(listed) if item.tag == "li"]
        states = list(map(_state, items))
        if all(state is None for state in states) or listed.css_first("input, [aria-checked]"):
            continue
        for item, state in zip(items, states, strict=True):
            if first := _first_text(item):
                first.insert_before(f"{_box(bool(state))} ")


def _first_text(node: LexborNode) -> LexborNode | None:
    parts = islice(node.traverse(include_text=True), 20)
    return next((part for part in parts if (part.text_content or "").strip()), None)


def _state(item: LexborNode) -> bool | None:
    if stated := attribute(item, "data-checked"):
        return stated == "true"
    names = " ".join(classes(part) for part in islice(item.traverse(), 4) if part.is_element_node)
    return True if _TICKED.search(names) else False if _EMPTY.search(names) else None


def _box(is_ticked: bool) -> str:
    return "[x]" if is_ticked else "[ ]"
