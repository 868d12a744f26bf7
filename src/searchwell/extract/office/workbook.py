"""What a workbook says about its sheets besides their cells: what is hidden, linked or remarked."""

import html
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from searchwell.extract import writing
from searchwell.extract.office.binary import Container
from searchwell.extract.office.characters import shifted
from searchwell.extract.office.package import Package, Prepared, attributes, lines

_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) ([^<>]*\bhidden="(?:1|true)"[^<>]*)>')
_LINK = re.compile(rb"<(?:\w+:)?hyperlink ([^<>]*)>")
_LINK_FORMULA = re.compile(
    rb'<c ([^<>]*)><f[^<>]*>HYPERLINK\((?:"|&quot;)(https?:.*?)(?:"|&quot;)[,)]'
)
_MARGIN = re.compile(rb"<(?:odd|even|first)(?:Header|Footer)[^<>]*>([^<]*)")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|\d+|K\w{6}|\[\w+\]|[A-Z])')
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_CELL = re.compile(r"([A-Z]{1,3})(\d+)")
_ADDRESS = re.compile(rb"h\0t\0t\0p\0(?:[^\0].|\0[^\0])*", re.DOTALL)
# Libraries that write workbooks do not calculate. An empty text is a result, and has a type.
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
_RISES = {"superscript": 1, "subscript": -1}
_MAX_COLUMNS = 16384


