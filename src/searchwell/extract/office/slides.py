"""Mends a PPTX file, and puts what anydoc reads of any presentation under its slides."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import anydoc

from searchwell.extract.office import blocks
from searchwell.extract.office.characters import in_font, shifted
from searchwell.extract.office.package import Package, Prepared, attributes, lines

HIDDEN_SLIDES = "hidden slides are left out"
_NOT_A_LETTER = re.compile(r"\]\([^)]*\)|<br>|[\W_]+")
_SYMBOLS = re.compile("[\uf020-\uf0ff]+")


def prepare(package: Package) -> Prepared:
    main = package.main_part("ppt/presentation.xml")
    parts = package.relations(main, "slide")
    listed = package.tree(main).iterfind("{*}sldIdLst/*")
    order = [parts.get(value, "") for each in listed for key, value in each.items() if "}" in key]
    texts, comments, notes = list[str](), list[str](), list[str]()
    for number, part in enumerate(order, 1):
        is_hidden = package.tree(part).get("show") in ("0", "false")
        texts.append("")
        for each in (part, *package.relations(part, "notesSlide").values()):
            tree = package.tree(each)
            if _mend(tree, is_hidden):
                package.write(each, tree)
            alternatives = (shape.get("descr", "") for shape in tree.iterfind(".//{*}cNvPr"))
            texts[-1] += "".join([*lines(tree), *alternatives])
        if is_hidden:
            notes = [HIDDEN_SLIDES]
            continue
        for each in package.relations(part, "chart").values():
            texts[-1] += "".join(package.tree(each).itertext())
        for each in package.relations(part, "comments").values():
            for comment in package.tree(each):
                said = comment.findtext("{*}text") or " ".join(lines(comment))
                comments.append(f"Slide {number}: {said}")
    prepared = package.prepared()
    prepared.slides, prepared.comments, prepared.notes = texts, comments, notes
    return prepared


def _mend(tree: Element, is_hidden: bool) -> bool:
    """Whether anything changed."""
    changed = False
    for group in [*tree.iterfind(".//{*}spTree"), *tree.iterfind(".//{*}grpSp")]:
        for shape in list(group):
            if is_hidden or attributes(shape.find("*/{*}cNvPr")).get("hidden") in ("1", "true"):
                group.remove(shape)
                changed = True
    for run in tree.iterfind(".//{*}r[{*}rPr]"):
        if (text := run.find("{*}t")) is not None and text.text:
            was, text.text = text.text, _shown(run, text.text)
            changed |= was != text.text
    return changed


def _shown(run: Element, text: str) -> str:
    if run.find("{*}rPr/{*}noFill") is not None and run.find("{*}rPr/{*}ln/*") is None:
        return ""
    font, symbols = (
        attributes(run.find(f"{{*}}rPr/{{*}}{kind}")).get("typeface", "")
        for kind in ("latin", "sym")
    )
    text = _SYMBOLS.sub(lambda found: in_font(found[0], symbols), in_font(text, font))
    rise = attributes(run.find("{*}rPr")).get("baseline", "0")
    return shifted(text, float(rise.rstrip("%")))


def sections(content: list[anydoc.Block], slides: list[str]) -> Iterator[str]:
    """Put each block under the first slide, from the current one on, that still has its words."""
    unplaced = [_NOT_A_LETTER.sub("", slide) for slide in slides]
    current, shown = 0, None
    for item in content:
        if not (text := blocks.block(item)):
            continue
        is_title = item.kind == "heading"
        opening = _NOT_A_LETTER.sub("", re.sub(r"^\w+\. |\[image: ", "", text.partition("\n")[0]))
        start = current + (is_title and shown is not None)
        ahead = range(start, min(start + 10, len(unplaced)))
        current = next((n for n in ahead if opening in unplaced[n]), start)
        if current < len(unplaced):
            unplaced[current] = unplaced[current].replace(opening, "", 1)
        if is_title:
            text = f"## Slide {current + 1}: {text.lstrip('# ')}"
        elif current != shown:
            yield f"## Slide {current + 1}"
        shown = current
        yield text
