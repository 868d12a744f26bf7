"""BM25, for any language: light stemming, and character pairs where words have no spaces."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_K1, _B = 1.2, 0.75
# Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles join their word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # \w leaves out their vowel signs
_TOKEN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}]){{1,40}})")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_STEM_LETTERS = 6  # a cut does for the endings of other languages


def terms(text: str) -> list[str]:
    found: list[str] = []
    for run, word in _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(_stem(word))
        else:
            found += [run[at : at + 2] for at in range(max(1, len(run) - 1))]
    return found


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    if any(map(str.isdigit, word)):
        return word
    return _ENDING.sub("", _ACCENT.sub("", unicodedata.normalize("NFD", word)))[:_STEM_LETTERS]


def scores(query: str, texts: Sequence[str]) -> list[float]:
    wanted = set(terms(query))
    lengths, counts = [], []
    for words in map(terms, texts):
        lengths.append(len(words))
        counts.append(Counter(filter(wanted.__contains__, words)))
    holders = Counter(term for count in counts for term in count)
    rarity = {term: math.log((len(texts) + 1) / (held + 0.5)) for term, held in holders.items()}
    total = sum(lengths) or 1

    def score(count: Counter[str], length: int) -> float:
        damping = _K1 * (1 - _B + _B * length * len(texts) / total)
        return sum(rarity[term] * n * (_K1 + 1) / (n + damping) for term, n in count.items())

    return list(map(score, counts, lengths))
