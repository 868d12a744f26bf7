"""Small sites to crawl."""

from tests.support.web import Response

FILLER = "Nothing of note happened at the mill on that grey day. " * 14


def page(title, text="", **links):
    """`links` maps a label to its address."""
    menu = "".join(f'<li><a href="{address}">{label}</a>' for label, address in links.items())
    body = f"<nav><ul>{menu}</ul></nav><main><p>{FILLER}</p><p>{text or title}</p></main>"
    return f"<!doctype html><title>{title}</title>{body}"


def sitemap(*addresses, root="urlset"):
    rows = "".join(f"<url><loc>{address}</loc></url>" for address in addresses)
    return Response(f'<?xml version="1.0"?><{root}>{rows}</{root}>', type="application/xml")


def pages_asked(site):
    return [r.target for r in site.requests if not r.path.endswith((".txt", ".xml", ".gz"))]
