"""Each formula once, as TeX. A renderer leaves both the source and a drawing of it."""

from selectolax.lexbor import LexborNode

from searchwell.extract.html.drawn_maths import from_katex, from_mathjax
from searchwell.extract.html.index import Index
from searchwell.extract.html.mathml import delimited, formula
from searchwell.extract.html.names import word_set
from searchwell.extract.html.nodes import ancestors, attribute, classes, remove, set_text, siblings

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
    for drawing in page.of_class(["katex-html"]):  # those whose source was there have gone
        if any(map(_is_rendering, ancestors(drawing, 1))):
            set_text(drawing, from_katex(drawing))
    for rendering in page.of_class(["MathJax"]):
        if (svg := rendering.first_child) is not None and svg.tag == "svg":
            set_text(rendering, from_mathjax(svg))


def _is_rendering(node: LexborNode) -> bool:
    return node.tag == "mjx-container" or not _RENDERINGS.isdisjoint(classes(node).split())
