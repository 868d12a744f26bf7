"""Formulas that a renderer has drawn without leaving their source, as TeX."""

import re
from html import escape
from unicodedata import normalize

from selectolax.lexbor import LexborNode

from searchwell.extract.html.mathml import delimited, formula
from searchwell.extract.html.nodes import attribute, children, classes
from searchwell.extract.html.parse import parse

_MAX_DEPTH = 60
_TOP = re.compile(r"top: ?(-?\d+\.?\d*)em")
_BASELINE = -2.7  # in ems, where KaTeX sets a script that is neither raised nor lowered
_CODE = re.compile(r"[0-9A-F]{1,5}")


def from_katex(rendering: LexborNode) -> str:
    return delimited(_katex(rendering, _MAX_DEPTH))


def _katex(node: LexborNode, depth: int) -> str:
    if not (node.is_element_node and depth):
        return (node.text() or "").replace("\u200b", "")
    names = classes(node).split()
    if {"msupsub", "mfrac", "op-limits"}.isdisjoint(names) or not (
        stack := node.css_first(".vlist")
    ):
        inner = "".join(_katex(part, depth - 1) for part in node.iter(include_text=True))
        return rf"\sqrt{{{inner}}}" if "sqrt" in names else inner
    rows = [(row, text) for row in children(stack) if (text := _katex(row, depth - 1))]  # upwards
    if "mfrac" in names and len(rows) == 2:
        return rf"\frac{{{rows[1][1]}}}{{{rows[0][1]}}}"
    base = rows.pop(1)[1] if "op-limits" in names and len(rows) > 1 else ""
    tops = (
        float(top[1]) if (top := _TOP.search(attribute(row, "style"))) else 0 for row, _ in rows
    )
    signs = ("^" if top < _BASELINE else "_" for top in tops)
    return base + "".join(f"{sign}{{{text}}}" for sign, (_, text) in zip(signs, rows, strict=True))


def from_mathjax(svg: LexborNode) -> str:
    """Each of its groups names the MathML element that it draws."""
    math = parse(_mathml(svg, _MAX_DEPTH)).css_first("math")
    return formula(math) if math else ""


def _mathml(node: LexborNode, depth: int) -> str:
    if _CODE.fullmatch(code := attribute(node, "data-c")):
        return escape(normalize("NFKC", chr(int(code, 16))))
    if node.tag == "text" or not depth:
        return escape(node.text())
    tag = attribute(node, "data-mml-node")
    parts = list(filter(None, (_mathml(part, depth - 1) for part in children(node))))
    if tag == "msubsup":  # the raised part is drawn first
        parts[1:] = parts[:0:-1]
    elif tag in ("msqrt", "mroot"):  # the sign is drawn last
        del parts[-1:]
    tag = tag if tag.startswith("m") and tag.isalpha() else tag and "mrow"
    return f"<{tag}>{''.join(parts)}</{tag}>" if tag else "".join(parts)
