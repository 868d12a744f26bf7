"""Checks a model's citations against what it was given.

The test is lexical. It catches invented sources, numbers and subjects; it does not prove that a
fact follows from its page.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from searchwell import urls
from searchwell.document import Document
from searchwell.rank import wording, words
from searchwell.rank.passages import Passage
from searchwell.text import one_line

_NEARBY_SENTENCES = 3
_ENOUGH = 0.7  # of a fact's words; the rest is room for paraphrase
_SENTENCE_CHARS = 1000
# Not "one", which is as often a pronoun.
_SPELLED = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_SPELLED.split("|"), 2)}
_NUMBER = re.compile(rf"\d+(?:[.,]\d+)*|\b(?:{_SPELLED})\b")
_CONTRACTED = re.compile(r"n['’]t\b", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|neither|none)\b(?=((?:\W+\w+){,4}))", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Citation:
    url: str
    title: str
    key_facts: tuple[str, ...] = ()


def same_page(cited: str, url: str) -> bool:
    one, other = urls.try_parse(urls.as_typed(cited)), urls.try_parse(url)
    return one.page_key == other.page_key if one and other else cited.strip() == url


def supported(facts: Sequence[str], document: Document, passages: Sequence[Passage]) -> list[str]:
    """The facts whose numbers, and most of whose words, stand close together in the passages."""
    blocks = [block for p in passages for block in wording.blocks_in(document, p.start, p.end)]
    title, said = document.title, wording.sentences(document, blocks, _SENTENCE_CHARS)
    sentences = [_CONTRACTED.sub(" not", sentence.text) for sentence in said]
    in_title, by_sentence = _words(title), [_words(sentence) for sentence in sentences]

    def holds(fact: str) -> bool:
        if not (claimed := _words(fact)):
            return False
        numbers, denied = _numbers(fact), _denied(fact)
        for sentence, its_words in zip(sentences, by_sentence, strict=True):
            # The same words and a "not" say the opposite.
            restated = claimed <= its_words and len(its_words - claimed) <= 2
            if restated and not _NEGATION.search(fact) and _NEGATION.search(sentence):
                return False
        for first in range(len(sentences)):
            near = slice(first, first + _NEARBY_SENTENCES)
            shared = claimed & in_title.union(*by_sentence[near])
            stretch = " ".join([title, *sentences[near]])
            if (
                len(shared) >= _ENOUGH * len(claimed)
                and numbers <= _numbers(stretch)
                and (not denied or denied & _denied(stretch))
            ):
                return True
        return False

    return [one_line(fact) for fact in facts if holds(_CONTRACTED.sub(" not", fact))]


def _words(text: str) -> set[str]:
    """Cut to six letters, which forgives the endings of most languages."""
    said = (word for word in words.spaced(text).split() if not words.is_filler(word))
    terms = (words.stem(piece) for word in said for piece in words.pieces(word))
    return {term[:6] if term.isalpha() else term for term in terms}


def _numbers(text: str) -> set[str]:
    return {_DIGITS.get(found, found.replace(",", "")) for found in _NUMBER.findall(text.lower())}


def _denied(text: str) -> set[str]:
    """The words that closely follow a "not"."""
    return _words(" ".join(_NEGATION.findall(text)))
