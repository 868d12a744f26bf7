"""Mends an ODT, ODS or ODP file: hidden text goes, and comments leave the sentence."""

from xml.etree.ElementTree import Element

from searchwell.extract.office.looks import Look
from searchwell.extract.office.open_styles import Styles
from searchwell.extract.office.package import Package, Prepared, attributes, name_of
from searchwell.extract.office.slides import HIDDEN_SLIDES
from searchwell.text import one_line

HIDDEN_CELLS = "hidden sheets, rows and columns are left out"
_NOTES = {"page": HIDDEN_SLIDES, "table": HIDDEN_CELLS, "table-row": HIDDEN_CELLS}
_HOLD_TEXT = ("p", "h", "span", "a")


def prepare(package: Package) -> Prepared:
    tree, shared = package.tree("content.xml"), package.tree("styles.xml")
    styles, comments, notes = Styles(shared, tree), list[str](), dict[str, None]()
    waiting = [(tree, Look(ground=styles.paper))]
    while waiting:
        element, look = waiting.pop()
        name, set_to = name_of(element), styles.of(element)
        look = styles.look(element, set_to, look)
        if _is_hidden(name, set_to) or (name == "page-number" and element.text == "<number>"):
            notes |= dict.fromkeys(filter(None, [_NOTES.get(name)]))
            _empty(element)
        elif name == "annotation":
            author = element.findtext("{*}creator")
            said = " ".join("".join(each.itertext()) for each in element.iterfind(".//{*}p"))
            comments.append(f"Comment ({author}): {said}" if author else f"Comment: {said}")
            _empty(element)
        elif name == "ruby-text":
            element.text = f"({''.join(element.itertext())})"
            element[:] = []
        elif name == "table":
            notes |= dict.fromkeys([HIDDEN_CELLS] * _empty_hidden_columns(element))
        elif name == "table-cell":
            _mend_cell(element, look)
        elif name in _HOLD_TEXT:
            element.text = look.shown(element.text or "")
            for child in element:
                child.tail = look.shown(child.tail or "")
        waiting += ((child, look) for child in reversed(element))
    if len(tree):
        package.write("content.xml", tree)
    prepared = package.prepared()
    prepared.comments, prepared.notes = comments, list(notes)
    prepared.slides = ["".join(page.itertext()) for page in tree.iterfind(".//{*}page")]
    if tree.find(".//{*}spreadsheet") is None:  # whose headers are only stock fields
        paragraphs = shared.iterfind(".//{*}master-page/*/{*}p")
        prepared.margins = [one_line("".join(each.itertext())) for each in paragraphs]
    return prepared


def _mend_cell(cell: Element, look: Look) -> None:
    """A cell's value stands in for its text when that is empty, as a format can make it."""
    is_blank = len(cell) and not any(map(str.strip, cell.itertext()))
    if is_blank or look.is_unseen:
        cell.attrib = {key: value for key, value in cell.items() if "value" not in key}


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
