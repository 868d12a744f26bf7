"""Views of a cached document. Offsets count characters."""

from dataclasses import dataclass

from searchwell.errors import BadArgument


@dataclass(frozen=True, slots=True)
class Window:
    text: str
    start: int
    end: int
    total: int


def window(text: str, start: int, max_chars: int) -> Window:
    total = len(text)
    if start and start >= total:
        raise BadArgument(
            f"start_index {start} is beyond the end of the extracted content ({total} chars "
            "total). Pass a smaller one, or 0 to start again."
        )
    end = min(start + max_chars, total)
    return Window(text[start:end], start, end, total)
