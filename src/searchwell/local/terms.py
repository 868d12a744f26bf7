"""Text and questions as the index sees them, and the snippet that shows why a file matched."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from searchwell.text import one_line

SNIPPET_CHARS = 400
_LEAD_CHARS = 100  # shown before the match, at most
_MAX_PLACES = 50  # tried in one file
# Scripts that put no space between words, and Korean, which joins particles to them.
_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_SEPARATORS = re.compile(r"""['’]s\b|[\s\x00-\x1f!-,/:-@\[-^`{-~、。「」『』“”‘’¿¡]+""")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_PAGE_MARKER = re.compile(r"--- \[PDF page \d+ of \d+\] ---")
_DECORATION = re.compile(r"(?m)^#+ |^[|: -]+$|\*\*|```\w*")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about an and any are as at be been but by can could did do does for from had has have
        how i if in into is it its me my of on or our should so than that the their them then there
        these they this those to was we were what when where which who whom why will with would you
        your""",
    )
)


def searchable(text: str) -> str:
    """Each character of an unspaced script becomes a token, so that any run of them is a phrase."""
    text = unicodedata.normalize("NFKC", _prose(text))
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def terms_of(question: str) -> list[str]:
    """Words, and overlapping pairs of unspaced characters. Filler counts only when it is all."""
    found: list[str] = []
    text = unicodedata.normalize("NFKC", question).lower().encode(errors="ignore").decode()
    for word in _SEPARATORS.split(_UNSPACED_RUN.sub(r" \1 ", text)):
        if len(word) > 1 and _UNSPACED_RUN.match(word):
            found += map("".join, pairwise(word))
        elif any(map(str.isalnum, word)):
            found.append(word.strip("._-"))
    return list(dict.fromkeys([term for term in found if term not in _FILLER] or found))


def expression(terms: list[str]) -> str:
    """Any of the terms. Each is a quoted string, and quotes are separators, so none is syntax."""
    return " OR ".join(f'"{searchable(term)}"' for term in terms)


def snippet(text: str, terms: list[str]) -> str:
    """The stretch of text that holds the most terms, with rare ones counting for more."""
    text = _prose(text)
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    stems = (term[: max(4, len(term) - 3)] if term.isalpha() else term for term in terms)
    counts = {stem: count for stem in stems if (count := lowered.count(stem))}
    rare_first = sorted(counts, key=counts.__getitem__)
    places = islice(chain(*(_places(lowered, stem) for stem in rare_first)), _MAX_PLACES)

    def score(place: int) -> float:
        around = lowered[max(0, place - _LEAD_CHARS) : place + SNIPPET_CHARS - _LEAD_CHARS]
        return sum(1 + 1 / count for stem, count in counts.items() if stem in around)

    return _shown(text, max(places, key=score, default=0))


def _prose(text: str) -> str:
    return _PAGE_MARKER.sub("", _LINK_TARGET.sub("]", text))


def _places(lowered: str, stem: str) -> Iterator[int]:
    place = -1
    while (place := lowered.find(stem, place + 1)) >= 0:
        if not lowered[place - 1 : place].isalnum() or _UNSPACED_RUN.match(stem):
            yield place


def _shown(text: str, at: int) -> str:
    """From the start of the sentence, if that is near."""
    earliest = max(0, at - _LEAD_CHARS)
    ends = [found.end() for found in re.finditer(r"\n|[.!?] |。", text[earliest:at])]
    start = earliest + ends[-1] if ends else earliest and at
    shown = one_line(_DECORATION.sub("", text[start : start + 2 * SNIPPET_CHARS]), SNIPPET_CHARS)
    return shown if ends or not start else f"…{shown}"
