"""BM25 over parts of words, so that endings and compounds match in any language."""

import math
import re
import unicodedata
from collections.abc import Sequence

MAX_QUERY_CHARS = 1000
_K1, _B = 1.2, 0.75
_PART = 4  # letters
_LONG_WORD_DAMPING = 0.7  # a word of n parts counts n ** 0.3 times, not n

# Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles join their word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # \w leaves out their vowel signs
_SEPARATOR = re.compile(f"[^\\w{_UNSPACED}{_INDIC}]+|_")
_RUN = re.compile(f"[{_UNSPACED}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
# The words of asking are rare in a page, so BM25 would take them for the subject.
_ASKING = re.compile(
    "a|an|the|of|to|in|on|for|with|and|or|is|are|was|were|be|been|do|does|did|what|which|who|whom|"
    "how|why|when|where|this|that|these|those|it|its|they|their|them|i|my|me|we|you|your|can|"
    "could|should|would|there|any|about|by|at|as|from|has|have|had|s|t"
)


def terms(text: str) -> list[str]:
    """Words less their English endings, and character pairs where words have no spaces."""
    found: list[str] = []
    for word in _folded(text).split():
        found += _slices(word, 2) if _RUN.match(word) else [_ENDING.sub("", word)]
    return found


def scores(query: str, texts: Sequence[str]) -> list[float]:
    folded = list(map(_folded, texts))
    total = sum(map(len, folded))
    damping = [_K1 * (1 - _B + _B * len(text) * len(texts) / total) for text in folded]
    found = [0.0] * len(texts)
    for part, weight in _parts(query).items():
        counts = {index: text.count(part) for index, text in enumerate(folded) if part in text}
        rarity = math.log((len(texts) + 1) / (len(counts) + 0.5))
        for index, count in counts.items():
            found[index] += weight * rarity * count / (count + damping[index])
    return found


def _parts(query: str) -> dict[str, float]:
    """What to look for, and its weight."""
    words = _folded(query[:MAX_QUERY_CHARS]).split()
    subject = [word for word in words if not _ASKING.fullmatch(word)] or words
    weights: dict[str, float] = {}
    for term in terms(" ".join(subject)):
        if _RUN.match(term):
            parts = [term]
        else:
            exact = len(term) < 3 or term.isdigit()
            parts = _slices(f" {term} " if exact else f" {term}", _PART)
        for part in parts:
            weights[part] = max(weights.get(part, 0), len(parts) ** -_LONG_WORD_DAMPING)
    return weights


def _folded(text: str) -> str:
    """Lower-case words without accents, each between spaces."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = _RUN.sub(r" \g<0> ", unicodedata.normalize("NFC", bare))
    return f" {_SEPARATOR.sub(' ', spaced)} "


def _slices(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(max(1, len(text) - size + 1))]
