"""Whether what came back is the page, or something standing in front of it."""

import re
from dataclasses import replace

from searchwell.document import Document
from searchwell.errors import BadStatus, Unavailable
from searchwell.read.source import Traits
from searchwell.urls import Url

# A wall is short. An article about walls uses the same phrases, at length.
_MAX_WALL_CHARS = 1200
_WALL_TITLE = re.compile(
    r"(just a moment|attention required|access denied|are you a (ro)?bot|pardon our interruption"
    r"|making sure you.re not a bot|security check|ddos-guard|human verification)\W*(\|.*)?",
    re.IGNORECASE,
)
_WALL_TEXT = re.compile(
    r"enable javascript and cookies to continue|verify(ing)? (that )?you are (a )?human"
    r"|checking (if the site connection is secure|your browser before)"
    r"|enable js and disable any ad blocker|you have been blocked",
    re.IGNORECASE,
)
_MAX_SHELL_CHARS = 200
_PLACEHOLDER = re.compile(
    r"^\W*(loading|please wait)\W*$|(enable|turn on|requires?|work (properly )?without) javascript"
    r"|javascript (is (required|disabled|not available)|enabled)",
    re.IGNORECASE,
)
_NO_ROUTE = (
    "the address's #route is shown by scripts, which did not run; this is the page without them"
)


class Walled(Unavailable):
    pass


class Shell(Unavailable):
    """What a page holds before its scripts run. `page` is set when it may be all that there is."""

    def __init__(self, page: Document | None = None) -> None:
        super().__init__("The page has no text; it may need JavaScript. Use another source.")
        self.page = page


def is_wall(title: str, text: str) -> bool:
    says_so = len(text) < _MAX_WALL_CHARS / 2 and _WALL_TEXT.search(text)
    return len(text) < _MAX_WALL_CHARS and bool(says_so or _WALL_TITLE.fullmatch(title))


def check(document: Document, status: int, traits: Traits, url: Url) -> None:
    text, is_page = document.text, document.kind == "html"
    if is_page and is_wall(document.title, text):
        raise Walled("The site blocked this reader with a bot check. Use another source.")
    if status >= 300:
        raise BadStatus(status)
    if not is_page or document.refresh:
        return
    scripted, is_short = "scripts" in document.signals, len(text) < _MAX_SHELL_CHARS
    if is_short and (not text.strip() or (scripted and _PLACEHOLDER.search(text))):
        raise Shell
    if scripted and traits.live and not traits.runs_scripts:
        if url.route:
            raise Shell(replace(document, notes=(*document.notes, _NO_ROUTE)))
        if is_short:
            raise Shell(document)
