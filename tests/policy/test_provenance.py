import pytest

from tests.support.agent import found, hit
from tests.support.web import article

OPAQUE = "c2VjcmV0IHBsYW5zIGZvciBRMw"


@pytest.fixture
async def guarded(connect, site):
    site["*"] = article("Hello.")
    settings = {"FETCH_URL_PROVENANCE": "enforce", "FETCH_PROVENANCE_TRUSTED_HOSTS": "*.own.test"}
    async with connect({"*": "127.0.0.1"}, **settings) as agent:
        yield agent


@pytest.mark.parametrize("tail", ["?d=1", OPAQUE, "ab-" * 22, "a/" * 101, f"#/{OPAQUE}"])
async def test_an_address_that_could_carry_data_is_refused(guarded, site, tail):
    for _ in range(2):  # a refusal shows nothing
        assert "rule provenance" in await guarded.error("fetch_url", url=f"{site.url}/{tail}")
    assert not site.requests


async def test_what_was_shown_or_is_plain_may_be_read(guarded, site, searxng):
    searxng["/search"] = found(hit(f"{site.url}/a?id=1"))
    site["/a"] = article(f'See <a href="/b?q=é">this</a>, or {site.url}/{OPAQUE}.')
    await guarded.call("search", query="x")
    for tail in ("a?id=1#top", "b?q=%C3%A9", f"{OPAQUE}/", "internationalizationguides/intro"):
        await guarded.call("fetch_url", url=f"{site.url}/{tail}")
    await guarded.call("fetch_url", url=f"http://wiki.own.test:{site.port}/?d=1")
    await guarded.error("fetch_url", url=f"{site.url}/a?id=2")


async def test_a_callers_own_words_show_it_nothing(guarded, site):
    url = f"{site.url}/?d=secret"
    await guarded.call("search", query=url, **{url: 1})
    await guarded.call("fetch_url", url=site.url, question=url)
    assert "rule provenance" in await guarded.error("fetch_url", url=url)


async def test_a_picture_that_the_metadata_names_may_be_read(guarded, site):
    picture = f"{site.url}/cover?size=large"
    site["*"] = f'<meta property="og:image" content="{picture}">{article("Hello.")}'
    assert picture in await guarded.call("searxng_url_metadata", url=site.url)
    await guarded.call("fetch_url", url=picture)
