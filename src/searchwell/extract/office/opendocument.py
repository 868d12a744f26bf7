"""Mends an ODT, ODS or ODP file: hidden text goes, and comments leave the sentence."""

import re
from xml.etree.ElementTree import Element

from searchwell.extract.office.characters import LOWERED, RAISED, in_font
from searchwell.extract.office.package import Package, Prepared, attributes, name_of
from searchwell.extract.office.slides import HIDDEN_SLIDES
from searchwell.text import one_line

HIDDEN_CELLS = "hidden sheets, rows and columns are left out"
_NOTES = {"page": HIDDEN_SLIDES, "table": HIDDEN_CELLS, "table-row": HIDDEN_CELLS}
_POSITION = re.compile(r"(super|0*[1-9])|(sub|-0*[1-9])")

Styles = dict[str, dict[str, str]]


def prepare(package: Package) -> Prepared:
    tree, shared = package.tree("content.xml"), package.tree("styles.xml")
    styles, comments, notes = _styles(shared, tree), list[str](), dict[str, None]()
    grounds = {each.get("background-color", "transparent") for each in styles.values()}
    is_on_paper = grounds <= {"transparent", "#ffffff"} and tree.find(".//{*}frame") is None
    is_on_paper &= tree.find("{*}body/{*}text") is not None
    for element in list(tree.iter()):
        name, own = name_of(element), attributes(element)
        set_to = styles.get(own.get("style-name", ""), {}) | own
        is_white = name in ("span", "p") and set_to.get("color", "").lower() == "#ffffff"
        if _is_hidden(name, set_to) or (is_white and is_on_paper):
            notes |= dict.fromkeys(filter(None, [_NOTES.get(name)]))
            _empty(element)
        elif name == "annotation":
            author = element.findtext("{*}creator")
            said = " ".join("".join(each.itertext()) for each in element.iterfind(".//{*}p"))
            comments.append(f"Comment ({author}): {said}" if author else f"Comment: {said}")
            _empty(element)
        elif name == "ruby-text":
            _surround(element, "()")
        elif name == "table":
            notes |= dict.fromkeys([HIDDEN_CELLS] * _empty_hidden_columns(element))
        elif name == "span":
            font = set_to.get("font-name", "")
            element.text = in_font(element.text or "", font.rstrip("0123456789"))
            if position := _POSITION.match(set_to.get("text-position", "")):
                _surround(element, RAISED if position[1] else LOWERED)
    if len(tree):
        package.write("content.xml", tree)
    prepared = package.prepared()
    prepared.comments, prepared.notes = comments, list(notes)
    prepared.slides = ["".join(page.itertext()) for page in tree.iterfind(".//{*}page")]
    if tree.find(".//{*}spreadsheet") is None:  # whose headers are only stock fields
        paragraphs = shared.iterfind(".//{*}master-page/*/{*}p")
        prepared.margins = [one_line("".join(each.itertext())) for each in paragraphs]
    return prepared


def _styles(*trees: Element) -> Styles:
    found: Styles = {}
    for style in (each for tree in trees for each in tree.iterfind(".//{*}style")):
        own = attributes(style)
        set_to = dict(found.get(own.get("parent-style-name", ""), {}))
        for properties in style:
            set_to |= attributes(properties)
        found[own.get("name", "")] = set_to
    return found


def _is_hidden(name: str, set_to: dict[str, str]) -> bool:
    if name == "table-row":
        return set_to.get("visibility") in ("collapse", "filter")
    if name == "page":
        return set_to.get("visibility") == "hidden"
    return set_to.get("display") in ("none", "false") or set_to.get("is-hidden") == "true"


def _empty(element: Element) -> None:
    """It stays, so that rows and slides keep their numbers."""
    element[:], element.text = [], None


def _empty_hidden_columns(table: Element) -> bool:
    hidden, at = list[range](), 0
    for column in table.iterfind(".//{*}table-column"):
        span = range(at, at := at + _repeats(column))
        hidden += [span] * (attributes(column).get("visibility") == "collapse")
    for row in table.iterfind(".//{*}table-row") if hidden else ():
        at = 0
        for cell in row:
            count = _repeats(cell)
            if any(at in span and at + count - 1 in span for span in hidden):
                cell.attrib = {key: value for key, value in cell.items() if "number-" in key}
                _empty(cell)
            at += count
    return bool(hidden)


def _repeats(element: Element) -> int:
    return int(attributes(element).get("number-columns-repeated", 1))


def _surround(element: Element, signs: str) -> None:
    element.text = signs[0] + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + signs[1]
    else:
        element.text += signs[1]
