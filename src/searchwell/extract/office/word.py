"""Mends a DOCX file: hidden runs go, and characters that are markup become text."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from searchwell.extract.office import numbering
from searchwell.extract.office.characters import in_font, shifted
from searchwell.extract.office.package import Package, Prepared, attributes, lines, name_of

Format = dict[str, dict[str, str]]  # each property's attributes

_OFF = ("0", "false", "off")
_NO_COLOUR = ("", "auto", "none", "ffffff")
_RISES = {"superscript": 1, "subscript": -1}


def prepare(package: Package) -> Prepared:
    main = package.main_part("word/document.xml")
    styles = _Styles(package.tree(next(iter(package.relations(main, "styles").values()), "")))
    comments, margins = list[str](), list[str]()
    others = package.relations(main, "footnotes", "endnotes", "comments", "header", "footer")
    for part in (main, *sorted(others.values(), key=lambda part: "footer" in part)):
        tree = package.tree(part)
        if _mend(tree, styles):
            package.write(part, tree)
        if name_of(tree) in ("hdr", "ftr"):
            margins += lines(tree)
        for comment in tree.iterfind("{*}comment"):
            author = attributes(comment).get("author")
            comments.append(
                f"Comment{f' ({author})' if author else ''}: {' '.join(lines(comment))}"
            )
    numbering.name_levels(package)
    prepared = package.prepared()
    prepared.comments, prepared.margins = comments, margins
    return prepared


class _Styles(dict[str, Format]):
    """What each style sets, with what it inherits."""

    def __init__(self, tree: Element) -> None:
        self._known = {attributes(each).get("styleId"): each for each in tree.iterfind("{*}style")}

    def __missing__(self, name: str) -> Format:
        self[name] = {}  # a style may be based on itself
        if (style := self._known.get(name)) is not None:
            parent = attributes(style.find("{*}basedOn")).get("val", "")
            shading = _format(style.iterfind(".//{*}shd"))
            self[name] = self[parent] | shading | _format(style.iterfind("{*}rPr/*"))
        return self[name]


def _format(properties: Iterable[Element] | None) -> Format:
    return {} if properties is None else {name_of(each): attributes(each) for each in properties}


def _mend(tree: Element, styles: _Styles) -> bool:
    """Whether anything changed."""
    has_backdrop = tree.find("{*}background") is not None or any(
        each.get("behindDoc") == "1" for each in tree.iter()
    )
    changed, waiting = False, [(tree, Format(), has_backdrop)]
    while waiting:
        element, inherited, on_colour = waiting.pop()
        name = name_of(element)
        if name in ("p", "r", "tc", "tbl"):
            own = _format(element.find(f"{element.tag}Pr"))
            own = styles[own.get(f"{name}Style", {}).get("val", "")] | own
            on_colour = on_colour or _is_coloured(own)
            inherited = own if name == "p" else inherited
            if name == "r":
                changed |= _mend_run(element, inherited | own, on_colour)
        on_colour = on_colour or name == "txbxContent"
        waiting += (
            (child, inherited, on_colour)
            for child in element
            if len(child) and not child.tag.endswith("Pr")
        )
    return changed


def _is_coloured(set_to: Format) -> bool:
    colours = set_to.get("shd", {}).get("fill", ""), set_to.get("highlight", {}).get("val", "")
    return any(colour.lower() not in _NO_COLOUR for colour in colours)


def _mend_run(run: Element, set_to: Format, on_colour: bool) -> bool:
    value = {name: found.get("val", "") for name, found in set_to.items()}
    is_white = value.get("color", "").lower() == "ffffff" and not on_colour
    if is_white or value.get("vanish", "0") not in _OFF or value.get("sz") in ("1", "2"):
        run[:] = run.findall("{*}fldChar")  # which come in pairs
        return True
    changed, font = False, set_to.get("rFonts", {}).get("ascii", "")
    if (box := run.find("{*}fldChar/{*}ffData/{*}checkBox")) is not None:
        states = _format(box)
        is_ticked = (
            states.get("checked", states.get("default", {"val": "0"})).get("val") not in _OFF
        )
        run.insert(0, Element(f"{run.tag[:-1]}t"))
        run[0].text, changed = "☒" if is_ticked else "☐", True
    for child in run:
        if (text := _text(child, font)) is not None:
            text = shifted(text, _RISES.get(value.get("vertAlign", ""), 0))
            if text != (child.text or ""):
                child.clear()
                child.tag, child.text, changed = f"{run.tag[:-1]}t", text, True
                child.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return changed


def _text(child: Element, font: str) -> str | None:
    match name_of(child):
        case "t":
            return in_font(child.text or "", font)
        case "noBreakHyphen":
            return "-"
        case "sym":
            symbol = attributes(child)
            return in_font(chr(int(symbol.get("char", "FFFD")[:4], 16)), symbol.get("font", ""))
        case "ruby":
            base, reading = (
                "".join(each.text or "" for each in child.iterfind(f"{{*}}{part}//{{*}}t"))
                for part in ("rubyBase", "rt")
            )
            return f"{base}({reading})"
    return None