@dataclass(slots=True)
class Facts:
    """Of one sheet. Rows and columns count from 1."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    links: dict[tuple[int, int], str] = field(default_factory=dict)
    charts: list[str] = field(default_factory=list)


def prepare_xlsx(package: Package) -> tuple[Prepared, dict[str, Facts]]:
    main = package.main_part("xl/workbook.xml")
    parts = package.relations(main, "worksheet", "chartsheet")
    sheets, comments, margins, notes = dict[str, Facts](), list[str](), list[str](), list[str]()
    for sheet in map(attributes, package.tree(main).iterfind("{*}sheets/*")):
        name, part = sheet.get("name", ""), parts.get(sheet.get("id", ""), "")
        if sheet.get("state", "visible") == "visible":
            markup = package.read(part)
            sheets[name] = _facts(package, part, markup)
            comments += (f"{name}: {said}" for said in _comments(package, part))
            for margin in _MARGIN.findall(markup):
                margins.append(_MARGIN_CODE.sub(" ", html.unescape(margin.decode())))
            if _UNCALCULATED.search(markup):
                notes = ["formulas that were saved without a result are blank"]
    for part in (*parts.values(), *package.relations(main, "sharedStrings").values()):
        if b"vertAlign" in package.read(part):
            package.write(part, _with_shifts(package.tree(part)))
    prepared = package.prepared()
    prepared.comments, prepared.margins, prepared.notes = comments, margins, notes
    return prepared, sheets


def _facts(package: Package, part: str, markup: bytes) -> Facts:
    """Patterns, since a tree of a large sheet would take gigabytes."""
    facts, targets = Facts(), package.relations(part, "hyperlink")
    for kind, written in _HIDDEN.findall(markup) if b"hidden=" in markup else ():
        found = _attributes(written)
        if kind == b"row":
            facts.hidden_rows.add(int(found.get("r", 0)))
        else:
            facts.hidden_columns.update(_columns(int(found["min"]), int(found["max"])))
    for found in map(_attributes, _LINK.findall(markup) if targets else ()):
        if target := targets.get(found.get("id", "")):
            fragment = f"#{found['location']}" if found.get("location") else ""
            facts.links[_place(found.get("ref", ""))] = target + fragment
    for written, target in _LINK_FORMULA.findall(markup) if b"HYPERLINK(" in markup else ():
        facts.links[_place(_attributes(written).get("r", ""))] = html.unescape(target.decode())
    for drawing in package.relations(part, "drawing").values():
        charts = package.relations(drawing, "chart").values()
        facts.charts += (_chart(package.tree(chart)) for chart in charts)
    return facts


def _attributes(written: bytes) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(written.decode(errors="replace")))


def _columns(first: int, last: int) -> range:
    return range(first, min(last, _MAX_COLUMNS) + 1)


def _place(cell: str) -> tuple[int, int]:
    letters, row = found.groups() if (found := _CELL.match(cell)) else ("", "0")
    return int(row), sum((ord(each) - 64) * 26**n for n, each in enumerate(reversed(letters)))


def _comments(package: Package, sheet: str) -> Iterator[str]:
    for tree in map(package.tree, package.relations(sheet, "comments").values()):
        authors = {str(n): each.text for n, each in enumerate(tree.iterfind("{*}authors/*"))}
        for comment in tree.iterfind(".//{*}comment"):
            author = authors.get(comment.get("authorId", ""))
            said = "".join(each.text or "" for each in comment.iterfind(".//{*}t"))
            yield f"{comment.get('ref')}{f' ({author})' if author else ''}: {said}"


def _chart(tree: Element) -> str:
    """Its titles, and the values that it last showed."""
    titles = [line for title in tree.iterfind(".//{*}title") for line in lines(title)]
    rows: list[list[str]] = []
    for series in tree.iterfind(".//{*}ser"):
        name, across, values = (
            [each.text or "" for kind in kinds for each in series.iterfind(f"{{*}}{kind}//{{*}}v")]
            for kinds in (["tx"], ["cat", "xVal"], ["val", "yVal"])
        )
        if values:
            rows = [*(rows or [["", *across]]), [" ".join(name), *values]]
    title = f"Chart: {', '.join(dict.fromkeys(titles)) or 'untitled'}"
    return f"{title}\n\n{writing.table(rows)}" if rows else title


def _with_shifts(tree: Element) -> Element:
    for run in tree.iterfind(".//{*}r"):
        rise = _RISES.get(attributes(run.find("{*}rPr/{*}vertAlign")).get("val", ""), 0)
        for text in run.iterfind("{*}t"):
            text.text = shifted(text.text or "", rise)
    return tree


def prepare_xls(container: Container) -> tuple[Prepared, dict[str, Facts]]:
    """The record types are those of [MS-XLS]."""
    stream, prepared = container.read("Workbook"), container.prepared()
    listed = [data for kind, data in _records(stream, 0) if kind == 0x85 and not data[4]]
    sheets = {}
    for entry in listed:
        facts = sheets[name := _string(entry[7:])] = Facts()
        said, shape, before = dict[bytes, str](), b"", 0
        for kind, data in _records(stream, int.from_bytes(entry[:4], "little")):
            first, second, third = struct.unpack_from("<3H", data.ljust(6))
            if kind == 0x208 and data[12] & 0x20:
                facts.hidden_rows.add(first + 1)
            elif kind == 0x7D and data[8] & 1:
                facts.hidden_columns.update(_columns(first + 1, second + 1))
            elif kind == 0x1B8 and (found := _ADDRESS.search(data)):
                facts.links[first + 1, third + 1] = found[0].decode("utf-16-le", "replace")
            elif kind == 0x5D:  # a shape, whose text follows in two more records
                shape = data[6:8]
            elif (before, kind) == (0x1B6, 0x3C):
                said[shape] = _string(data)
            elif kind == 0x1C and data[6:8] in said:
                column = (chr(64 + second // 26) if second > 25 else "") + chr(65 + second % 26)
                prepared.comments.append(f"{name}: {column}{first + 1}: {said[data[6:8]]}")
            elif kind in (0x14, 0x15) and data:
                prepared.margins.append(_MARGIN_CODE.sub(" ", _string(data[2:])))
            before = kind
    return prepared, sheets


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """From one that begins a sheet to its end, with any charts inside."""
    depth = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        depth += (kind == 0x809) - (kind == 0x0A)
        if not depth or kind == 0x2F:  # the rest is encrypted
            return
        yield kind, stream[at + 4 : at + 4 + size]
        at += 4 + size


def _string(data: bytes) -> str:
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")
