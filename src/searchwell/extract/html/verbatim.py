"""Elements that are read whole: code listings and formulas."""

import re

from selectolax.lexbor import LexborNode

_EXTRAS = "button, style, script, .lineno, .linenos, .ln, .linenumber, .line-numbers-rows"
_LINE_TAGS = ("div", "p", "li", "tr")
_LINE_CLASS = re.compile(r"(?<![a-z])(?<!new-)line(?![\w-])")
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bhighlight-(?:source-)?|\bbrush: ?)([\w+#-]{1,20})")
_NO_LANGUAGE = frozenset({"default", "none", "text", "plain", "plaintext", "undefined"})


def formula(math: LexborNode) -> str:
    source = math.attrs.sget("alttext")
    for part in math.traverse():
        if part.tag == "math" and part.mem_id != math.mem_id:
            break
        if part.tag == "annotation" and "tex" in part.attrs.sget("encoding"):
            source = source or part.text()
    return f"${source.strip()}$" if source else math.text()


def preformatted(pre: LexborNode) -> str:
    """Code as it is shown: highlighters make lines of elements, and add numbers and buttons."""
    for extra in pre.css(_EXTRAS):
        if extra.mem_id != pre.mem_id:
            extra.decompose(recursive=False)
    if pre.css_first('br, div, p, li, tr, span[class*="line"]') is None:
        text = pre.text()
    else:
        text = _by_lines(pre)
    return "" if _is_gutter(pre, text) else text


def _by_lines(pre: LexborNode) -> str:
    lines: list[list[str]] = [[]]
    after_lines = set()
    for node in pre.traverse(include_text=True):
        if node.is_text_node:
            text = node.text_content or ""
            if node.mem_id in after_lines and lines[-1] and not text.startswith("\n"):
                lines.append([])
            for number, part in enumerate(text.split("\n")):
                if number:
                    lines.append([])
                if part:
                    lines[-1].append(part)
            continue
        is_line = node.tag in _LINE_TAGS or (
            node.tag == "span" and _LINE_CLASS.search(node.attrs.sget("class"))
        )
        if is_line and (following := node.next):
            after_lines.add(following.mem_id)
        # A line's number may sit in an element of its own, before the element with its code.
        has_code = lines[-1] not in ([], [str(len(lines))]) or node.mem_id in after_lines
        if node.tag == "br" or (lines[-1] and has_code and (is_line or node.mem_id in after_lines)):
            lines.append([])
    filled = [(number, line) for number, line in enumerate(lines, 1) if line]
    numbered = all(line[0] == str(number) for number, line in filled)
    skip = numbered and any(len(line) > 1 for _, line in filled)
    return "\n".join("".join(line[skip:]) for line in lines)


def _is_gutter(pre: LexborNode, text: str) -> bool:
    """Whether this is only the column of line numbers beside a listing."""
    if not "".join(text.split()).isdecimal():
        return False
    parent = pre.parent
    marked = f"{parent.attrs.sget('class')} {pre.attrs.sget('class')}" if parent else ""
    return "lineno" in marked or "gutter" in marked or "lntd" in marked


def language(pre: LexborNode) -> str:
    parent = pre.parent
    for node in (pre.css_first("code"), pre, parent, parent and parent.parent):
        if node is not None and node.is_element_node:
            attrs = node.attrs
            stated = attrs.sget("data-language") or attrs.sget("data-lang")
            if match := _LANGUAGE.search(f"lang-{stated} {attrs.sget('class')}"):
                return "" if match[1].lower() in _NO_LANGUAGE else match[1].lower()
    return ""
