"""The title of a Markdown text."""

import re

_FRONT_MATTER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)
_TITLE_FIELD = re.compile(r"""^title: +(["']?)([^>|\s].*)\1 *$""", re.MULTILINE)
# A heading with a link or a badge in it would lose them as a title.
_LEADING_HEADING = re.compile(r"\s*# +([^\n\[<]{1,200})(\n+|$)")


def split_title(text: str) -> tuple[str, str]:
    """The title and the rest. Front matter stays in the text, since it holds more than a title."""
    if heading := _LEADING_HEADING.match(text):
        return heading[1].strip(), text[heading.end() :]
    if (front := _FRONT_MATTER.match(text)) and (field := _TITLE_FIELD.search(front[1])):
        return field[2], text
    return "", text
