"""Small steps about a tree, and small changes to it."""

from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode


def attribute(node: LexborNode, name: str) -> str:
    """Quicker than `node.attrs.sget`, which raises and catches an error for each one missing."""
    return node.attributes.get(name) or ""


def classes(node: LexborNode) -> str:
    return attribute(node, "class")


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def rows(table: LexborNode) -> Iterator[LexborNode]:
    return (row for part in table.iter() for row in part.iter() if row.tag == "tr")


def ancestors(node: LexborNode, most: int) -> Iterator[LexborNode]:
    """The nearest first."""
    parent = node.parent
    while most and parent is not None and parent.is_element_node:
        yield parent
        parent, most = parent.parent, most - 1


def siblings(node: LexborNode, most: int, *, before: bool = False) -> Iterator[LexborNode]:
    """The elements after it or before it, the nearest first."""
    other = node.prev if before else node.next
    while most and other is not None:
        if other.is_element_node:
            yield other
            most -= 1
        other = other.prev if before else other.next


def short_text(node: LexborNode, most_nodes: int = 30) -> str:
    """Its text, or "" if it is large: reading each of many nested elements whole is quadratic."""
    if next(islice(node.traverse(include_text=True), most_nodes, None), None) is not None:
        return ""
    return " ".join(node.text().split())


def remove(node: LexborNode) -> None:
    node.decompose(recursive=False)


def set_text(node: LexborNode, text: str) -> None:
    while (child := node.first_child) is not None:
        remove(child)
    node.insert_child(text)


def wrap_content(tree: LexborHTMLParser, node: LexborNode, tag: str) -> LexborNode:
    wrapper = tree.create_node(tag)
    while (child := node.first_child) is not None:
        wrapper.insert_child(child, move=True)
    node.insert_child(wrapper, move=True)
    return wrapper


def rename(tree: LexborHTMLParser, node: LexborNode, tag: str) -> LexborNode:
    """Put an element of another tag in its place, with its content, id and classes."""
    if node.tag == tag or node.parent is None:
        return node
    renamed = wrap_content(tree, node, tag)
    for name in ("id", "class"):
        if value := node.attrs.sget(name):
            renamed.attrs[name] = value
    node.insert_before(renamed, move=True)
    remove(node)
    return renamed
