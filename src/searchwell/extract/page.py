"""A web page's main content as Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchwell.document import Document
from searchwell.extract.html.blocks import HEADINGS, Layout, cut
from searchwell.extract.html.content import choose, prose_left_out
from searchwell.extract.html.features import describe
from searchwell.extract.html.hidden import drop_hidden
from searchwell.extract.html.links import Addresses, menu_links, page_links
from searchwell.extract.html.markdown import write_page
from searchwell.extract.html.metadata import MAX_TITLE_CHARS, About, read_about
from searchwell.extract.html.model import Model, shipped
from searchwell.extract.html.parse import parse
from searchwell.extract.html.stated import as_markup, forum_posts
from searchwell.extract.html.survey import Survey
from searchwell.text import scrub

_SHORTEST_STATEMENT = 300
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Page:
    tree: LexborHTMLParser
    about: About
    layout: Layout
    stated: str  # markup that the page carries as data
    menus: list[LexborNode]


def read_page(markup: str, url: str) -> Page:
    tree = parse(markup)
    posts, menus = forum_posts(tree), menu_links(tree)  # before what hides them goes
    drop_hidden(tree)
    about = read_about(tree, url)
    stated = posts or as_markup(about.article_body)
    return Page(tree, about, cut(tree.body) if tree.body else Layout(), stated, menus)


def page_document(markup: str, url: str, model: Model | None = None) -> Document:
    page = read_page(markup, url)
    about, layout = page.about, page.layout
    keep: list[bool] = []
    left_out = 0
    if layout.texts:
        survey = Survey(layout)
        scores = (model or shipped()).score(survey, describe(survey, about))
        chosen = choose(survey, scores)
        keep, left_out = chosen.tolist(), prose_left_out(survey, chosen)
    addresses = Addresses(url, about.base)
    if stated := _fuller_statement(page, keep):
        document, linked = _written(stated, [True] * len(stated.texts), about, addresses)
        shown = _written(layout, [False] * len(keep), about, addresses)[0]
        after = (len(document.text),) * len(shown.places)
        document = replace(document, aside=shown.aside, places=after)
    else:
        document, linked = _written(layout, keep, about, addresses)
    return replace(
        document,
        title=about.title,
        metadata=about.fields,
        signals=about.signals,
        left_out=left_out,
        links=page_links(page.tree, page.menus, addresses, linked),
    )


def fragment_document(markup: str, url: str) -> Document:
    """All of some markup that has no site around it, such as a book's chapter or a post."""
    page = read_page(markup, url)
    addresses = Addresses(url, page.about.base)
    keep = [True] * len(page.layout.texts)
    document, linked = write_page(page.layout, keep, set(), url, addresses)
    links = page_links(page.tree, page.menus, addresses, linked)
    return replace(document, title=page.about.title, links=links)


def _written(
    layout: Layout, keep: list[bool], about: About, addresses: Addresses
) -> tuple[Document, set[str]]:
    titles = set(_title_blocks(layout, keep, about.title))
    return write_page(layout, keep, titles, about.url, addresses)


def _fuller_statement(page: Page, keep: list[bool]) -> Layout | None:
    """What the page carries as data, if it shows under half as much. That has less structure."""
    shown = sum(map(len, compress(page.layout.texts, keep)))
    enough = max(2 * shown, _SHORTEST_STATEMENT)
    if len(page.stated) < enough:
        return None
    stated = read_page(scrub(page.stated), page.about.base).layout
    return stated if sum(map(len, stated.texts)) >= enough else None


def _title_blocks(layout: Layout, keep: list[bool], title: str) -> Iterator[int]:
    """The tools print the title, so the text does not, unless it has nothing else."""
    first = list(islice(compress(range(len(keep)), keep), 8))
    wanted = _words(title)
    for block in first if len(first) > 1 else ():
        tag, text = layout.tags[layout.boxes[block]], layout.texts[block]
        if (tag in HEADINGS or block == first[0]) and len(text) <= MAX_TITLE_CHARS:
            words = _words(text)
            # A title often adds a section or a site to the headline.
            if words == wanted or (
                tag == "h1" and words in wanted and 2 * len(words) > len(wanted)
            ):
                yield block


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
