"""Heading numbers as Word shows them.

Word takes a numbered style's level from the style. anydoc takes it from the list, so where the
list does not name the style, as in many generated files, section 1.2 would come out as 3.
"""

from xml.etree import ElementTree

from searchwell.extract.office.package import Package

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STYLES, _LISTS = "word/styles.xml", "word/numbering.xml"


def name_levels(package: Package) -> None:
    """Has each list level name its style."""
    lists = package.tree(_LISTS)
    if len(lists) and _name_levels(package.tree(_STYLES), lists):
        package.write(_LISTS, lists)


def _name_levels(styles: ElementTree.Element, lists: ElementTree.Element) -> bool:
    known = {style.get(f"{_W}styleId", ""): style for style in styles.findall(f"{_W}style")}
    designs = {
        each.get(f"{_W}numId"): _value(each, "abstractNumId") for each in lists.findall(f"{_W}num")
    }
    levels = {
        (design.get(f"{_W}abstractNumId"), level.get(f"{_W}ilvl")): level
        for design in lists.findall(f"{_W}abstractNum")
        for level in design.findall(f"{_W}lvl")
    }
    changed = False
    for name, style in known.items():
        depth = _value(style, "ilvl")
        level = levels.get((designs.get(_value(style, "numId")), depth))
        if level is not None and depth != "0" and _value(level, "pStyle") not in known:
            level[:] = [child for child in level if child.tag != f"{_W}pStyle"]
            ElementTree.SubElement(level, f"{_W}pStyle", {f"{_W}val": name})
            changed = True
    return changed


def _value(element: ElementTree.Element, tag: str) -> str | None:
    return next((found.get(f"{_W}val") for found in element.iter(_W + tag)), None)
