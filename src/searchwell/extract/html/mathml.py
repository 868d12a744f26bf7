"""MathML as TeX."""

import re

from selectolax.lexbor import LexborNode

from searchwell.extract.html.nodes import children

_MAX_DEPTH = 50  # below it, only the text is kept
_TOKENS = ("mi", "mn", "mo", "ms")
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none", "script", "style")
_FORMS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)  # as MediaWiki wraps it
_SPECIAL = re.compile(r"[{}%&#$]")


def formula(math: LexborNode) -> str:
    """With its `$` signs. The author's own TeX is used where the page has it."""
    source = math.attrs.sget("alttext")
    source = _annotation(math) or source or _tex(math, 0)
    return delimited(source, display=math.attrs.sget("display") == "block")


def delimited(tex: str, *, display: bool = False) -> str:
    tex = tex.strip().removeprefix("% <![CDATA[").removesuffix("%]]>").replace("%\n", "").strip()
    if styled := _STYLED.fullmatch(tex):
        tex = styled[1].strip()
    if not tex or tex.startswith(("$", r"\(", r"\[")):
        return tex
    return f"$${tex}$$" if display else f"${tex}$"


def _annotation(math: LexborNode) -> str:
    parts = (part for child in children(math) for part in children(child))
    sources = (part for part in parts if "tex" in part.attrs.sget("encoding").lower())
    return next((source.text() for source in sources), "")


def _tex(node: LexborNode, depth: int) -> str:
    tag, inner = node.tag, children(node)
    if tag in _UNSEEN:
        return ""
    if tag == "mtext":
        return rf"\text{{{node.text()}}}" if node.text().strip() else " "
    if tag in _TOKENS or not inner or depth == _MAX_DEPTH:
        text = _SPECIAL.sub(r"\\\g<0>", node.text().strip())
        return f"{text} " if tag == "mi" and len(text) > 1 else text
    parts = [_tex(child, depth + 1) for child in inner]
    if tag == "mfrac" and node.attrs.sget("linethickness").rstrip("empxt") == "0":
        return "{" + r" \atop ".join(parts) + "}"
    if tag in _FORMS:
        base, *rest = [part.strip() for part in parts]
        if _FORMS[tag][0] == "{" and inner[0].tag not in _TOKENS:
            base = f"{{{base}}}"
        return _FORMS[tag].format(base, *rest, "", "")
    return _joined(node, inner, parts)


def _joined(node: LexborNode, inner: list[LexborNode], parts: list[str]) -> str:
    match node.tag:
        case "msqrt":
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mfenced":
            attrs = node.attrs
            between = (attrs.get("separators", ",") or "")[:1]
            return f"{attrs.sget('open', '(')}{between.join(parts)}{attrs.sget('close', ')')}"
        case "mmultiscripts":
            tags = [child.tag for child in inner]
            at = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
            return f"{_scripts(parts[at + 1 :])}{parts[0]}{_scripts(parts[1:at])}"
        case _:
            return "".join(parts)


def _scripts(parts: list[str]) -> str:
    return "".join(f"{{}}{'_^'[at % 2]}{{{part}}}" for at, part in enumerate(parts) if part)
