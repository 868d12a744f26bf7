"""Looks for exact words, whatever their case, spacing, quotes, hyphenation or emphasis."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter

from searchwell.document import Document
from searchwell.errors import BadArgument
from searchwell.rank import bm25, wording, words
from searchwell.rank.chunked import Chunked, chunked
from searchwell.rank.passages import BETWEEN, Passage, render
from searchwell.rank.wording import BLANK, Span

_TOKEN = re.compile(
    rf"""(?P<prefix>^[ >]*+\#++(?=\s)|^(?:\ *>)++)   # of a quote or a heading
       | (?P<number>(?:(?<![\w%)\0-])[-−–])?(?:(?<![\w.\0])\.)?\d++(?:[.,]\d++)*+)
       | [{words.UNSPACED_LETTERS}]
       | [^\W\d_{words.UNSPACED_LETTERS}]++(?:['’]t\b)?  # so that "can" is not found in "can't"
       | [^\s\0\xad.,;:!?'"‘’‚“”„«»‹›*_`()\[\]|\\…‐-―、。，：；！？「」『』（）-]
    """,
    re.MULTILINE | re.VERBOSE,
)
_NEAREST_OF = 8  # chunks, by BM25
_NEAREST_CHARS = 1200
_COMPARED_WORDS = 300


@dataclass(frozen=True, slots=True)
class Matches:
    found: bool
    count: int = 0
    places: tuple[Passage, ...] = ()  # each in its context, as many as fit
    nearest: Passage | None = None  # when there is none
    more_at: int | None = None  # the offset of the first place that did not fit

    def __bool__(self) -> bool:
        return self.found


class Text:
    """A text as one string of its words, figures and signs, and where each came from."""

    def __init__(self, text: str) -> None:
        self._tokens = [t for t in _TOKEN.finditer(text) if t.lastgroup != "prefix"]
        keys = [_key(token[0], token.lastgroup) for token in self._tokens]
        self.key, self._edges = "".join(keys), list(accumulate(map(len, keys), initial=0))

    def find(self, wanted: "Text") -> Iterator[Span]:
        """Each place starts and ends with a whole word or figure."""
        at, edges = 0, self._edges
        while wanted.key and (at := self.key.find(wanted.key, at)) >= 0:
            end = at + len(wanted.key)
            first, last = bisect_right(edges, at) - 1, bisect_left(edges, end)
            if edges[first] == at and edges[last] == end:
                yield self._tokens[first].start(), self._tokens[last - 1].end()
                at = end
            else:
                at = edges[first + 1]


@lru_cache(4096)
def _key(token: str, kind: str | None) -> str:
    if kind == "number":  # set apart, so that 3-4 is not 34
        return f"\0{words.folded(token).replace('−', '-').replace('–', '-')}\0"
    return words.folded(token).replace("'", "").replace("’", "")


def wording_of(document: Document) -> str:
    """Its text, with the marks and the lines between its pages blanked."""
    text, parts, at = wording.blanked(document), list[str](), 0
    for block in document.blocks if document.kind == "pdf" else ():
        if block.kind == "page":
            parts += (text[at : block.start], BLANK * (block.end - block.start))
            at = block.end
    return "".join([*parts, text[at:]])


def find(document: Document, quotation: str, max_chars: int, start: int = 0) -> Matches:
    """Every place is counted, and those from `start` on are shown."""
    if not (wanted := Text(quotation)).key:
        raise BadArgument("find needs a word, a figure or a sign: punctuation is not compared.")
    pages = chunked(document, max_chars)
    # A quotation may have been copied with its links, or be the address of one.
    for text_of in (wording_of, attrgetter("text")):
        found = [(page, s) for page in pages for s in Text(text_of(page.document)).find(wanted)]
        if found:
            return _shown(found, max_chars, start)
    if any(Text(document.title).find(wanted)):
        return Matches(
            True, 1, (Passage(document.url, 0, 0, document.title, document.url, "Title"),)
        )
    return Matches(
        False, nearest=_nearest(chunked(document, min(max_chars, _NEAREST_CHARS)), quotation)
    )


def _shown(found: list[tuple[Chunked, Span]], max_chars: int, start: int) -> Matches:
    places: list[Passage] = []
    room, done = max_chars + len(BETWEEN), dict[Chunked, int]()
    for page, (begins, ends) in found:
        if not page.chunks or (begins < start and not page.aside):
            continue
        first, last = (
            max(bisect_right(page.chunks, at, key=attrgetter("start")) - 1, 0)
            for at in (begins, ends - 1)
        )
        if last <= done.get(page, -1):
            continue
        place = page.passage(page.chunks[first], page.chunks[last], at=begins)
        if (room := room - len(BETWEEN) - len(render([place]))) < 0 and places:
            return Matches(True, len(found), tuple(places), more_at=None if page.aside else begins)
        places.append(place)
        done[page] = last
    return Matches(True, len(found), tuple(places))


def _nearest(pages: list[Chunked], quotation: str) -> Passage | None:
    """Of the chunks that share its rarest words, the one that has most of them in order."""
    chunks = [(page, chunk) for page in pages for chunk in page.chunks]
    bodies = [page.body(chunk) for page, chunk in chunks]
    scores = bm25.scores(quotation, bodies)
    best = sorted(filter(scores.__getitem__, range(len(chunks))), key=lambda n: -scores[n])
    matcher = SequenceMatcher(b=words.spaced(quotation).split()[:_COMPARED_WORDS], autojunk=False)

    def shared(number: int) -> int:
        matcher.set_seq1(words.spaced(bodies[number]).split()[:_COMPARED_WORDS])
        return sum(run.size**2 for run in matcher.get_matching_blocks())

    if not best:
        return None
    page, chunk = chunks[max(best[:_NEAREST_OF], key=shared)]
    return page.passage(chunk, chunk)
