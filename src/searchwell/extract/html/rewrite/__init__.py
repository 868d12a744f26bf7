"""Turns markup that needs a script or a style sheet to be understood into plain HTML."""

from searchwell.extract.html.hidden import drop_hidden
from searchwell.extract.html.index import Index
from searchwell.extract.html.rewrite import (
    addresses,
    code,
    entries,
    fonts,
    held,
    looks,
    maths,
    notes,
    roles,
    tabs,
    ticks,
)

_STEPS = (
    maths.unwrap_formulas,  # first, since renderers hide the source of what they draw
    drop_hidden,
    held.show_fields,
    ticks.write_boxes,
    addresses.decode,
    fonts.decode,
    code.spell_out_marks,
    code.gather_listings,
    tabs.label_components,
    tabs.label_panels,
    roles.make_tables_and_headings,
    entries.make_terms,
    looks.drop_spoken_twins,
    looks.make_tags,
    looks.label_lists,
    notes.set_apart,
)


def simplify(page: Index) -> None:
    _apply_steps(page)
    held.open_inner_pages(page, _apply_steps)


def _apply_steps(page: Index) -> None:
    for step in _STEPS:
        step(page)
