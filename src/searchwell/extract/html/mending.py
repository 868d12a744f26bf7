"""Gives the kept blocks what a reader needs in order to follow them."""

import numpy as np

from searchwell.extract.html.blocks import HEADINGS
from searchwell.extract.html.survey import Array, Survey

_WHOLES = {"table": 0.6, "tr": 0.6, "ul": 0.85, "ol": 0.85}  # the share kept that brings the rest
_LABEL = 80  # bytes


def mend(page: Survey, scores: Array, keep: Array) -> None:
    _fill_holes(page, keep)
    _add_code_and_titles(page, scores, keep)
    _name_authors(page, keep)


def _fill_holes(page: Survey, keep: Array) -> None:
    kept, size = page.inside(page.size * keep), page.box_size
    for box in np.flatnonzero((kept > 0.6 * size) & (kept < size)).tolist():
        if kept[box] > _WHOLES.get(page.layout.tags[box], 1) * size[box]:
            keep[page.start[box] : page.end[box]] = True


def _add_code_and_titles(page: Survey, scores: Array, keep: Array) -> None:
    """Code near the text; the heading or term above what is kept; the label above code."""
    is_code = page.tagged("pre")[page.box]
    keep |= is_code & ((scores > 0.1) | (sum(page.around(keep, 3)) > 0))
    titles = page.tagged("dt")[page.box] | (page.tagged(*HEADINGS)[page.box] & (scores > 0.2))
    titles[:-1] |= is_code[1:] & (page.size[:-1] < _LABEL) & (page.link_share[:-1] < 0.5)
    titles &= ~page.under(page.tagged("button"))
    for block in np.flatnonzero(titles[:-1] & ~keep[:-1])[::-1].tolist():
        keep[block] = keep[block + 1]


def _name_authors(page: Survey, keep: Array) -> None:
    """Each kept post of a thread gets the name above it, or the posts would read as one voice."""
    spaces = page.counts["spaces"]
    name_like = (page.size > 2) & (page.size < 30) & (spaces < 3) & (page.link_share > 0.5)
    in_byline = page.under(page.named("byline"))
    names = np.flatnonzero(name_like & in_byline & (page.counts["digits"] < page.size / 2))
    kept = page.inside(page.size * keep)
    posts = page.named("thread", "article", "comments") & (kept > 0)
    posts &= np.bincount(page.path, posts)[page.path] > 1
    first_names = np.append(names, page.count)[names.searchsorted(page.start[posts])]
    texts = np.append(np.flatnonzero(keep), page.count)
    keep[first_names[first_names < texts[texts.searchsorted(page.start[posts])]]] = True
