import asyncio
import json
import re
import threading

import pytest

from searchwell import SearchwellError
from tests.support.sites import page, pages_asked, sitemap
from tests.support.waiting import until
from tests.support.web import Response, redirect


def tagged(body):
    def answer(request):
        tag = f'"{hash(body)}"'
        if request.headers["If-None-Match"] == tag:
            return Response(status=304, headers={"ETag": tag})
        return Response(body, headers={"ETag": tag})

    return answer


def files(folder):
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.md")}


def test_a_saved_site_answers_offline_with_its_own_addresses(cli, site, tmp_path):
    site["/"] = page("Home", Gates="guide/gates.html")
    site["/guide/gates.html"] = page('The "gates"', "The sluice gate opens after 42 seconds.")
    done = cli("crawl", site.url, "--out", folder := tmp_path / "mill")
    assert done.stdout.endswith("2 added, 0 changed, 0 removed, 0 failed, 0 unchanged.\n")
    site.requests.clear()

    address = f"{site.url}/guide/gates.html"
    asked = cli("ask", "sluice gate", "--source", folder, "--max-chars", 300).stdout
    assert re.search(rf'(?s)The "gates".*{address}#:~:text=.*42 seconds', asked)
    assert f"Saved from: {address}" in cli("search", "sluice", "--source", folder).stdout
    listed = cli("read", "local://mill/", "--source", folder).stdout
    assert '- local://mill/guide/gates.md The "gates"\n- local://mill/index.md Home' in listed
    assert not site.requests


async def test_another_run_fetches_only_what_changed_and_says_so(web, site, tmp_path):
    site["/"] = tagged(page("Home", **{name: name for name in "abcd"}))
    for name in "abcd":
        site[f"/{name}"] = tagged(page(name))
    await web.save_site(site.url, tmp_path / "out")
    await web.clear_cache()
    site["/b"], site["/e"] = tagged(page("b", "Now longer.", E="e")), page("e")
    site["/c"], site["/d"] = Response("", 404), Response("", 500)
    changes = await web.save_site(site.url, tmp_path / "out")
    assert (changes.added, changes.changed) == ([f"{site.url}/e"], [f"{site.url}/b"])
    assert (changes.removed, [*changes.failed]) == ([f"{site.url}/c"], [f"{site.url}/d"])
    assert changes.unchanged == 2 and site.seen("/a")[-1].headers["If-None-Match"]
    saved = files(tmp_path / "out")
    assert saved.keys() == {"index.md", "a.md", "b.md", "d.md", "e.md"}
    assert "Now longer." in saved["b.md"] and "Nothing of note" in saved["a.md"]


async def test_an_interrupted_run_goes_on_where_it_stopped(web, site, tmp_path):
    release = threading.Event()
    site["/"], site["/a"] = page("Home", A="a"), page("A", B="b")
    site["/b"] = lambda _: release.wait(60) and page("B")
    saving = asyncio.create_task(web.save_site(site.url, tmp_path / "out"))
    await until(lambda: site.seen("/b"))
    saving.cancel()
    with pytest.raises(asyncio.CancelledError):
        await saving
    release.set()
    resumed = await web.save_site(site.url, tmp_path / "out")
    assert resumed.added == [f"{site.url}/b"]
    assert "2 pages saved before the interruption went unchecked" in resumed.notes[0]
    assert pages_asked(site).count("/a") == 1 and len(files(tmp_path / "out")) == 3


async def test_no_address_writes_outside_or_over_another_file(web, site, tmp_path):
    paths = ["a", "A", "a.html", "a.md/x", "a?p=1", "con", "..x%5cy", "c:%00", ".git/config"]
    paths += ["notes", "link/x", "é", "e%CC%81", "x" * 300, "/".join("abcdefghijklm")]
    site["*"] = lambda request: page(request.target)
    site["/"] = page("Home", **{path: f"/{path}" for path in paths})
    (out := tmp_path / "out").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (out / "link").symlink_to(elsewhere)
    (out / "notes.md").write_text("Mine.")
    changes = await web.save_site(site.url, out)
    saved = files(out)
    assert saved.pop("notes.md") == "Mine." and not list(elsewhere.iterdir())
    origins = {json.loads(re.search("saved_from: (.*)", text)[1]) for text in saved.values()}
    assert origins == set(changes.added) and len(origins) == len(paths) + 1
    assert all(re.fullmatch(r"[\w/-]{1,160}\.md", name) and name.islower() for name in saved)
    assert "con.md" not in saved


async def test_a_site_that_is_closed_for_a_while_loses_no_saved_page(web, site, tmp_path):
    site["/"], site["/a"], site["/b"] = page("Home", A="a", B="b"), page("A"), page("B")
    site["/sitemap.xml"] = sitemap(f"{site.url}/a")
    await web.save_site(site.url, out := tmp_path / "out")
    before = files(out)
    site.routes.clear()
    with pytest.raises(SearchwellError, match="404"):
        await web.save_site(site.url, out)
    site["*"] = lambda request: redirect(f"/login?next={request.path}")
    site["/login"], site["/robots.txt"] = page("Sign in"), Response("", 404)
    changes = await web.save_site(site.url, out)
    assert not changes.removed and "leads to /login" in changes.failed[f"{site.url}/a"]
    assert before.items() <= files(out).items()
