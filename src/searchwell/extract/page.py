"""A web page's main content as Markdown."""

import re
from dataclasses import dataclass
from itertools import compress, islice

from searchwell.document import Document
from searchwell.extract.html.blocks import HEADINGS, Layout, cut
from searchwell.extract.html.content import choose
from searchwell.extract.html.features import describe
from searchwell.extract.html.hidden import drop_hidden
from searchwell.extract.html.markdown import to_markdown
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
    about: About
    layout: Layout
    stated: str  # markup that the page carries as data


def read_page(markup: str, url: str) -> Page:
    tree = parse(markup)
    posts = forum_posts(tree)  # before their hidden holder goes
    drop_hidden(tree)
    about = read_about(tree, url)
    stated = posts or as_markup(about.article_body)
    return Page(about, cut(tree.body) if tree.body else Layout(), stated)


def page_document(markup: str, url: str, model: Model | None = None) -> Document:
    page = read_page(markup, url)
    about, layout = page.about, page.layout
    keep: list[bool] = []
    if layout.texts:
        survey = Survey(layout)
        scores = (model or shipped()).score(survey, describe(survey, about))
        keep = choose(survey, scores).tolist()
    if stated := _fuller_statement(page, keep):
        layout, keep = stated, [True] * len(stated.texts)
    _drop_title(layout, keep, about.title)
    text = to_markdown(layout, keep, url, about.base)
    return Document(url, text, about.title, metadata=about.fields, signals=about.signals)


def _fuller_statement(page: Page, keep: list[bool]) -> Layout | None:
    """What the page carries as data, if it shows under half as much. That has less structure."""
    shown = sum(map(len, compress(page.layout.texts, keep)))
    enough = max(2 * shown, _SHORTEST_STATEMENT)
    if len(page.stated) < enough:
        return None
    stated = read_page(scrub(page.stated), page.about.base).layout
    return stated if sum(map(len, stated.texts)) >= enough else None


def _drop_title(layout: Layout, keep: list[bool], title: str) -> None:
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
                keep[block] = False


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
