"""The elements that later steps ask for, found at once: each search of a tree visits all of it."""

from collections import defaultdict
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchwell.extract.html import styles

_TAGS = (
    "a[rel~=next],article,base,font[face],h1,link[rel~=next],main,math,meta,nav,q,ruby,script,"
    "style,table,template,time,title,xmp"
)
_ATTRIBUTES = "[style],[hidden],[role]"


class Index:
    """Made before the tree is changed, so it also lists elements that have since been removed."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        self.tags: dict[str | None, list[LexborNode]] = defaultdict(list)
        for node in tree.css(_TAGS):
            self.tags[node.tag].append(node)
        self.roles: dict[str, list[LexborNode]] = defaultdict(list)
        self.styled: dict[str, list[LexborNode]] = defaultdict(list)  # by their declarations
        self.hidden: list[LexborNode] = []
        for node in dict.fromkeys(tree.css(_ATTRIBUTES)):
            attrs = node.attrs
            if role := attrs.sget("role"):
                self.roles[role].append(node)
            if style := attrs.sget("style"):
                self.styled[style].append(node)
            if attrs.get("hidden", "until-found") != "until-found":
                self.hidden.append(node)
        self._classed: dict[str, list[LexborNode]] = defaultdict(list)
        for node in tree.css("[class]"):
            self._classed[node.attrs.sget("class")].append(node)
        self.classes = frozenset(" ".join(self._classed).split())
        self.sheet = styles.tidy("".join(map(_on_screen, self.tags["style"])))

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
        return self.classes.issuperset(styles.classes_in(selector))

    def first(self, tag: str) -> LexborNode | None:
        """The first that is still in the page."""
        if not (nodes := self.tags[tag]):
            return None
        return nodes[0] if _is_in_page(nodes[0]) else self.tree.css_first(tag)


def _on_screen(style: LexborNode) -> str:
    applies = style.attrs.sget("media") in ("", "all", "screen")
    return style.text() if applies and not (style.parent and style.parent.tag == "noscript") else ""


def _is_in_page(node: LexborNode) -> bool:
    while (parent := node.parent) is not None:
        node = parent
    return node.is_document_node
