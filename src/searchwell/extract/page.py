"""A web page as Markdown, less its chrome."""

from html_to_markdown import ConversionOptions, convert
from selectolax.lexbor import LexborHTMLParser

from searchwell.models import Document
from searchwell.text import one_line, scrub

_CHROME = ["script", "style", "noscript", "template", "svg", "nav", "aside", "footer", "iframe"]


def page_document(markup: str, url: str) -> Document:
    tree = LexborHTMLParser(markup)
    title = tree.css_first("title") or tree.css_first("h1")
    heading = one_line(title.text(), 300) if title else ""
    tree.strip_tags(_CHROME)
    # Streaming frameworks park the finished article in a hidden element.
    for parked in tree.css("div[hidden][id]"):
        del parked.attrs["hidden"]
    options = ConversionOptions(extract_metadata=False, base_url=url, skip_images=True)
    text = convert((tree.body and tree.body.html) or "", options).content or ""
    return Document(url, scrub(text).strip(), heading)
