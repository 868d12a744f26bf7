"""A code listing as it is shown, without the numbers and buttons that highlighters add."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from searchwell.extract.html.nodes import ancestors, classes, remove, siblings

_EXTRA_TAGS = ("button", "style", "script")
_NUMBERS = ("lineno", "linenos", "ln", "lnt", "linenumber", "line-number", "gutter")
_EXTRAS = ",".join([*_EXTRA_TAGS, *(f".{name}" for name in _NUMBERS)])
_LINE_TAGS = ("div", "p", "li", "tr")
_LINE_CLASS = re.compile(r"(?<![a-z])(?<!new-)line(?![\w-])")
_LITERAL = re.compile(r"^m[a-z]?$|hljs-number|token number|^dv$")  # a number in the code itself
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bhighlight-(?:source-)?|\bbrush: ?)([\w+#-]{1,20})")
_NO_LANGUAGE = frozenset({"default", "none", "text", "plain", "plaintext", "undefined"})
_TITLES = ("data-title", "data-filename", "data-file", "data-code-title")
_MAX_TITLE_CHARS = 100


def listing(pre: LexborNode) -> str:
    first = pre.first_child
    while first is not None and first.tag == "code" and first.next is None:
        first = first.first_child
    if first is not None and (first.next is not None or not first.is_text_node):
        for extra in pre.css(_EXTRAS):
            # Some give a whole line, or all of them, the name of its number.
            is_number = not extra.text().strip(" \n\t\xa0.:|0123456789")
            if (is_number or extra.tag in _EXTRA_TAGS) and extra.mem_id != pre.mem_id:
                remove(extra)
        if _starts_with_number(pre) or pre.css_first('br, div, p, li, tr, span[class*="line"]'):
            return _by_lines(pre)
    return pre.text()


def is_gutter(pre: LexborNode, text: str) -> bool:
    """Whether this is only the column of line numbers beside a listing."""
    numbers = text.split() if text.lstrip()[:1].isdecimal() else []
    if not counts_up(numbers):
        return False
    return any(
        re.search("line-?n|gutter|lntd", classes(node))
        or (node.tag == "td" and any(cell.css_first("pre") for cell in siblings(node, 1)))
        for node in (pre, *ancestors(pre, 2))
    )


def info(pre: LexborNode) -> str:
    """What follows the opening fence: the language, and a title that a style would show."""
    language = title = None
    for node in (pre.css_first("code") or pre, pre, *ancestors(pre, 2)):
        attrs = node.attributes
        stated = attrs.get("data-language") or attrs.get("data-lang") or ""
        if language is None and (match := _LANGUAGE.search(f"lang-{stated} {attrs.get('class')}")):
            language = "" if match[1].lower() in _NO_LANGUAGE else match[1].lower()
        title = title or next(filter(None, map(attrs.get, _TITLES)), None)
    if not title or title == language or len(title) > _MAX_TITLE_CHARS or "`" in title:
        return language or ""
    return f'{language or "text"} title="{title}"'


def _starts_with_number(pre: LexborNode) -> bool:
    texts = (node.text_content for node in islice(pre.traverse(include_text=True), 8))
    return next((text for text in texts if text and not text.isspace()), "").strip().isdecimal()


def _by_lines(pre: LexborNode) -> str:
    lines: list[list[str]] = [[]]
    numbers: dict[int, str] = {}  # of the lines that open with one in an element of its own
    after_lines = set()
    for node in pre.traverse(include_text=True):
        if node.is_text_node:
            text = node.text_content or ""
            if node.mem_id in after_lines and lines[-1] and not text.startswith("\n"):
                lines.append([])
            if not lines[-1] and _is_number(node, text):
                numbers[len(lines) - 1] = text.strip()
            for number, part in enumerate(text.split("\n")):
                if number:
                    lines.append([])
                if part:
                    lines[-1].append(part)
            continue
        tag = node.tag
        is_line = tag in _LINE_TAGS or (tag == "span" and _LINE_CLASS.search(classes(node)))
        if is_line and (following := node.next):
            after_lines.add(following.mem_id)
        # A line's number may sit in an element of its own, before the element with its code.
        has_code = len(lines[-1]) > (len(lines) - 1 in numbers)
        if tag == "br" or (lines[-1] and (node.mem_id in after_lines or (is_line and has_code))):
            lines.append([])
    filled = [at for at, line in enumerate(lines) if line]
    skip = (
        filled == list(numbers)
        and counts_up(list(numbers.values()))
        and (len(filled) > 1 or numbers[filled[0]] == "1")
        and any(len(line) > 1 for line in lines)
    )
    texts = ["".join(line[skip:]) for line in lines]
    has_gap = skip and all(text[:1] in " " for text in texts)  # between a number and its code
    return "\n".join(text[has_gap:] for text in texts)


def _is_number(node: LexborNode, text: str) -> bool:
    holder = node.parent if len(text) < 10 and text.strip().isdecimal() else None
    return holder is not None and "\n" not in text and not _LITERAL.search(classes(holder))


def counts_up(numbers: list[str]) -> bool:
    if not numbers or not all(number.isdecimal() and len(number) < 10 for number in numbers):
        return False
    return all(int(number) == at for at, number in enumerate(numbers, int(numbers[0])))
