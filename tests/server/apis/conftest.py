import pytest

from tests.support.agent import found, hit
from tests.support.web import article

FILLER = "".join(f"<p>Paragraph {n} tells of the weather that year.</p>" for n in range(120))


def linking(text, *paths):
    return article(f"{text} " + " ".join(f'<a href="{path}">{path}</a>' for path in paths), text)


@pytest.fixture
def mill(site, searxng):
    """A small site, and a search that finds one long page of it and one that is gone."""
    site["/"] = linking("Home", "/stone", "/docs/wheel", "/blog/news")
    site["/stone"] = (
        '<html lang="en"><title>The stone</title><nav><a href="/">Back to the start</a></nav>'
        f"<article>{FILLER}<p>The <b>millstone</b> weighs 900 kilograms, says "
        f'<a href="/docs/wheel">the miller</a>.</p>{FILLER}</article></html>'
    )
    site["/docs/wheel"] = linking("The wheel", "/docs/axle")
    site["/docs/axle"] = linking("The axle")
    site["/blog/news"] = linking("News")
    dated = hit(f"{site.url}/stone", "The stone", publishedDate="2020-03-04T05:06:07+01:00")
    searxng["/search"] = found(dated, hit(f"{site.url}/gone", "Gone"))
    return site
