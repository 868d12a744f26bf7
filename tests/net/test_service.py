from contextlib import aclosing

import pytest

from searchwell.net.service import Service
from tests.support.web import Response, redirect


def service(url):
    return aclosing(Service("A service", url, setting="A_URL", timeout=30))


@pytest.mark.parametrize(
    ("status", "method", "body"), [(302, "GET", b""), (308, "POST", b'{"a": 1}')]
)
async def test_a_redirect_within_the_service_keeps_its_password(site, status, method, body):
    site["/sub/old"], site["/sub/new"] = redirect("new?x=1", status), "Here."
    async with service(site.url.replace("://", "://me:p%40ss@") + "/sub/") as there:
        assert (await there.request("POST", "/old", json={"a": 1})).body == b"Here."
    [asked] = site.seen("/sub/new")
    assert (asked.method, asked.body, asked.params) == (method, body, {"x": "1"})
    assert asked.headers["Authorization"] == "Basic bWU6cEBzcw=="


@pytest.mark.parametrize("location", ["/loop", "http://[", "//127.0.0.1:1/", "ftp://127.0.0.1/"])
async def test_any_other_redirect_is_the_reply(site, location):
    site["/loop"] = redirect(location)
    async with service(site.url) as there:
        assert (await there.request("GET", "/loop")).status == 302


async def test_a_path_and_a_query_stay_text(site):
    site["*"] = "Here."
    async with service(site.url) as there:
        await there.request("GET", "/é a#b%2F\r\n", params={"q": ["a&b=c", "歯車"]})
    [asked] = site.requests
    assert asked.target == "/%C3%A9%20a%23b%2F%0D%0A?q=a%26b%3Dc&q=%E6%AD%AF%E8%BB%8A"


async def test_cookies_are_not_kept(site):
    site["/"] = Response("Here.", headers={"Set-Cookie": "caller=first"})
    async with service(site.url) as there:
        for _ in range(2):
            await there.request("GET", "")
    assert [asked.headers["Cookie"] for asked in site.requests] == [None, None]
