"""A page's links, made absolute."""

import ada_url
from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchwell.document import Link
from searchwell.text import one_line
from searchwell.urls import MAX_URL_CHARS

MAX_LINKS = 10_000
MAX_LABEL_CHARS = 200


def absolute(base: str, reference: str) -> str | None:
    try:
        url = ada_url.join_url(base, reference)
    except ValueError:
        return None
    usable = url.startswith(("http:", "https:", "mailto:")) and len(url) <= MAX_URL_CHARS
    return url if usable else None


class Addresses:
    """Resolves each of one page's references once."""

    def __init__(self, url: str, base: str) -> None:
        self._url, self._base = url.partition("#")[0], base
        self._known: dict[str, str | None] = {"": None, "#": None}

    def resolve(self, reference: str) -> str | None:
        if reference not in self._known:
            self._known[reference] = absolute(self._base, reference)
        return self._known[reference]

    def of(self, link: LexborNode) -> str | None:
        return self.resolve(link.attrs.sget("href").strip())

    def is_here(self, url: str) -> bool:
        """Whether `url` is this page, or a place in it. `#/route` is another page."""
        page, _, fragment = url.partition("#")
        return page == self._url and not fragment.startswith(("/", "!"))


def menu_links(tree: LexborHTMLParser) -> list[LexborNode]:
    """Menus are often hidden until they are opened, so these are taken before hidden text goes."""
    return [link for menu in tree.tags("nav")[:20] for link in menu.css("a")]


def page_links(
    tree: LexborHTMLParser, menus: list[LexborNode], addresses: Addresses, in_text: set[str]
) -> tuple[Link, ...]:
    """Each address once, in the page's order. A hidden link gives its address and no words."""
    labels: dict[str, str] = {}
    shown = [*tree.tags("a"), *tree.tags("area")]
    for node in shown:
        if (url := addresses.of(node)) and not labels.get(url) and not addresses.is_here(url):
            labels[url] = _label(node)
            if len(labels) == MAX_LINKS:
                break
    for node in menus[: MAX_LINKS - len(labels)]:
        if (url := addresses.of(node)) and url not in labels and not addresses.is_here(url):
            labels[url] = ""
    return tuple([Link(url, label, url in in_text) for url, label in labels.items()])


def _label(link: LexborNode) -> str:
    first = link.first_child
    if first is not None and (first.next is not None or not first.is_text_node):
        link.strip_tags(["style", "script"])
    text = link.text(separator=" ").strip()
    if not text:
        attrs, picture = link.attrs, link.css_first("img") or link
        text = attrs.sget("aria-label") or picture.attrs.sget("alt") or attrs.sget("title")
    return one_line(text, MAX_LABEL_CHARS)
