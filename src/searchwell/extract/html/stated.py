"""Content that a page carries as data, for its scripts to show."""

import json

from searchwell.extract.html.index import Index


def as_markup(article_body: str) -> str:
    """JSON-LD gives an article's body as HTML or as lines of text."""
    if "</" in article_body:
        return article_body
    return "".join(f"<p>{_escaped(line)}" for line in article_body.splitlines())


def forum_posts(page: Index) -> str:
    """The posts of a Discourse thread, as HTML."""
    holders = (*page.hidden, *page.tags["script"], *page.of_class(["hidden"]))
    holder = next((node for node in holders if node.id == "data-preloaded"), None)
    if holder is None:
        return ""
    try:
        stores = json.loads(holder.attrs.sget("data-preloaded") or holder.text())
        return "".join(
            f"<p><b>{_escaped(post['username'])}</b></p><div>{post['cooked']}</div>"
            for name, store in stores.items()
            if name.removeprefix("topic_").isdecimal()
            for post in json.loads(store)["post_stream"]["posts"]
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""


def _escaped(text: str) -> str:
    return text.replace("<", "&lt;")  # entities in JSON-LD text are meant as entities
