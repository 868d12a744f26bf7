"""Turns markup that needs a script or a style sheet to be understood into plain HTML."""

from searchwell.extract.html.hidden import drop_hidden
from searchwell.extract.html.index import Index
from searchwell.extract.html.rewrite import (
    addresses,
    code,
    entries,
    fonts,
    looks,
    maths,
    notes,
    roles,
    tabs,
)

_STEPS = (
    maths.unwrap_formulas,  # first, since renderers hide the source of what they draw
    drop_hidden,
    addresses.decode,
    fonts.decode,
    code.gather_listings,
    tabs.label_panels,
    roles.make_tables_and_headings,
    entries.make_terms,
    looks.make_tags,
    notes.set_apart,
)


def simplify(page: Index) -> None:
    for step in _STEPS:
        step(page)
