"""Scores a page's Markdown against its reference text."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from training.data import shingles, words

_TARGET = r"\((?:<[^>\n]*>|(?:[^()\s]|\([^()\s]*\))*)(?: \"[^\"\n]*\")?\)"
_IMAGE = re.compile(rf"!\[[^\]]*\]{_TARGET}")
_LINK_TARGET = re.compile(rf"(?<=\]){_TARGET}")
_LINK = re.compile(rf"\[((?:[^\[\]]|\[[^\[\]]*\])*)\](?=\(<?(?:https?|mailto):){_TARGET}")
_LIST_NUMBER = re.compile(r"^[ >]*\d+\. ", re.MULTILINE)
_FENCED = re.compile(r"^([ >]*(?:- |\d+\. )?)(`{3,})[^\n`]*\n(.*?)\n[ >]*\2$", re.M | re.S)


def prose(markdown):
    """Markdown less its images, link targets and list numbers."""
    return _LIST_NUMBER.sub("", _LINK_TARGET.sub("", _IMAGE.sub("", markdown)))


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def word_overlap(markdown, reference):
    """Precision and recall of lower-cased words."""
    return _overlap(words(prose(markdown).lower()), words(reference.lower()))


def shingle_overlap(markdown, reference):
    """Precision and recall of four-word shingles, case kept."""
    return _overlap(shingles(words(prose(markdown))), shingles(words(reference)))


def _overlap(found, wanted):
    if not found or not wanted:
        return (float(found == wanted),) * 2
    shared = (Counter(found) & Counter(wanted)).total()
    return shared / len(found), shared / len(wanted)


def fidelity(markup, markdown, reference):
    """For code blocks, table rows and links that lie in the reference: whether each is kept as
    such. Texts are compared by their letters, since references differ in spacing."""
    tree = LexborHTMLParser(markup)
    tree.strip_tags(["script", "style", "svg", "button", "nav"])
    wanted = letters(reference)

    def in_reference(node, shortest=12):
        own = letters(node.text())
        return len(own) >= shortest and own in wanted

    fenced = {
        _code_key(code): _indents(line[len(margin) :] for line in code.split("\n"))
        for margin, _, code in _FENCED.findall(markdown)
    }
    rows = {letters(prose(line)) for line in markdown.split("\n") if line.lstrip().startswith("|")}
    links = {letters(text) for text in _LINK.findall(markdown)}
    for line_break in tree.css("pre br"):
        line_break.replace_with("\n")

    def code_is_kept(pre):
        indents, lines = fenced.get(_code_key(pre.text())), pre.text().strip("\n").split("\n")
        if all(line.startswith(str(number)) for number, line in enumerate(lines, 1)):
            lines = [line.removeprefix(str(number)) for number, line in enumerate(lines, 1)]
        # Where elements make the lines, the text alone shows no indentation to compare.
        return indents is not None and (len(lines) == 1 or indents == _indents(lines))

    return {
        "code blocks": [code_is_kept(pre) for pre in tree.css("pre") if in_reference(pre)],
        "table rows": [
            letters(row.text()) in rows
            for row in tree.css("tr")
            if len(row.css("td, th")) > 1 and not row.css("table, pre") and in_reference(row)
        ],
        # A link lies in the reference when the sentence around it does, not merely its own words.
        "links": [
            letters(link.text()) in links
            for link in tree.css(":is(p, li, td, dd) > a[href]:not(pre a)")
            if letters(link.text())
            and not link.attrs.sget("href").startswith("javascript:")
            and link.attrs.sget("href") not in ("", "#")
            and len(letters(link.parent.text())) > len(letters(link.text()))
            and in_reference(link.parent, 30)
        ],
    }


def letters(text):
    return "".join(words(text.lower()))


def _code_key(code):
    """Without digits, since line numbers are no part of the code."""
    return re.sub(r"\d", "", letters(code))


def _indents(lines):
    return [len(line) - len(line.lstrip()) for line in lines if line.strip()]
