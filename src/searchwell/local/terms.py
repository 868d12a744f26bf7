"""Text and questions as the index sees them, and the snippet that shows why a file matched."""

import re
import unicodedata
from collections import Counter
from itertools import islice, pairwise

from searchwell.text import one_line

SNIPPET_CHARS = 400
_MAX_PLACES = 200  # for each term in one file
# Scripts that put no space between words, and Korean, which joins particles to them.
_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_SEPARATORS = re.compile(r"""['’]s\b|[\s\x00-\x1f!-,/:-@\[-^`{-~、。「」『』“”‘’¿¡]+""")
_MARKUP = re.compile(r"(?<=\])\([^()\s]*\)|--- \[PDF page \d+ of \d+\] ---")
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
    text = unicodedata.normalize("NFKC", _MARKUP.sub(" ", text))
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
    text = _MARKUP.sub(" ", text)
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    places, weights = [], {}
    for term in terms:
        stem = term[: max(4, len(term) - 3)] if term.isalpha() else term
        starts = _starts(lowered, stem)
        places += [(start, term) for start in starts]
        weights[term] = 1 + 1 / max(len(starts), 1)
    places.sort()
    best, best_score, first = 0, 0.0, 0
    inside: Counter[str] = Counter()
    score = 0.0
    for start, term in places:
        inside[term] += 1
        score += weights[term] * (inside[term] == 1)
        while start - places[first][0] > SNIPPET_CHARS * 0.6:
            left = places[first][1]
            inside[left] -= 1
            score -= weights[left] * (inside[left] == 0)
            first += 1
        if score > best_score + 1e-6:
            best, best_score = places[first][0], score
    return _shown(text, best)


def _starts(lowered: str, stem: str) -> list[int]:
    found = islice(re.finditer(re.escape(stem), lowered), _MAX_PLACES)
    starts = [match.start() for match in found]
    if _UNSPACED_RUN.match(stem):
        return starts
    return [start for start in starts if not lowered[start - 1 : start].isalnum()]


def _shown(text: str, at: int) -> str:
    """From the start of the sentence, if that is near."""
    earliest = max(0, at - SNIPPET_CHARS // 4)
    ends = [found.end() for found in re.finditer(r"\n|[.!?] |。", text[earliest:at])]
    start = earliest + ends[-1] if ends else earliest and at
    shown = one_line(_DECORATION.sub("", text[start : start + 2 * SNIPPET_CHARS]), SNIPPET_CHARS)
    return shown if ends or not start else f"…{shown}"
