"""What a picture says: its description, the formula that it draws, or an icon's yes or no."""

import re
from itertools import groupby

from selectolax.lexbor import LexborNode

from searchwell.extract.html.mathml import delimited
from searchwell.extract.html.nodes import ancestors, attribute, children, classes
from searchwell.text import one_line, word_set

MAX_ALT_CHARS = 1000
YES, NO = "✓", "✗"

_WORD = re.compile(r"[a-z]+")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HUE = re.compile(r"(?<![a-z])(?:green|red|gr[ae]y|emerald|rose|success|danger|muted)(?![a-z])")
_SIGNS = {
    NO: word_set("cross times xmark x close no false unchecked unavailable cancel ban not"),
    YES: word_set("check checked checkmark tick yes true done"),
}
_PICTURE_FILE = re.compile(r"\.(?:jpe?g|png|gif|webp|svg|avif)\b", re.I)
_FILE_NAME = re.compile(rf"{_PICTURE_FILE.pattern}|^[^\s_]*+_\S*+$|^(?:\w++-){{2,}}\w++$", re.I)
_ORNAMENT = re.compile(r"logo|avatar|\bicon|thumbnail|placeholder|badge|^screen ?shot \d", re.I)
_INFORMS = re.compile(r"\d|chart|diagram|graph\b|\bmap\b|\bplot|\btable|figure", re.I)
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")  # scripts with no spaces between words
_FORMULA = re.compile(r"(?<![a-z])(?:math|latex|tex|equation|formula)(?![a-z])|codecogs")
_TEX_SIGN = re.compile(r"[\\^_=]")
_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")
_UNDRAWN = ("defs", "symbol", "mask", "clipPath", "foreignObject")
_MAX_LABELS, _LONGEST_BADGE = 500, 20
_LARGEST_ICON = 64  # pixels


def alt(node: LexborNode) -> str:
    attrs = node.attributes
    text = attrs.get("alt") or attrs.get("aria-label")
    if not text and node.tag == "svg":
        text = next((child.text() for child in children(node) if child.tag == "title"), "")
    return (
        "" if not text or _FILE_NAME.search(text[:MAX_ALT_CHARS]) else one_line(text, MAX_ALT_CHARS)
    )


def source(picture: LexborNode) -> str:
    return next(filter(None, map(picture.attributes.get, _SOURCES)), "").strip()


def formula(picture: LexborNode) -> str:
    """Its TeX, if it is a formula drawn as a picture."""
    tex = attribute(picture, "alt")
    if not tex:
        return ""
    around = " ".join(map(classes, ancestors(picture, 2)))
    is_named = _FORMULA.search(classes(picture)) or "math" in around.split()
    is_served = _TEX_SIGN.search(tex) and _FORMULA.search(source(picture)[:200])
    return delimited(one_line(tex, MAX_ALT_CHARS)) if is_named or is_served else ""


def describes(text: str, picture: LexborNode) -> bool:
    """Whether its alt text is more than a label, and the picture more than an ornament."""
    words = max(len(text.split()), 0 if text.isascii() else len(_UNSPACED.findall(text)) // 2)
    if words < 3 or (words == 3 and not _INFORMS.search(text)):
        return False
    attrs = picture.attributes
    width = (attrs.get("width") or "")[:9]
    is_small = width.isdecimal() and int(width) <= _LARGEST_ICON
    is_unspoken = attrs.get("role") == "presentation" or attrs.get("aria-hidden") == "true"
    links = (attribute(node, "href") for node in ancestors(picture, 4) if node.tag == "a")
    is_teaser = any(link and not _PICTURE_FILE.search(link[-200:]) for link in links)
    names = (classes(picture), text if len(text) < 50 else "")
    return not (is_small or is_unspoken or is_teaser or any(map(_ORNAMENT.search, names)))


def sign(icon: LexborNode) -> str:
    """YES or NO, where the label, classes or file of an icon name a tick or a cross."""
    attrs = icon.attrs
    if icon.tag == "input":
        is_box = attrs.sget("type") in ("checkbox", "radio")
        return ("[x]" if "checked" in attrs else "[ ]") if is_box else ""
    if ticked := attrs.sget("aria-checked"):
        return "[x]" if ticked == "true" else "[ ]"
    file = (source(icon) or attrs.sget("href") or attrs.sget("xlink:href"))[-200:]
    stated = attrs.sget("data-icon") or attrs.sget("data-testid") or attrs.sget("name")
    names = f"{alt(icon)} {file.rpartition('/')[2]} {_CAPITAL.sub(' ', stated[:40])}".lower()
    words = set(_WORD.findall(names)) if len(names) < 40 else set()
    # In a class, only its last word or an icon set's name for it: `gap-x-2` is no cross.
    for name in classes(icon).lower().split():
        first, *rest = _WORD.findall(name) or [""]
        if not rest or "icon" in name or first in ("fa", "bi", "lucide", "mdi", "feather", "ti"):
            words.update(rest or [first])
    return next((mark for mark, known in _SIGNS.items() if not known.isdisjoint(words)), "")


def cell_label(cell: LexborNode) -> str:
    """What a table cell with no text shows."""
    parts = [node for node in cell.traverse() if node.is_element_node]
    labels = [
        formula(part) or alt(part) or one_line(attribute(part, "title"), 100) for part in parts
    ]
    if any(labels):
        return " ".join(dict.fromkeys(filter(None, labels)))
    if mark := next(filter(None, map(sign, parts)), ""):
        return mark
    if not any(part.tag == "svg" for part in parts):
        return ""
    # A blank would read as a no.
    hue = _HUE.search(" ".join(map(classes, parts)))
    return f"[{hue[0]} icon]" if hue else "[icon]"


def drawn_text(svg: LexborNode) -> str:
    """The labels of a chart or a diagram. An icon or a badge has a word or two at most."""
    found = [node for node in svg.traverse() if node.tag in ("text", "foreignObject")][:_MAX_LABELS]
    if not found:
        return ""
    shown = (node for node in found if not any(a.tag in _UNDRAWN for a in ancestors(node, 3)))
    labels = [text for node in shown if (text := one_line(node.text(separator=" "), MAX_ALT_CHARS))]
    labels = [label for label, _ in groupby(labels)]  # an outline is the same text, drawn again
    return "; ".join(labels) if len(labels) > 2 or sum(map(len, labels)) > _LONGEST_BADGE else ""
