"""Text that a browser shows, and that the markup holds in a field, an attribute or a template."""

from collections.abc import Callable
from itertools import islice

from selectolax.lexbor import LexborNode

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import attribute, rename, set_text
from searchwell.extract.html.parse import parse

_LONGEST_PROMPT = 60  # characters, as in "Write your comment here"
_LONGEST_SNIPPET = 2000
_MAX_INNER_PAGES = 200


def show_fields(page: Index) -> None:
    """A box to copy from. A script keeps its data in one that is hidden by a style sheet."""
    for area in page.tags["textarea"]:
        text = area.text().strip()
        if len(text) > _LONGEST_SNIPPET and "</p>" in text:  # the article again, to republish
            continue
        is_to_copy = "readonly" in area.attrs or "onclick" in area.attrs
        is_filled = len(text) > _LONGEST_PROMPT or "\n" in text
        if text and (is_to_copy or (is_filled and not text.startswith(("<", "{", "[{", '["')))):
            rename(page.tree, area, "pre")
    for field in page.tags["input"]:
        is_to_copy = "readonly" in field.attrs and attribute(field, "type") in ("", "text", "url")
        if is_to_copy and (value := attribute(field, "value")):
            set_text(rename(page.tree, field, "code"), value)


def open_inner_pages(page: Index, simplify: Callable[[Index], None]) -> None:
    """A frame that carries its own markup, and a component's shadow tree."""
    shadows = (node for node in page.tags["template"] if "shadowrootmode" in node.attrs)
    frames = (node for node in page.tags["iframe"] if "srcdoc" in node.attrs)
    for holder in islice((*frames, *shadows), _MAX_INNER_PAGES):
        if holder.parent is None:
            continue
        inner = Index(parse(_markup(holder)))
        simplify(inner)
        if (body := inner.tree.body) is not None:
            for part in list(body.iter(include_text=True)):
                holder.insert_before(part)


def _markup(holder: LexborNode) -> str:
    if holder.tag == "template":
        return (holder.html or "").partition(">")[2].removesuffix("</template>")
    # With an address too, it is a stand-in until a click loads a video.
    is_unseen = {attribute(holder, "width"), attribute(holder, "height")} & {"0", "1"}
    return "" if is_unseen or attribute(holder, "src") else f"<div>{attribute(holder, 'srcdoc')}"
