"""Cloudflare encodes whatever looks like an e-mail address, and a script puts it back."""

from contextlib import suppress

from searchwell.extract.html.index import Index
from searchwell.extract.html.nodes import ancestors, set_text

_PATH = "/cdn-cgi/l/email-protection"


def decode(page: Index) -> None:
    for node in page.of_class(["__cf_email__"]):
        with suppress(ValueError):
            set_text(node, _decoded(node.attrs.sget("data-cfemail")))
            for link in (node, *ancestors(node, 2)):
                path, _, coded = link.attrs.sget("href").partition("#")
                if path.endswith(_PATH):
                    link.attrs["href"] = coded and f"mailto:{_decoded(coded)}"


def _decoded(coded: str) -> str:
    key, *rest = bytes.fromhex(coded)
    return bytes(byte ^ key for byte in rest).decode()
