"""Text that a style strikes out, raises, lowers or labels, which changes what it means."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from searchwell.extract.html import styles
from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import attribute, remove, short_text, wrap_content
from searchwell.text import word_set

_DECLARED = {"line-through": "s", "vertical-align:super": "sup", "vertical-align:sub": "sub"}
# The sheet is seldom in the page, but these names say what it holds.
_NAMED = {
    "s": word_set("line-through text-decoration-line-through strike strikethrough strike-through"),
    "sup": word_set("sup superscript align-super"),
    "sub": word_set("subscript align-sub"),
}
_STRUCK = re.compile(r"^[\w-]*(?:line|strike)[-_]?through", re.IGNORECASE)
_FORMER = re.compile(r"(?<![a-z])(?:old|was|compare|strike\w*|struck|crossed)(?![a-z])")
_ONE_PRICE = re.compile(r"\D{0,20}\d[\d.,\s]*\D{0,5}")
_MOVED = re.compile(r"(?<![\w-])(top|bottom|vertical-align):(top|bottom|-?[\d.]*[1-9])")
_CENTS = word_set("cents price-cents price-fraction price-decimals price__cents")
_FOR_SCREEN_READERS = word_set("sr-only visually-hidden screen-reader-text a-offscreen")
_LIST_STYLE = re.compile(r"list-style(?:-type)?:(?:lower|upper)-(?:alpha|latin|roman)")
_MAX_SCRIPT_CHARS = 20


def make_tags(page: Index) -> None:
    for node, tag in dict.fromkeys(_looks(page)):
        if node.tag != tag and node.first_child is not None:
            is_script = node.tag in ("span", "a") and 0 < len(short_text(node)) <= _MAX_SCRIPT_CHARS
            if tag == "s" or is_script:
                wrap_content(page.tree, node, tag)


def drop_spoken_twins(page: Index) -> None:
    """A price is often there twice: in parts for the eye, and whole for a screen reader."""
    for spoken in page.of_class(_FOR_SCREEN_READERS):
        twin = spoken.next
        if twin is not None and twin.tag == "span" and attribute(twin, "aria-hidden") == "true":
            words = short_text(spoken)
            if _ONE_PRICE.fullmatch(words) and _signs(words) == _signs(short_text(twin)):
                remove(twin)
                if spoken.parent and any("strike" in name for name in spoken.parent.attributes):
                    wrap_content(page.tree, spoken, "s")


def label_lists(page: Index) -> None:
    for declaration in dict.fromkeys(_LIST_STYLE.findall(page.sheet)):
        for selector in filter(page.may_match, styles.selectors_with(page.sheet, declaration)):
            for node in page.select(selector):
                if node.tag == "ol":
                    node.attrs["style"] = f"{attribute(node, 'style')};{declaration}"


def _signs(text: str) -> str:
    return re.sub(r"\W", "", text)


def _looks(page: Index) -> Iterator[tuple[LexborNode, str]]:
    for style, nodes in page.styled.items():
        if "line-through" in style or "vertical-align" in style:
            tidy = styles.tidy(style)
            yield from ((n, tag) for look, tag in _DECLARED.items() if look in tidy for n in nodes)
        if "font-size" in style and ("relative" in style or "vertical-align" in style):
            yield from _moved(styles.tidy(style), nodes)
    for node in page.of_class(_CENTS):
        if _text_before(node)[-1:].isdigit() and re.fullmatch(r"\d\d", short_text(node)):
            yield node, "sup"
    for look, tag in _DECLARED.items():
        if selectors := list(filter(page.may_match, styles.selectors_with(page.sheet, look))):
            nodes = page.tree.css(",".join(selectors))
            yield from ((node, tag) for node in nodes if node.tag != "a")  # which is only broken
    for tag, names in _NAMED.items():
        yield from ((node, tag) for node in page.of_class(names))
    # A build step adds a component's name and a hash.
    built = (name for name in page.classes if "hrough" in name and _STRUCK.search(name))
    yield from ((node, "s") for node in page.of_class(built))
    prices = [name for name in page.classes if "rice" in name and _FORMER.search(_words(name))]
    for node in page.of_class([*prices, "was"]):
        # A shop also gives such a name to the box around both prices, or around the only one.
        if _ONE_PRICE.fullmatch(short_text(node)) and _has_another_price(node):
            yield node, "s"


def _moved(style: str, nodes: list[LexborNode]) -> Iterator[tuple[LexborNode, str]]:
    """Figures in a size of their own, set off the line right after a word or a number."""
    if match := _MOVED.search(style):
        is_up = match[2] == "top" or (
            match[2] != "bottom" and (match[1] == "top") == (match[2][0] == "-")
        )
        for node in nodes:
            if _text_before(node)[-1:].isalnum() and re.fullmatch(
                r"[-−+]?\d{1,3}|[a-z]", short_text(node)
            ):
                yield node, "sup" if is_up else "sub"


def _text_before(node: LexborNode) -> str:
    before = node.prev
    return "" if before is None else before.text_content or short_text(before)


def _words(name: str) -> str:
    return re.sub("(?=[A-Z])|_", " ", name).lower()


def _has_another_price(node: LexborNode) -> bool:
    around = short_text(node.parent, 60) if node.parent else ""
    return len(set(re.findall(r"\d[\d.,]*", around))) > 1
