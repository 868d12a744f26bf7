"""From the blocks' scores to the blocks that are kept."""

from itertools import compress

import numpy as np

from searchwell.extract.html.blocks import HEADINGS
from searchwell.extract.html.names import MEANINGS
from searchwell.extract.html.survey import Array, Survey

_SHORT_PAGE = 600  # bytes of text: too few to judge, and cheap to show
_TOO_LITTLE = 80
_FEW_CLASSES = 3
_LONG_TEXT = 30_000  # bytes
_DOUBT = 1.5  # middling scores come true less often on sites that the model has not seen
_WHOLES = {"table": 0.6, "tr": 0.6, "ul": 0.85, "ol": 0.85}  # the share kept that brings the rest
_FRAME = [MEANINGS.index(meaning) for meaning in ("navigation", "footer", "aside", "overlay")]
_APPENDED = [*_FRAME, MEANINGS.index("comments"), MEANINGS.index("related")]
_POST = [MEANINGS.index(meaning) for meaning in ("thread", "article", "comments")]
_SENTENCE, _MUCH_PROSE = 60, 1000  # bytes
_OVERLAY = MEANINGS.index("overlay")
_BYLINE = MEANINGS.index("byline")


def choose(page: Survey, scores: Array) -> Array:
    """Whether to keep each block. At least one is kept."""
    if page.size.sum() < _SHORT_PAGE or _is_plain(page):
        return _within_frame(page)
    keep = _best_cut(page, scores)
    if page.size[keep].sum() < _TOO_LITTLE:
        return np.asarray(keep | _within_frame(page))
    _fill_series(page, keep)
    _finish_long_text(page, keep)
    _mend(page, scores, keep)
    _name_authors(page, keep)
    return keep


def prose_left_out(page: Survey, keep: Array) -> int:
    """The characters of the sentences that are cut and stand nowhere else, or 0 if they are few."""
    prose = ~keep & (page.plain > _SENTENCE) & (page.link_share < 0.5)
    if page.size[prose].sum() < _MUCH_PROSE:
        return 0
    prose &= ~page.inherited(page.meanings[:, _OVERLAY], np.logical_or)[page.box]
    texts = page.layout.texts
    unseen = set(compress(texts, prose.tolist())).difference(compress(texts, keep.tolist()))
    is_much = sum(len(text.encode(errors="replace")) for text in unseen) >= _MUCH_PROSE
    return sum(map(len, unseen)) if is_much else 0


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


def _finish_long_text(page: Survey, keep: Array) -> None:
    """The model learned from few texts this long, and takes their ends for what follows a text."""
    kept = page.inside(page.plain * keep)
    if kept[0] < _LONG_TEXT:
        return
    one_of_a_kind = np.bincount(page.path)[page.path] == 1  # and so not one chapter of several
    core = np.flatnonzero((kept >= 0.9 * kept[0]) & one_of_a_kind)[-1]
    appended = page.meanings[:, _APPENDED].any(1) & (kept < 0.5 * page.inside(page.plain))
    appended[: core + 1] = False
    own = ~page.inherited(appended, np.logical_or)[page.box] & (page.link_share < 0.5)
    rest = slice(page.start[core] + keep[page.start[core] :].argmax(), page.end[core])
    keep[rest] |= own[rest]


def _mend(page: Survey, scores: Array, keep: Array) -> None:
    """A reader needs tables and lists without holes, the code, and the headings of what is kept."""
    layout = page.layout
    kept, size = page.inside(page.size * keep), page.inside(page.size)
    for box in np.flatnonzero((kept > 0.6 * size) & (kept < size)).tolist():
        if kept[box] > _WHOLES.get(layout.tags[box], 1) * size[box]:
            keep[layout.starts[box] : layout.ends[box]] = True
    amid_text = (kept > 0.9 * size)[page.parent] & (page.inside(page.linked) < 0.3 * size)
    for box in np.flatnonzero(amid_text & (kept < size)).tolist():
        if layout.tags[box] == "table":
            keep[layout.starts[box] : layout.ends[box]] = True
    before, after = page.around(keep, 3)
    for block in np.flatnonzero(~keep & (before + after > 0))[::-1].tolist():
        tag = layout.tags[layout.boxes[block]]
        likely = scores[block] > 0.25 or amid_text[layout.boxes[block]]
        names = tag == "dt" or (tag in HEADINGS and likely)
        keep[block] = tag == "pre" or (names and keep[block + 1 : block + 2].any())


def _name_authors(page: Survey, keep: Array) -> None:
    """Each kept post of a thread gets the name above it, or the posts would read as one voice."""
    spaces = page.counts["spaces"]
    name_like = (page.size > 2) & (page.size < 30) & (spaces < 3) & (page.link_share > 0.5)
    in_byline = page.inherited(page.meanings[:, _BYLINE], np.logical_or)[page.box]
    names = np.flatnonzero(name_like & in_byline & (page.counts["digits"] < page.size / 2))
    kept = page.inside(page.size * keep)
    posts = page.meanings[:, _POST].any(1) & (kept > 0)
    posts &= np.bincount(page.path, posts)[page.path] > 1
    first_names = np.append(names, page.count)[names.searchsorted(page.start[posts])]
    texts = np.append(np.flatnonzero(keep), page.count)
    keep[first_names[first_names < texts[texts.searchsorted(page.start[posts])]]] = True
