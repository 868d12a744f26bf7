"""What is known of a sheet besides its values, whatever the workbook's format."""

import re
from dataclasses import dataclass, field

from searchwell.extract.office.looks import Look

MARGIN_CODE = re.compile(r'&(?:"[^"]*"|\d+|K\w{6}|\[\w+\]|[A-Z])')
_COLOUR_CODE = re.compile(r"\[(?:[a-z]{3,}|color ?\d+)\]", re.IGNORECASE)
_MAX_COLUMNS = 16384

Place = tuple[int, int]  # a row and a column, which count from 1
Run = tuple[str, Look | None]  # with no look of its own, it has its cell's


@dataclass(slots=True)
class Facts:
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    links: dict[Place, str] = field(default_factory=dict)
    charts: list[str] = field(default_factory=list)
    looks: dict[Place, Look] = field(default_factory=dict)  # those that change what a cell says
    texts: dict[Place, str] = field(default_factory=dict)  # of cells in several fonts, as shown

    def note_runs(self, place: Place, runs: list[Run], cell: Look) -> None:
        looks = ((own or cell)._replace(hidden=cell.hidden, ground=cell.ground) for _, own in runs)
        shown = "".join(look.shown(text) for (text, _), look in zip(runs, looks, strict=True))
        self.looks.pop(place, None)
        if shown != "".join(text for text, _ in runs):
            self.texts[place] = shown.replace("~~~~", "").replace("_x000D_", "").strip()

    def shown(self, place: Place, text: str) -> str:
        if not text or place in self.texts:
            return text and self.texts[place]
        return look.shown(text) if (look := self.looks.get(place)) else text


def formatted(look: Look, number_format: str) -> Look:
    """A number format can show nothing, or set a colour of its own."""
    colour = None if _COLOUR_CODE.search(number_format) else look.colour
    return look._replace(hidden=number_format.replace('""', "") == ";;;", colour=colour)


def columns(first: int, last: int) -> range:
    return range(first, min(last, _MAX_COLUMNS) + 1)
