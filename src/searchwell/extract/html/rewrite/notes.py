"""Quotations, readings and notes, which only a style sets apart from the line around them."""

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import children, classes, remove, short_text
from searchwell.text import word_set

_NOTES = word_set(
    "sidenote side-note marginnote margin-note footnote inline-footnote footnote-content"
    " footnote_tooltip modern-footnotes-footnote__note ltx_note_outer tooltiptext tooltip-text"
    " tooltip-content"
)
_LONGEST_MARK = 6  # such as [12], which points to a note and is not one


def set_apart(page: Index) -> None:
    for quotation in page.tags["q"]:
        if quotation.parent is not None:
            quotation.insert_before("“")
            quotation.insert_after("”")
    for ruby in page.tags["ruby"]:
        readings = [node for node in children(ruby) if node.tag in ("rt", "rtc")]
        spoken = "".join(short_text(reading) for reading in readings)
        for reading in readings:
            remove(reading)
        if spoken:
            ruby.insert_child(f"({spoken})")
    for mark in page.of_class(["ltx_note_mark", "ltx_tag_note"]):
        if mark.parent and "ltx_note_content" in classes(mark.parent):  # the mark, said again
            remove(mark)
    for note in dict.fromkeys(
        [
            *page.of_class(_NOTES),
            *page.tags["d-footnote"],
            *page.roles["note"],
            *page.roles["tooltip"],
        ]
    ):
        words = short_text(note, 200) if note.tag in ("span", "small", "d-footnote") else ""
        if len(words) > _LONGEST_MARK and note.parent and short_text(note.parent, 200) != words:
            note.insert_before(" [note: ")
            note.insert_after("]")
