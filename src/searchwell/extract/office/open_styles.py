"""How each element of an OpenDocument file looks, from its styles and what lies behind it."""

from xml.etree.ElementTree import Element

from searchwell.extract.office.looks import WHITE, Look, Shape, from_hex, number
from searchwell.extract.office.package import attributes, name_of

Style = dict[str, str]

_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pc": 12}
_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"


class Styles:
    def __init__(self, shared: Element, content: Element) -> None:
        self._known: dict[str, Style] = {}
        for style in (*shared.iterfind(".//{*}style"), *content.iterfind(".//{*}style")):
            own = attributes(style)
            parent = self._known.get(own.get("parent-style-name", ""), {})
            self._known[own.get("name", "")] = parent | _set_by(style)
        self._masters = {attributes(m).get("name"): m for m in shared.iterfind(".//{*}master-page")}
        self._layouts = {
            attributes(e).get("name"): _set_by(e) for e in shared.iterfind(".//{*}page-layout")
        }
        self._shapes: dict[Element, Look] = {}  # of the shapes on slides
        self._is_sheet = content.find("{*}body/{*}spreadsheet") is not None
        self._is_varied = content.find(".//{*}conditional-format") is not None
        pages = self._layouts.values()
        is_plain = all(_ground(page, WHITE) == WHITE for page in pages) and not any(
            style.get("run-through") == "background" and style.get("wrap") == "run-through"
            for style in self._known.values()
        )
        self.paper = WHITE if is_plain else None

    def of(self, element: Element) -> Style:
        own = attributes(element)
        return self._known.get(own.get("style-name", ""), {}) | own

    def look(self, element: Element, set_to: Style, outer: Look) -> Look:
        name = name_of(element)
        if name == "page":
            self._survey(element, set_to)
        elif name == "table" and self._is_sheet:
            _inherit_cell_styles(element)
        if element.tag.startswith(_DRAWING) and name not in ("text-box", "a"):
            return self._shapes.get(element, Look(hidden=outer.hidden))
        if name == "note":
            return Look(ground=self.paper)
        if name == "table" and not self._is_sheet and "template-name" in set_to:
            return Look()
        if not set_to:
            return outer
        position = set_to.get("text-position", "").replace("super", "1").replace("sub", "-1")
        line = set_to.get("text-line-through-style") or set_to.get("text-line-through-type")
        is_struck = line != "none" if line else outer.struck
        colour = from_hex(set_to["color"]) if "color" in set_to else outer.colour
        return Look(
            hidden=outer.hidden,
            colour=None if self._is_varied else colour,
            ground=_ground(set_to, outer.ground),
            size=_points(set_to.get("font-size")) or outer.size,
            rise=number(position, outer.rise) if name == "span" else outer.rise,
            font=set_to.get("font-name", outer.font).rstrip("0123456789"),
            struck=is_struck and self._is_sheet,  # elsewhere anydoc marks it
        )

    def _survey(self, page: Element, set_to: Style) -> None:
        master = self._masters.get(set_to.get("master-page-name"), Element("missing"))
        background = _ground(set_to, _ground(self.of(master), WHITE))
        shapes = {
            each: self._shape(each) for each in (*master, *page) if each.tag.startswith(_DRAWING)
        }
        filled = [shape for shape in shapes.values() if shape.is_filled]
        layout = self._layouts.get(attributes(master).get("page-layout-name"), {})
        size = _points(layout.get("page-width")), _points(layout.get("page-height"))
        is_still = page.find(".//{*}animateMotion") is None  # or a shape may fly in
        self._shapes = {
            each: Look(
                is_still and shape.is_outside(*size), ground=shape.ground(filled, background)
            )
            for each, shape in shapes.items()
        }

    def _shape(self, element: Element) -> Shape:
        set_to = self.of(element)
        x, y, width, height = (_points(set_to.get(side)) for side in ("x", "y", "width", "height"))
        box = (x, y, x + width, y + height) if width and "transform" not in set_to else None
        is_text = name_of(element) != "frame" or element.find("{*}text-box") is not None
        usual = "none" if name_of(element) == "frame" else "unknown"
        is_filled = not is_text or set_to.get("fill", usual) != "none"
        return Shape(box, is_filled, _ground(set_to, None) if is_text else None)


def _set_by(style: Element) -> Style:
    found: Style = {}
    for properties in style:
        own = attributes(properties)
        if own.get("background-color") == "transparent" and "background-color" in found:
            del own["background-color"]  # the text's, on its paragraph's or cell's
        if "color" in own or "use-window-font-color" in own:
            own["color"] = own.get("color", "") * (own.get("use-window-font-color") != "true")
        if len(attributes(properties.find("{*}background-image"))):
            own["fill"] = "bitmap"
        found |= own
    return found


def _ground(set_to: Style, behind: int | None) -> int | None:
    fill = set_to.get("fill", "none")
    if fill != "none":
        is_plain = fill == "solid" and set_to.get("opacity", "100%") == "100%"
        return from_hex(set_to.get("fill-color")) if is_plain else None
    return behind if (colour := from_hex(set_to.get("background-color"))) is None else colour


def _points(length: str | None) -> float:
    return number(length) * _POINTS.get((length or "")[-2:], 0)


def _inherit_cell_styles(table: Element) -> None:
    """A cell that names no style has its row's or its column's."""
    key, at, columns = table.tag.removesuffix("table") + "style-name", 0, list[tuple[int, str]]()
    for column in map(attributes, table.iterfind(".//{*}table-column")):
        at += int(column.get("number-columns-repeated", 1))
        columns.append((at, column.get("default-cell-style-name", "")))
    for row in table.iterfind(".//{*}table-row"):
        at, of_row, left = 0, attributes(row).get("default-cell-style-name"), iter(columns)
        end, of_column = 0, ""
        for cell in row:
            while end <= at:
                end, of_column = next(left, (at + 1_000_000, ""))
            if len(cell) and key not in cell.attrib:
                cell.set(key, of_row or of_column)
            at += int(attributes(cell).get("number-columns-repeated", 1))
