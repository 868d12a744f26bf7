"""Hebrew and Arabic. A PDF holds letters as they stand on the page, not as they are read."""

import re

from searchwell.extract.pdf.geometry import Box

_ARABIC = "\u0600-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb50-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = rf"[\u0590-\u05ff\ufb1d-\ufb4f{_ARABIC}]"
_LEFT_TO_RIGHT = rf"(?:(?!{_RIGHT_TO_LEFT})[^\W\d_])"
_NEUTRAL = rf"(?:(?!{_RIGHT_TO_LEFT})[\W_])"
_LETTER = re.compile(_RIGHT_TO_LEFT)
_STRONG = re.compile(rf"({_RIGHT_TO_LEFT})|{_LEFT_TO_RIGHT}")
_IS_ARABIC = re.compile(f"[{_ARABIC}]")
_PHRASE = re.compile(rf"{_RIGHT_TO_LEFT}(?:(?:{_NEUTRAL}|\d)*+{_RIGHT_TO_LEFT})*+")
_WORDS = rf"(?<!\d)\d*+{_LEFT_TO_RIGHT}(?:{_NEUTRAL}*+(?:{_LEFT_TO_RIGHT}|\d))*+"
# What keeps its own direction. Among Arabic letters, a hyphen or a sign is no part of a number.
_IN_HEBREW = re.compile(rf"({_WORDS}|[$€£₪#]?\d++(?:[.,:/-]\d++)*+[%°]?)")
_IN_ARABIC = re.compile(rf"({_WORDS}|\d++(?:[.,:/٫٬]\d++)*+)")
_OPENS, _CLOSES = str.maketrans(")]}", "([{"), str.maketrans("([{", ")]}")
_OPENING = re.compile(r"(?<!\S)[)\]}](?=\w)")
_CLOSING = re.compile(r"(?<=\S)[(\[{](?![\w)\]}])")


def occurs_in(text: str) -> bool:
    return not text.isascii() and bool(_LETTER.search(text))


def prevails_in(text: str) -> bool:
    if not occurs_in(text):
        return False
    strong = _STRONG.findall(text)
    return 2 * sum(map(bool, strong)) > len(strong)


def mirrored(box: Box) -> Box:
    """In a mirror, a page's columns and cells are read from the left."""
    return Box(-box.right, box.top, -box.left, box.bottom)


def as_read(shown: str, *, right_to_left: bool) -> str:
    """From a line's letters, left to right. This inverts Unicode's bidirectional algorithm."""
    strong = [bool(letter) for letter in _STRONG.findall(shown)]
    if not any(strong):
        return shown
    if not (strong[0] if strong[0] == strong[-1] else right_to_left):
        return _PHRASE.sub(lambda phrase: _turned(phrase[0]), shown)
    # Writers of PDFs disagree on whether a bracket is stored as it looks or as it was typed.
    text = _OPENING.sub(lambda bracket: bracket[0].translate(_OPENS), _turned(shown))
    return _CLOSING.sub(lambda bracket: bracket[0].translate(_CLOSES), text)


def _turned(shown: str) -> str:
    parts = (_IN_ARABIC if _IS_ARABIC.search(shown) else _IN_HEBREW).split(shown)
    return "".join(reversed([part if n % 2 else part[::-1] for n, part in enumerate(parts)]))
