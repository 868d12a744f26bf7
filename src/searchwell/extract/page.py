"""A web page's main content as Markdown."""

import re
from dataclasses import dataclass

from searchwell.extract.html.blocks import HEADINGS, Layout, cut
from searchwell.extract.html.content import choose
from searchwell.extract.html.features import describe
from searchwell.extract.html.hidden import drop_hidden
from searchwell.extract.html.markdown import to_markdown
from searchwell.extract.html.metadata import About, read_about
from searchwell.extract.html.model import Model, shipped
from searchwell.extract.html.parse import parse
from searchwell.extract.html.survey import Survey
from searchwell.models import Document
from searchwell.text import scrub

_SHORTEST_ARTICLE_BODY = 300
_NOT_WORDS = re.compile(r"\W+")


@dataclass(frozen=True, slots=True)
class Page:
    about: About
    layout: Layout


def read_page(markup: str, url: str) -> Page:
    tree = parse(markup)
    drop_hidden(tree)
    return Page(read_about(tree, url), cut(tree.body) if tree.body else Layout())


def page_document(markup: str, url: str, model: Model | None = None) -> Document:
    page = read_page(markup, url)
    about, layout = page.about, page.layout
    keep: list[bool] = []
    if layout.texts:
        survey = Survey(layout)
        scores = (model or shipped()).score(survey, describe(survey, about.title, about.kinds))
        keep = choose(survey, scores).tolist()
    if stated := _fuller_article(about, layout, keep):
        layout, keep = stated, [True] * len(stated.texts)
    _drop_title(layout, keep, about.title)
    text = to_markdown(layout, keep, url, about.base)
    return Document(url, text, about.title, metadata=about.fields, signals=about.signals)


def _fuller_article(about: About, layout: Layout, keep: list[bool]) -> Layout | None:
    """The body in JSON-LD, when the page shows under half of it. It seldom has any structure."""
    body = about.article_body
    shown = sum(len(text) for text, kept in zip(layout.texts, keep, strict=True) if kept)
    enough = max(2 * shown, _SHORTEST_ARTICLE_BODY)
    if len(body) < enough:
        return None
    if "</" not in body:
        body = "".join(f"<p>{line.replace('<', '&lt;')}" for line in body.splitlines())
    stated = read_page(scrub(body), about.base).layout
    return stated if sum(map(len, stated.texts)) >= enough else None


def _drop_title(layout: Layout, keep: list[bool], title: str) -> None:
    """The tools print the title, so the text does not, unless it has nothing else."""
    kept = [block for block, chosen in enumerate(keep) if chosen]
    wanted = _NOT_WORDS.sub("", title).casefold()
    for block in kept[:8] if len(kept) > 1 else ():
        text = layout.texts[block]
        is_heading = layout.tags[layout.boxes[block]] in HEADINGS
        if (is_heading or block == kept[0]) and _NOT_WORDS.sub("", text).casefold() == wanted:
            keep[block] = False
            return
