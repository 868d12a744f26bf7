"""Where the parts of a page lie, given the blocks that the model is surest of."""

from dataclasses import dataclass

import numpy as np

from searchwell.extract.html.survey import Array, Survey

_LONG_TEXT = 20_000  # bytes
_DENSE = 0.7
_UNLIKELY = 0.2
_OPENING = 300  # bytes of prose, by which the text proper has begun
_APPENDED = ("comments", "related")
_WIDGETS = ("sharing", "promotion", "overlay", "button", "byline", "footer")
_MENUS = ("navigation", "aside", "widget", "contents", "form", "labels")


@dataclass(frozen=True, slots=True)
class Regions:
    """For each block, whether it is in each."""

    furniture: Array  # menus and widgets, wherever they stand
    body: Array  # the containers that hold the text and little else
    article: Array  # from the headline to the end of its `article`, `main` or text
    head: Array  # between the headline and the text
    headline: int | None


def find_regions(page: Survey, scores: Array, keep: Array) -> Regions:
    index = np.arange(page.count)
    kept = page.inside(page.size * keep)
    core = _core(page, kept)
    start, end = page.start[core], page.end[core]
    headline = _headline(page, keep)
    if headline is None:
        article = head = np.zeros(page.count, bool)
    else:
        holds = (page.start <= min(headline, start)) & (page.end >= max(headline + 1, end))
        last = page.end[holds & page.tagged("main", "article")].min(initial=page.count + 1)
        article = (index > headline) & (index < (end if last > page.count else last))
        passed = (page.prose * keep * article).cumsum()
        head = article & (passed < min(_OPENING, 0.3 * passed[-1]))

    in_core = (index >= start + keep[start:].argmax()) & (index < end)
    furniture = _furniture(page, scores, kept, in_core | article)
    dense = page.inside(page.plain * keep) > _DENSE * page.inside(page.plain * (keep | ~furniture))
    dense[:core] = False
    dense[core] |= kept[0] > _LONG_TEXT  # the model takes the end of a long text for an appendage
    return Regions(furniture, in_core & page.under(dense), article, head, headline)


def _core(page: Survey, kept: Array) -> int:
    """The smallest container of nearly all that is kept."""
    holds = (kept >= 0.9 * kept[0]) & (page.end - page.start > 1)
    if kept[0] > _LONG_TEXT:
        holds &= np.bincount(page.path)[page.path] == 1  # and so not one chapter of several
    return int(np.flatnonzero(holds).max(initial=0))


def _headline(page: Survey, keep: Array) -> int | None:
    """The `h1`, or failing that the `h2`, that stands over the kept text."""
    passed = (page.plain * keep).cumsum()
    early = page.start <= passed.searchsorted(0.25 * passed[-1])
    for tag in ("h1", "h2"):
        if len(starts := page.start[early & page.tagged(tag)]):
            return int(starts[keep[starts]][0] if keep[starts].any() else starts[-1])
    return None


def _furniture(page: Survey, scores: Array, kept: Array, near_text: Array) -> Array:
    """A name can mislead, so near the text the links or the scores must bear it out."""
    size = page.box_size
    slight = (kept < 0.5 * size) & (kept < 0.3 * kept[0])
    widgets = page.named(*_APPENDED) | (page.named(*_WIDGETS) & ~page.is_section())
    # A manual names each chapter for its subject, which may be "cookies" or "related objects".
    titled = page.is_titled() & (page.end - page.start > 1)
    chapters = titled & (np.bincount(page.path, titled & (kept > 0.8 * size))[page.path] >= 2)
    named = slight & ~chapters & (widgets | page.named(*_MENUS))
    unlikely = page.inside(scores * page.size) < _UNLIKELY * size
    borne_out = named & ((page.box_links > 0.3) | (widgets & unlikely))
    return np.asarray(page.under(borne_out) | (page.under(named) & ~near_text))
