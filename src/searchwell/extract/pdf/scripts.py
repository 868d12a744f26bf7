"""Finds a page's raised and lowered text, which liteparse runs into the line."""

import re
from collections.abc import Iterator
from ctypes import addressof
from typing import Any, NamedTuple

from pypdfium2 import raw

from searchwell.extract.pdf.sight import Drawn, Sight
from searchwell.extract.scripts import lowered, raised

_CONTEXT = 8  # characters on each side, by which it is found again in the Markdown
_SURE_CHARS = 6  # with less around it, a match may be chance
_MAX_SCRIPTS = 500
_SOLID = re.compile(r"[^\s*|\\\[\]#-]")  # what the page and its Markdown both have
_LOOSE = re.compile(r"[\s*|\\\[\]#\x02\ufffe-]+")


class _Script(NamedTuple):
    before: str
    text: str
    after: str
    is_raised: bool


def with_scripts(markdown: str, sight: Sight) -> str:
    """What is already LaTeX is not found again, and stays as it is."""
    scripts = list(_scripts(sight))
    if not scripts:
        return markdown
    places = [found.start() for found in _SOLID.finditer(markdown)]
    solid, edits = "".join(markdown[at] for at in places), dict[int, tuple[int, str]]()
    has_latex = "^{" in markdown or "_{" in markdown
    for script in scripts:
        before, text, after = (_LOOSE.sub("", part) for part in script[:3])
        written = _written(script)
        if not (before and text) or written == script.text:
            continue
        for shown, following in ((text, after), (text, after[:1]), (text, ""), ("", after)):
            needle = before + shown + following
            is_sure = needle == before + text + after and len(before + after) >= _SURE_CHARS
            if not is_sure and (has_latex or solid.count(needle) != 1):
                continue
            at = solid.find(needle)
            while at >= 0 and places[at + len(before) - 1] + 1 in edits:
                at = solid.find(needle, at + 1)
            if at >= 0 and (shown or after):
                start, end = (places[at + len(part) - 1] + 1 for part in (before, before + shown))
                edits[start] = end, _kept(markdown[start:end], script.text) + written
                break
    return _edited(markdown, edits)


def _written(script: _Script) -> str:
    if script.after.startswith("⁄"):  # a fraction
        return f" {script.text}"
    if script.before.endswith("⁄"):
        return script.text
    return raised(script.text) if script.is_raised else lowered(script.text)


def _kept(replaced: str, text: str) -> str:
    """The markup among the characters that are replaced."""
    return "".join(sign for sign in replaced if sign in "*|[]\n" and sign not in text)


def _edited(markdown: str, edits: dict[int, tuple[int, str]]) -> str:
    parts, done = [], 0
    for start, (end, text) in sorted(edits.items()):
        if start >= done:
            parts += [markdown[done:start], text]
            done = end
    return "".join([*parts, markdown[done:]])


def _scripts(sight: Sight) -> Iterator[_Script]:
    unseen = {text.order for text in sight.hidden}
    groups: list[tuple[bool, list[Drawn]]] = []
    base: Drawn | None = None
    last: Drawn | None = None
    for text in sight.texts:
        if text.order in unseen or not text.bounds.area:
            continue
        if base and last and text.size < 0.87 * base.size and (rise := _rise(base, last, text)):
            if last is base or groups[-1][0] != (rise > 0):
                groups.append((rise > 0, []))
            groups[-1][1].append(text)
        else:
            base = text
        last = text
    for is_raised, texts in groups[:_MAX_SCRIPTS]:
        if script := _located(sight, texts, is_raised):
            yield script


def _rise(base: Drawn, last: Drawn, text: Drawn) -> float:
    """How far `text` stands above the line of `base`, if it follows `last` as a script does."""
    a, b = last.bounds, text.bounds
    if max(b.left - a.right, a.left - b.right, b.top - a.bottom, a.top - b.bottom) > base.size / 2:
        return 0
    _, _, up_x, up_y, x, y = base.matrix
    rise = (text.matrix[4] - x) * up_x + (text.matrix[5] - y) * up_y
    rise /= base.size * (up_x**2 + up_y**2) ** 0.5
    return float(rise) if 0.15 < rise < 0.7 or -0.45 < rise < -0.06 else 0


def _located(sight: Sight, texts: list[Drawn], is_raised: bool) -> _Script | None:
    page = sight.textpage.raw
    own = {_address(text.handle) for text in texts}
    left, bottom, right, top = texts[0].bounds
    at = raw.FPDFText_GetCharIndexAtPos(page, (left + right) / 2, (top + bottom) / 2, 2, 2)

    def is_own(index: int) -> bool:
        return _address(raw.FPDFText_GetTextObject(page, index)) in own

    start = end = next(filter(is_own, (at, at + 1, at - 1)), -1)
    if min(at, start) < 0:
        return None
    while is_own(start - 1):
        start -= 1
    while is_own(end) or is_own(end + 1):  # PDFium may add a space between two
        end += 1
    before = _text(page, max(0, start - _CONTEXT), start).rstrip().rpartition("\n")[2]
    after = _text(page, end, end + _CONTEXT).lstrip().partition("\r")[0]
    return _Script(before, " ".join(_text(page, start, end).split()), after, is_raised)


def _address(handle: Any) -> int:
    return addressof(handle.contents) if handle else 0


def _text(page: object, start: int, end: int) -> str:
    return "".join(
        chr(code)
        for n in range(start, end)
        if 0 < (code := raw.FPDFText_GetUnicode(page, n)) < 0x110000
    )
