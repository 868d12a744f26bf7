"""Finds what readers want and the model cuts, because the texts that it learned from leave it out:
leads, captions, prices, lists of links, and facts set beside the text."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from searchwell.extract.html.regions import Regions, find_regions
from searchwell.extract.html.survey import Array, Survey

# The nearer a block is to the text, the lower the score that will do.
_CONCEIVABLE, _POSSIBLE, _LIKELY = 0.1, 0.15, 0.25
_SENTENCE = 50  # bytes, as are the next three
_LINE = 80
_NOTE = 600  # a caption, a lead, or a price with its stock and terms
_FACTS = 2000
_FACT_LINES = 4
_NEAR, _FAR = 15, 100  # blocks
_LABEL = 10  # letters, as in "Our price"
_MONEY = r"(?:[$€£¥₹₩₽₺₪₫₴฿円元]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK|PLN|INR|Rs|kr|zł|Kč)\b)"
_PRICE = re.compile(rf"{_MONEY}\.?\s?\d|\d\s?{_MONEY}")


def rescue(page: Survey, scores: Array, keep: Array) -> Array:
    """Which of the blocks that are not kept should be."""
    regions = find_regions(page, scores, keep)
    unlinked = page.link_share < 0.5
    caption = page.under(page.named("caption") & (page.box_size < _NOTE))
    wanted = regions.body & _belongs_in_text(page, scores, keep, caption)
    wanted |= regions.head & caption & (scores > _CONCEIVABLE)
    wanted |= regions.article & unlinked & _facts(page, scores, regions)
    wanted |= unlinked & _strays(page, scores, keep)
    wanted &= ~regions.furniture
    wanted |= unlinked & _offer(page, regions)
    wanted |= regions.head & unlinked & ~caption & _leads(page) & (scores > _CONCEIVABLE)
    return _first_copies(page, keep, wanted & ~keep, caption)


def _belongs_in_text(page: Survey, scores: Array, keep: Array, caption: Array) -> Array:
    """Prose, lists, tables and captions; and short lines, unless they trail after the text."""
    prose = ((page.plain >= _SENTENCE) | page.tagged("p")[page.box]) & ~caption
    listed = page.under(page.tagged("ul", "ol", "dl", "table"))
    amid = np.arange(page.count) < np.flatnonzero(keep)[-1]
    teaser = (page.link_share > 0.9) & ((page.size > _SENTENCE) | ~amid)
    wanted = (prose | listed | caption) & (~(caption | teaser) | (scores > _CONCEIVABLE))
    return np.asarray(wanted | (amid & (scores > _POSSIBLE)))


def _strays(page: Survey, scores: Array, keep: Array) -> Array:
    """Blocks made like the kept ones, and paragraphs that fell just short of the cut."""
    path = page.path[page.box]
    alike = np.bincount(path, page.size * keep) > 0.4 * np.bincount(path, page.size)
    filled = page.inside(page.plain * keep) > 0.7 * page.inside(page.plain)
    needed = np.where(page.under(filled), _POSSIBLE, _LIKELY)
    likely = page.tagged("p")[page.box] & (page.plain >= _SENTENCE) & (scores > needed)
    return np.asarray((alike[path] & (scores > _POSSIBLE)) | likely)


def _leads(page: Survey) -> Array:
    named = page.under(page.named("lead", "details") & (page.box_size < _NOTE))
    is_dateline = (page.size < _LINE) & (page.counts["digits"] > 0.1 * page.size)
    return np.asarray(named | ((page.plain >= _SENTENCE) & ~is_dateline))


def _facts(page: Survey, scores: Array, regions: Regions) -> Array:
    """Boxes of plain lines, such as ingredients or opening hours."""
    own = ~regions.furniture & (page.link_share < 0.5)
    boxes = (page.box_links < 0.2) & (page.box_size < _FACTS)
    boxes &= (page.inside(own) >= _FACT_LINES) & (page.inside(page.plain * own) > _SENTENCE)
    titled = page.is_titled()
    return np.asarray(page.under(boxes & titled) | (page.under(boxes) & (scores > _POSSIBLE)))


def _offer(page: Survey, regions: Regions) -> Array:
    """The first price by the headline that stands on its own, with the lines around it."""
    offer = np.zeros(page.count, bool)
    if regions.headline is None:
        return offer
    figures = (page.size < _LINE) & (page.counts["digits"] > 0) & (page.link_share < 0.5)
    distance = np.arange(page.count) - regions.headline
    # A shop's price often stands in its order form, or in a box named for its buttons.
    ordering = (distance < _NEAR) & page.under(page.named("product") & (page.box_size < _FACTS))
    figures &= (distance != 0) & (ordering | ~regions.furniture)
    above = _bare_prices(page, figures & (distance < -3) & (distance > -_FAR))
    for block in chain(np.flatnonzero(figures & (distance >= -3)).tolist(), above):
        if _PRICE.search(page.layout.texts[block]):
            around = (page.start <= block) & (page.end > block) & (page.box_size < _NOTE)
            start = page.start[around].min(initial=block)
            offer[start : page.end[around].max(initial=block + 2)] = True
            offer &= ~regions.furniture
            offer[block] = True
            break
    return offer


def _bare_prices(page: Survey, among: Array) -> Iterator[int]:
    """A box to buy from may come well before the headline, which a style then sets it beside."""
    for block in np.flatnonzero(among).tolist():
        text = page.layout.texts[block]
        is_bare = sum(map(str.isalpha, text)) <= _LABEL and re.search("[1-9]", text)
        if is_bare and _PRICE.search(text):
            elsewhere = page.named("navigation", "related") | page.tagged("header")
            if not page.under(elsewhere)[block]:
                yield block


def _first_copies(page: Survey, keep: Array, wanted: Array, caption: Array) -> Array:
    """Galleries repeat their captions, whole or shortened."""
    texts = page.layout.texts
    seen = {texts[block][:100] for block in np.flatnonzero(keep & caption).tolist()}
    for block in np.flatnonzero(wanted & caption).tolist():
        wanted[block] = (opening := texts[block][:100]) not in seen
        seen.add(opening)
    return wanted
