"""What an element's tag, class, id and role say that it is."""

import re
from functools import lru_cache

# Words that page authors use alike, by meaning. A tag is written in angle brackets.
_WORDS = {
    "main": "<main> main primary maincontent",
    "article": "<article> article story post entry blog hentry articlebody",
    "content": "content body text prose rich richtext wysiwyg markdown rte editor copy",
    "navigation": "<nav> <menu> nav navbar navigation menu submenu megamenu dropdown breadcrumb"
    " breadcrumbs pagination pager skip toolbar",
    "header": "<header> header masthead topbar head",
    "footer": "<footer> footer contentinfo copyright colophon legal bottom foot",
    "aside": "<aside> aside sidebar complementary rail side secondary",
    "widget": "widget widgets module",
    "comments": "comment comments respond disqus commentlist discussion",
    "thread": "message reply replies thread topic answer question postbody forum bbwrapper",
    "related": "related recommended recommendations popular trending more latest recent similar"
    " next prev previous teaser upsell recirc outbrain taboola also",
    "sharing": "share sharing social follow sharedaddy like print actions",
    "promotion": "ad ads advert advertisement sponsor sponsored promo banner cta newsletter"
    " subscribe subscription signup donate",
    "overlay": "<dialog> dialog modal popup cookie cookies consent gdpr overlay drawer tooltip"
    " offcanvas popover onetrust cky cmplz",
    "form": "<form> <fieldset> form search login filter filters facet facets sort cart field",
    "button": "<button> button btn",
    "byline": "<address> author byline meta date time bio published timestamp user signature",
    "labels": "tags tag categories category label badge",
    "caption": "<figcaption> caption credit credits",
    "media": "<figure> figure image img photo gallery video media player",
    "embed": "twitter tweet instagram embed",
    "product": "product products price pricing sku",
    "details": "description desc details specs specifications features overview summary excerpt",
    "reviews": "review reviews rating testimonial testimonials",
    "item": "card item tile result results grid listing collection",
    "folded": "<details> faq faqs accordion tab tabs tabpanel collapse toggle",
    "slides": "slider slide carousel swiper slick",
    "contents": "toc tableofcontents",
    "lead": "hero intro lead subtitle standfirst dek",
    "title": "title heading headline name",
    "unseen": "hidden hide sr invisible mobile none",
    "notice": "disclaimer disclosure notice note alert footnote footnotes references",
    "noscript": "<noscript>",
    "list": "<ul> <ol> <dl>",
    "table": "<table>",
    "quote": "<blockquote> quote",
}
MEANINGS = tuple(_WORDS)
_BITS = {word: 1 << bit for bit, words in enumerate(_WORDS.values()) for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DIGITS = re.compile(r"\d+")
# Classes that tell a post's subject or a text's look, not an element's part in the page.
_IDLE = ("tag-", "category-", "text-", "has-", "no-", "overflow-", "elementor-widget", "bottom-")


def tag_set(tags: str) -> frozenset[str]:
    return frozenset(tags.split())


def meanings(tag: str, names: str) -> int:
    """One bit for each of MEANINGS."""
    bits = _BITS.get(f"<{tag}>", 0)
    for name in names.split():
        bits |= _meanings_of(name[:80])
    return bits


@lru_cache(maxsize=4096)
def _meanings_of(name: str) -> int:
    bits = 0
    if not name.startswith(_IDLE):
        for word in _WORD.findall(name):
            bits |= _BITS.get(word.lower(), 0)
    return bits


def family(classes: str) -> str:
    """Equal for elements made from one template, whose classes differ in numbers and states."""
    return _DIGITS.sub("", classes.lstrip().partition(" ")[0])
