"""Carries raised, lowered and symbol characters through anydoc, which knows none of them."""

import re

from searchwell.extract.scripts import lowered, raised

RAISED, LOWERED = "\uf8f0\uf8f1", "\uf8f2\uf8f3"  # private characters that open and close
_MARKED = re.compile("([\uf8f0\uf8f2])([^\uf8f0-\uf8f3\n]*+)[\uf8f1\uf8f3]|[\uf8f0-\uf8f3]")
_SYMBOL = dict(
    zip(
        [*range(0x20, 0x7F), *range(0xA1, 0xE6), 0xF1, 0xF2],
        " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
        "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼"
        "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑〉∫",
        strict=True,
    )
)
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(
        zip(
            b" JLlnoqx\xa7\xa8\xd8\xdf\xe0\xe1\xe2\xe8\xfb\xfc\xfd\xfe",
            " ☺☹●■☐☐☒▪☐➢←→↑↓→✗✓☒☑",
            strict=True,
        )
    ),
    "wingdings 2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
}


def in_font(text: str, font: str) -> str:
    """What `text` looks like in a font of symbols. One that is not known becomes U+FFFD."""
    if (table := _FONTS.get(font.strip("'").lower())) is None:
        return text
    codes = ((ord(each) & 0xFF if ord(each) >> 8 in (0, 0xF0) else None, each) for each in text)
    return "".join(each if code is None else table.get(code, "\ufffd") for code, each in codes)


def shifted(text: str, rise: float) -> str:
    """Marks `text` as raised, or as lowered if `rise` is negative."""
    return text.join(RAISED if rise > 0 else LOWERED) if rise and text else text


def written_out(text: str) -> str:
    def write(marked: re.Match[str]) -> str:
        return (raised if marked[1] == RAISED[0] else lowered)(marked[2] or "")

    return _MARKED.sub(write, text.replace(RAISED[::-1], "").replace(LOWERED[::-1], ""))
