"""The image's script, preloaded into a stand-in for the service that drives a real Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.programs import missing, require
from tests.support.web import Response

HERE = Path(__file__).parent
PAGE = """<script>
const tried = (url) => fetch(url).then(() => "loaded", () => "failed");
Promise.all(["/advert", "/data"].map(tried)).then((results) => document.title = results);
</script>"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    npm, folder = require("npm", "apt-get install npm"), tmp_path_factory.mktemp("image")
    options = ["--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund"]
    for source in (HERE.parents[1] / "deploy" / "firecrawl-browser", HERE / "firecrawl_browser"):
        copy = shutil.copytree(source, folder / source.name)
        if subprocess.call([npm, "install", "--prefer-offline", *options], cwd=copy):
            missing("Puppeteer and its ad blocker", "npm install")
    return folder


@pytest.fixture
def service(installed, site):
    node = require("node", "apt-get install nodejs")
    chromium = require("chromium", "apt-get install chromium")
    site["/"], site["/list"] = PAGE, "/advert$xmlhttprequest"

    @contextmanager
    def started(**settings):
        preload = f'--require "{installed / "firecrawl-browser" / "adblock.js"}"'
        own = {"NODE_OPTIONS": preload, "ADBLOCK_FILTERS_URL": f"{site.url}/list"}
        with subprocess.Popen(
            [node, "service.js", chromium],
            cwd=installed / "firecrawl_browser",
            env=os.environ | own | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:

            def read():
                print(site.url, file=process.stdin, flush=True)
                return process.stdout.readline().strip()

            yield read
            process.communicate(timeout=60)
        assert process.returncode == 0

    return started


def test_ads_are_blocked_by_the_lists_that_could_be_downloaded(service, site):
    site["/broken"] = Response("/data", 500)
    with service(ADBLOCK_FILTERS_URL=f'"{site.url}/broken, {site.url}/list"\r') as read:
        assert read() == "failed,loaded"
    assert not site.seen("/advert")


def test_pages_load_without_a_list_and_a_later_one_is_taken_up(service, site):
    site["/list"] = "<html>Sign in to this network</html>"
    with service(ADBLOCK_REFRESH_HOURS="0.0001") as read:
        assert read() == "loaded,loaded"
        for rule, expected in [("/advert", "failed,loaded"), ("/data", "loaded,failed")]:
            site["/list"] = f"{rule}$xmlhttprequest"
            assert any(read() == expected for _ in range(50))


def test_disabled_blocking_downloads_nothing(service, site):
    with service(ADBLOCK_DISABLE="True") as read:
        assert read() == "loaded,loaded"
    assert not site.seen("/list")
