"""From the blocks' scores to the blocks that are kept."""

import numpy as np

from searchwell.extract.html.blocks import HEADINGS
from searchwell.extract.html.names import MEANINGS
from searchwell.extract.html.survey import Array, Survey

_SHORT_PAGE = 600  # bytes of text: too few to judge, and cheap to show
_TOO_LITTLE = 80
_FEW_CLASSES = 3
_DOUBT = 1.5  # middling scores come true less often on sites that the model has not seen
_WHOLES = {"table": 0.6, "tr": 0.6, "ul": 0.85, "ol": 0.85}  # the share kept that brings the rest
_FRAME = [MEANINGS.index(meaning) for meaning in ("navigation", "footer", "aside", "overlay")]


def choose(page: Survey, scores: Array) -> Array:
    """Whether to keep each block. At least one is kept."""
    if page.size.sum() < _SHORT_PAGE or _is_plain(page):
        return _within_frame(page)
    keep = _best_cut(page, scores)
    if page.size[keep].sum() < _TOO_LITTLE:
        return np.asarray(keep | _within_frame(page))
    _fill_series(page, keep)
    _mend(page, scores, keep)
    return keep


def _within_frame(page: Survey) -> Array:
    """All but menus and footers, or everything if the page has nothing else."""
    frames = page.meanings[:, _FRAME].any(1) & (page.inside(page.prose) < 0.9 * page.prose.sum())
    inner = ~page.inherited(frames, np.logical_or)[page.box]
    return np.asarray(inner if inner.any() else ~inner)


def _is_plain(page: Survey) -> bool:
    """Whether this is a bare document, with no site's template around it to cut away."""
    if page.classes > _FEW_CLASSES:
        return False
    inner = _within_frame(page)
    return bool(page.linked[inner].sum() < 0.2 * page.size[inner].sum())


def _best_cut(page: Survey, scores: Array) -> Array:
    """The threshold at which this page's expected F1 is highest."""
    order = np.argsort(-scores, kind="stable")
    expected = (scores**_DOUBT * page.size)[order].cumsum()
    f1 = expected / (page.size[order].cumsum() + expected[-1])
    return np.asarray(scores >= scores[order[f1.argmax()]])


def _fill_series(page: Survey, keep: Array) -> None:
    """Like paragraphs in one container stay together, so that a long text has no silent gaps."""
    pairs = page.groups[0] * len(page.parent) + page.path[page.box]
    series = np.unique(pairs, return_inverse=True)[1]
    share = np.bincount(series, page.size * keep) / np.bincount(series, page.size)
    wanted = (share > 0.4) & (np.bincount(series, keep) >= 3)
    keep |= wanted[series] & (page.link_share < 0.3)


def _mend(page: Survey, scores: Array, keep: Array) -> None:
    """A reader needs tables and lists without holes, the code, and the headings of what is kept."""
    layout = page.layout
    kept, size = page.inside(page.size * keep), page.inside(page.size)
    for box in np.flatnonzero((kept > 0.6 * size) & (kept < size)).tolist():
        if kept[box] > _WHOLES.get(layout.tags[box], 1) * size[box]:
            keep[layout.starts[box] : layout.ends[box]] = True
    before, after = page.around(keep, 3)
    for block in np.flatnonzero(~keep & (before + after > 0))[::-1].tolist():
        tag = layout.tags[layout.boxes[block]]
        leads = tag in HEADINGS and keep[block + 1 : block + 2].any() and scores[block] > 0.25
        keep[block] = leads or tag == "pre"
