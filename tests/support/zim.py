"""A real kiwix-serve, on books that a test writes."""

import subprocess
from contextlib import contextmanager

from tests.support.programs import free_port, listening, missing, require


def write_book(folder, name, pages, *, language="eng", redirects=None, indexed=True):
    """`pages` maps a path to its title and the HTML of its body."""
    try:
        from libzim.writer import Creator, Hint, Item, StringProvider
    except ImportError:
        missing("libzim", "pip install libzim")

    class Page(Item):
        def __init__(self, path, title, body):
            super().__init__()
            self.get_path, self.get_title = lambda: path, lambda: title
            html = f"<html><head><title>{title}</title></head><body>{body}</body></html>"
            self.get_contentprovider = lambda: StringProvider(html)

        def get_mimetype(self):
            return "text/html"

        def get_hints(self):
            return {Hint.FRONT_ARTICLE: True}

    file = folder / f"{name}.zim"
    with Creator(file).config_indexing(indexed, language) as book:
        about = {"Name": name, "Title": name, "Language": language, "Date": "2024-01-15"}
        for key, value in about.items():
            book.add_metadata(key, value)
        for path, page in pages.items():
            book.add_item(Page(path, *page))
        for path, target in (redirects or {}).items():
            book.add_redirection(path, path, target, {Hint.FRONT_ARTICLE: True})
    return file


@contextmanager
def kiwix_serve(*books):
    """Its URL, which has a sub-path, as behind a reverse proxy."""
    port = free_port()
    program = require("kiwix-serve", "apt install kiwix-tools")
    arguments = [program, "-i", "127.0.0.1", "-p", str(port), "-r", "/kiwix", *map(str, books)]
    with listening(arguments, port, stdout=subprocess.DEVNULL):
        yield f"http://127.0.0.1:{port}/kiwix"
