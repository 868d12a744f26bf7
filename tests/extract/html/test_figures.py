import pytest

from tests.extract.html.pages import text

MATHML = "<math><semantics><msup><mi>x</mi><mn>2</mn></msup>{}</semantics></math>"
X_SQUARED = MATHML.format('<annotation encoding="application/x-tex">x^2</annotation>')
CASES = {
    "power": ("2<sup><i>n</i>+1</sup> and 10<sup>6</sup>", "2^{n+1} and 10^6"),
    "index": ("H<sub>2</sub>O", "H_2O"),
    "fraction": ("1<sup>1</sup>⁄<sub>2</sub> cups", "1 1⁄2 cups"),
    "quotation": ("said <q>no</q>.", "said “no”."),
    "ordinal": ("1<sup>st</sup> Pump<sup>®</sup>", "1st Pump®"),
    "raised by a style": ("10<span style='vertical-align: super'>6</span>", "10^6"),
    "raised by the sheet": (
        "<style>.c2{vertical-align:super}</style>m<span class=c2>2</span>",
        "m^2",
    ),
    "raised cents": ("<sup>$</sup>19<sup>99</sup>", "$19.99"),
    "note number": ("ships<sup><a href=#fn3>3</a></sup>", "ships[3]"),
    "struck by a style": ("<span style='text-decoration: line-through'>$9</span> $7", "~~$9~~ $7"),
    "struck by the sheet": (
        "<style>.sale .a{text-decoration:line-through}</style><p class=sale><b class=a>$9</b> $7",
        "~~**$9**~~ $7",
    ),
    "struck by a class": ("<div class='line-through'>€9</div><div>€7</div>", "~~€9~~\n\n€7"),
    "former price": ("<p><span class=price--old>$9</span> <span>$7</span>", "~~$9~~ $7"),
    "only price": ("<p><span class=compare-price>$9</span> each", "$9 each"),
    "font of symbols": (
        "5 <font face=Symbol>m</font>g <span style='font-family: Wingdings'>&#xF0FC;</span>",
        "5 µg ✓",
    ),
    "ruby": ("<ruby>漢<rp>(<rt>かん<rp>)</rp>字<rt>じ</ruby>を", "漢字(かんじ)を"),
    "side note": (
        "<p>varies<input type=checkbox class=margin-toggle>"
        "<span class=sidenote>At noon.</span> much",
        "varies [note: At noon.] much",
    ),
    "MathML": (
        "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mi>b</mi></msqrt></mfrac>"
        "<mo>=</mo><mroot><msub><mi>x</mi><mi>i</mi></msub><mn>3</mn></mroot></math>",
        r"$\frac{a+1}{\sqrt{b}}=\sqrt[3]{x_{i}}$",
    ),
    "matrix": (
        "<math display=block>"
        "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>",
        r"$$\begin{matrix} 1 & 2 \end{matrix}$$",
    ),
    "KaTeX": (
        f"as <span class=katex><span class=katex-mathml style='clip:rect(1px,1px,1px,1px)'>"
        f"{X_SQUARED}</span><span class=katex-html>x2</span></span>.",
        "as $x^2$.",
    ),
    "MathJax 2": (
        "a <span class=MathJax_Preview>x2</span><span class=MathJax><nobr>x2</nobr>"
        f"{X_SQUARED}</span><script type='math/tex; mode=display'>x^2</script>",
        "a $$x^2$$",
    ),
    "MathJax 3": (
        f"<mjx-container><mjx-math>x2</mjx-math><mjx-assistive-mml>{MATHML.format('')}",
        "$x^{2}$",
    ),
    "MediaWiki": (
        "<span class=mwe-math-element>"
        "<span style='display:none'><math alttext='{\\displaystyle x}'>"
        "</math></span><img class=mwe-math-fallback-image-inline alt='{\\displaystyle x}'></span>",
        "$x$",
    ),
    "formula as a picture": (
        r"so <img class=latex alt='\frac{a}{b}'>, then",
        r"so $\frac{a}{b}$, then",
    ),
    "hidden formula": (f"a<span hidden><span class=katex>{X_SQUARED}</span></span>", "a"),
    "TeX as text": (r"\(a_1 * b_2 \\ c\)", r"\(a_1 * b_2 \\ c\)"),
    "encoded address": (
        "<a href=/cdn-cgi/l/email-protection class=__cf_email__ data-cfemail=2a4b6a18>[email]</a>",
        "a@2",
    ),
}


@pytest.mark.parametrize(("markup", "markdown"), CASES.values(), ids=CASES)
def test_a_figure_keeps_its_value(markup, markdown):
    assert text(markup) == markdown
