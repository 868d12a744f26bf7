"""The elements that later steps ask for, found at once: each search of a tree visits all of it."""

from collections import defaultdict
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchwell.extract.html import styles
from searchwell.extract.html.nodes import attribute
from searchwell.text import word_set

_INDEXED = word_set("aria-controls class data-bs-target data-target hidden id rel role style")
# What icons are drawn with. There are many, with long attributes.
_SHAPES = frozenset({"circle", "line", "path", "polygon", "polyline", "rect", "stop", "use"})

Groups = dict[str, list[LexborNode]]


class Index:
    """Made before the tree is changed, so it also lists elements that have since been removed."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        tags: dict[str | None, list[LexborNode]] = defaultdict(list)
        attributes: dict[str, Groups] = {name: defaultdict(list) for name in _INDEXED}
        for node in tree.root.traverse() if tree.root else ():
            if (tag := node.tag) in _SHAPES and node.first_child is None:
                continue
            tags[tag].append(node)
            for name, value in node.attributes.items():
                if name in attributes:
                    attributes[name][value or ""].append(node)
        self.tags, self.attributes = tags, attributes  # the second by name, and then by value
        self.roles, self.styled = attributes["role"], attributes["style"]
        attributes["hidden"].pop("until-found", None)  # a search of the page shows it
        self.hidden = [node for nodes in attributes["hidden"].values() for node in nodes]
        self._classed = attributes["class"]
        self.classes = frozenset(" ".join(self._classed).split())
        self.sheet = styles.tidy("".join(map(_on_screen, tags["style"])))

    def of_class(self, names: Iterable[str]) -> list[LexborNode]:
        """The elements that have any of these classes, in no order."""
        if not (used := self.classes.intersection(names)):
            return []
        owners: Iterable[str] = self._classed
        if len(used) == 1:  # much quicker than splitting each
            (name,) = used
            owners = [own for own in owners if name in own]
        return [n for own in owners if not used.isdisjoint(own.split()) for n in self._classed[own]]

    def select(self, selector: str) -> list[LexborNode]:
        is_one_class = selector[0] == "." and selector[1:] in self.classes
        return self.of_class([selector[1:]]) if is_one_class else self.tree.css(selector)

    def may_match(self, selector: str) -> bool:
        return self.classes.issuperset(styles.classes_in(selector)) and all(
            name in self.attributes["id"] for name in styles.ids_in(selector)
        )

    def first(self, tag: str) -> LexborNode | None:
        """The first that is still in the page."""
        if not (nodes := self.tags[tag]):
            return None
        return nodes[0] if _is_in_page(nodes[0]) else self.tree.css_first(tag)


def _on_screen(style: LexborNode) -> str:
    applies = attribute(style, "media") in ("", "all", "screen")
    return style.text() if applies and not (style.parent and style.parent.tag == "noscript") else ""


def _is_in_page(node: LexborNode) -> bool:
    while (parent := node.parent) is not None:
        node = parent
    return node.is_document_node
