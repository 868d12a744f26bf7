"""From the blocks' scores to the blocks that are kept. A lost line costs more than a stray one."""

from itertools import compress

import numpy as np

from searchwell.extract.html.mending import mend
from searchwell.extract.html.rescue import rescue
from searchwell.extract.html.survey import Array, Survey

_SHORT_PAGE = 600  # bytes of text: too few to judge, and cheap to show
_TOO_LITTLE = 80
_FEW_CLASSES = 3
_RECALL_WEIGHT = 1.1  # the beta of the F-score
_SENTENCE = 60  # bytes
_MUCH_PROSE = (400, 1000)  # bytes: a quarter of what is kept, within these bounds


def choose(page: Survey, scores: Array) -> Array:
    """Whether to keep each block. At least one is kept."""
    if page.size.sum() < _SHORT_PAGE or _is_plain(page):
        return _within_frame(page)
    keep = _best_cut(page, scores)
    if page.size[keep].sum() < _TOO_LITTLE:
        return np.asarray(keep | _within_frame(page))
    keep |= rescue(page, scores, keep)
    keep &= ~_controls(page, scores)
    mend(page, scores, keep)
    return np.asarray(keep & ~_twins(page, scores, keep))


def prose_left_out(page: Survey, keep: Array) -> int:
    """The characters of the sentences that are cut and stand nowhere else, or 0 if they are few."""
    prose = ~keep & (page.plain > _SENTENCE) & (page.link_share < 0.5)
    much = np.clip(page.size[keep].sum() / 4, *_MUCH_PROSE)
    if page.size[prose].sum() < much:
        return 0
    prose &= ~page.under(page.named("overlay"))
    texts = page.layout.texts
    unseen = set(compress(texts, prose.tolist())).difference(compress(texts, keep.tolist()))
    is_much = sum(len(text.encode(errors="replace")) for text in unseen) >= much
    return sum(map(len, unseen)) if is_much else 0


def _controls(page: Survey, scores: Array) -> Array:
    """Links such as "edit" and "Reply", which a template repeats with every section or post."""
    path = page.path[page.box]
    copies = np.bincount(page.first_copy)[page.first_copy]
    constant = (copies >= 3) & (copies >= 0.8 * np.bincount(path)[path])
    return np.asarray(constant & (page.link_share > 0.6) & (page.size < 25) & (scores < 0.6))


def _twins(page: Survey, scores: Array, keep: Array) -> Array:
    """Containers that repeat kept text in other markup, as pages do for a second screen size."""
    path, first = page.path[page.box], page.first_copy
    copies = keep[first] & (path != path[first])
    copies &= ~page.under(page.tagged("dl", "table", "blockquote", "pre"))  # these repeat to inform
    twins = page.tagged("div", "section", "article", "aside") & (page.end - page.start > 1)
    twins &= (page.inside(page.size * copies) == page.box_size) & (page.box_size > 100)
    return page.under(twins & (page.inside(scores * page.size) < 0.8 * page.box_size))


def _within_frame(page: Survey) -> Array:
    """All but menus and footers, or everything if the page has nothing else."""
    menus = page.named("navigation", "aside") & (page.box_links > 0.2)
    frames = menus | (page.named("footer", "overlay") & ~page.is_section())
    inner = ~page.under(frames & (page.inside(page.prose) < 0.9 * page.prose.sum()))
    return np.asarray(inner if inner.any() else ~inner)


def _is_plain(page: Survey) -> bool:
    """Whether this is a bare document, with no site's template around it to cut away."""
    if page.classes > _FEW_CLASSES:
        return False
    inner = _within_frame(page)
    return bool(page.linked[inner].sum() < 0.2 * page.size[inner].sum())


def _best_cut(page: Survey, scores: Array) -> Array:
    """The threshold at which this page's expected F-score is highest."""
    order = np.argsort(-scores, kind="stable")
    expected = (scores * page.size)[order].cumsum()
    f_score = expected / (page.size[order].cumsum() + _RECALL_WEIGHT**2 * expected[-1])
    return np.asarray(scores >= scores[order[f_score.argmax()]])
