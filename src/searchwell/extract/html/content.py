"""From the blocks' scores to the blocks that are kept."""

import numpy as np

from searchwell.extract.html.blocks import HEADINGS
from searchwell.extract.html.names import MEANINGS
from searchwell.extract.html.survey import Array, Survey

_SHORT_PAGE = 600  # bytes of text: too few to judge, and cheap to show
_TOO_LITTLE = 80
_FRAME = [MEANINGS.index(meaning) for meaning in ("navigation", "footer", "aside", "overlay")]


def choose(page: Survey, scores: Array) -> Array:
    """Whether to keep each block. At least one is kept."""
    framing = page.inherited(page.meanings[:, _FRAME].any(1), np.logical_or)[page.box]
    if _is_plain(page, ~framing):
        return np.asarray(~framing)
    keep = _best_cut(page, scores)
    if page.size[keep].sum() < _TOO_LITTLE:
        keep |= ~framing if page.size[~framing].sum() >= _TOO_LITTLE else True
    _mend(page, scores, keep)
    return keep


def _is_plain(page: Survey, inner: Array) -> bool:
    """Whether the page, within its frame, holds nothing to cut away."""
    size = page.size[inner].sum()
    if size < _SHORT_PAGE:
        return bool(size > 0 and page.size.sum() < 4 * _SHORT_PAGE)
    templates = len(np.unique(page.path[page.box[inner]]))
    named = any("class" in page.layout.nodes[box].attrs for box in page.box[inner][:200].tolist())
    return bool(templates < 25 and not named and page.linked[inner].sum() < 0.2 * size)


def _best_cut(page: Survey, scores: Array) -> Array:
    """The threshold at which this page's expected F1 is highest."""
    order = np.argsort(-scores, kind="stable")
    expected = (scores * page.size)[order].cumsum()
    f1 = expected / (page.size[order].cumsum() + expected[-1])
    return np.asarray(scores >= scores[order[f1.argmax()]])


def _mend(page: Survey, scores: Array, keep: Array) -> None:
    """A reader needs tables and lists without holes, the code, and the headings of what is kept."""
    layout = page.layout
    kept, size = page.inside(page.size * keep), page.inside(page.size)
    for box, tag in enumerate(layout.tags):
        if tag in ("table", "tr", "ul", "ol", "dl") and kept[box] > 0.6 * size[box]:
            keep[layout.starts[box] : layout.ends[box]] = True
    before, after = page.around(keep, 3)
    for block in np.flatnonzero(~keep & (before + after > 0))[::-1].tolist():
        tag = layout.tags[layout.boxes[block]]
        leads = tag in HEADINGS and keep[block + 1 : block + 2].any() and scores[block] > 0.15
        keep[block] = leads or tag == "pre"
