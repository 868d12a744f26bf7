"""Each formula once, as TeX. A renderer leaves both the source and a drawing of it."""

import re

from selectolax.lexbor import LexborNode

from searchwell.extract.html.drawn_maths import from_katex, from_mathjax
from searchwell.extract.html.index import Index
from searchwell.extract.html.mathml import delimited, formula
from searchwell.extract.html.nodes import ancestors, attribute, classes, remove, set_text, siblings
from searchwell.extract.html.parse import parse
from searchwell.text import word_set

_PREFIX = re.compile(r"(?:(?<=<)|(?<=</))\w+:")
_RENDERINGS = word_set(
    "katex mwe-math-element MathJax MathJax_CHTML MathJax_Display MathJax_Preview MathJax_SVG"
    " MathJax_SVG_Display MJXc-display"
)


def unwrap_formulas(page: Index) -> None:
    for script in page.tags["script"]:
        kind = attribute(script, "type")
        if kind.startswith(("math/tex", "math/asciimath")) and script.parent is not None:
            for drawing in list(siblings(script, 2, before=True)):
                if not _is_rendering(drawing):
                    break
                remove(drawing)
            script.insert_before(delimited(script.text(), display="display" in kind))
    for math in page.tags["math"]:
        if rendering := next(filter(_is_rendering, ancestors(math, 3)), None):
            set_text(rendering, formula(math))
    for math in (*page.tags["m:math"], *page.tags["mml:math"]):  # as XHTML and journals write it
        is_inner = any(outer.tag == math.tag for outer in ancestors(math, 50))
        if (
            math.parent
            and not is_inner
            and (plain := parse(_PREFIX.sub("", math.html or "")).css_first("math"))
        ):
            set_text(math, formula(plain))
    for drawing in page.of_class(["katex-html"]):  # those whose source was there have gone
        if any(map(_is_rendering, ancestors(drawing, 1))):
            set_text(drawing, from_katex(drawing))
    for rendering in page.of_class(["MathJax"]):
        if (svg := rendering.first_child) is not None and svg.tag == "svg":
            set_text(rendering, from_mathjax(svg))


def _is_rendering(node: LexborNode) -> bool:
    return node.tag == "mjx-container" or not _RENDERINGS.isdisjoint(classes(node).split())
