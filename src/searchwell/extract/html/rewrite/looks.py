"""Text that a style strikes out, raises or lowers, which changes what it means."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from searchwell.extract.html import styles
from searchwell.extract.html.index import Index
from searchwell.extract.html.names import word_set
from searchwell.extract.html.nodes import short_text, wrap_content

_DECLARED = {"line-through": "s", "vertical-align:super": "sup", "vertical-align:sub": "sub"}
# The sheet is seldom in the page, but these names say what it holds.
_NAMED = {
    "s": word_set("line-through text-decoration-line-through strike strikethrough strike-through"),
    "sup": word_set("sup superscript align-super"),
    "sub": word_set("subscript align-sub"),
}
_FORMER = re.compile(r"(?<![a-z])(?:old|was|compare|strike\w*|struck|crossed)(?![a-z])")
_ONE_PRICE = re.compile(r"\D{0,20}\d[\d.,\s]*\D{0,5}")
_MAX_SCRIPT_CHARS = 20


def make_tags(page: Index) -> None:
    for node, tag in dict.fromkeys(_looks(page)):
        if node.tag != tag and node.first_child is not None:
            is_script = node.tag in ("span", "a") and 0 < len(short_text(node)) <= _MAX_SCRIPT_CHARS
            if tag == "s" or is_script:
                wrap_content(page.tree, node, tag)


def _looks(page: Index) -> Iterator[tuple[LexborNode, str]]:
    for style, nodes in page.styled.items():
        if "line-through" in style or "vertical-align" in style:
            tidy = styles.tidy(style)
            yield from ((n, tag) for look, tag in _DECLARED.items() if look in tidy for n in nodes)
    for look, tag in _DECLARED.items():
        if selectors := list(filter(page.may_match, styles.selectors_with(page.sheet, look))):
            nodes = page.tree.css(",".join(selectors))
            yield from ((node, tag) for node in nodes if node.tag != "a")  # which is only broken
    for tag, names in _NAMED.items():
        yield from ((node, tag) for node in page.of_class(names))
    prices = [name for name in page.classes if "rice" in name and _FORMER.search(_words(name))]
    for node in page.of_class([*prices, "was"]):
        # A shop also gives such a name to the box around both prices, or around the only one.
        if _ONE_PRICE.fullmatch(short_text(node)) and _has_another_price(node):
            yield node, "s"


def _words(name: str) -> str:
    return re.sub("(?=[A-Z])|_", " ", name).lower()


def _has_another_price(node: LexborNode) -> bool:
    around = short_text(node.parent, 60) if node.parent else ""
    return len(set(re.findall(r"\d[\d.,]*", around))) > 1
