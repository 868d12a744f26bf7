"""Real installs outside the checkout, with no extras. They need the package index."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from searchwell import __version__
from tests.support.agent import Agent, found, hit
from tests.support.programs import command, require

ROOT = Path(__file__).parents[2]
SENTENCE = "A zvol is a dataset that stands for a block device, and it can be snapshotted."
PAGE = f"""<title>Zvols</title><nav><a href="/">Home</a> <a href="/shop">Visit the shop</a></nav>
<article><h1>Zvols</h1>{f"<p>{SENTENCE} {SENTENCE}</p>" * 5}</article>"""
TOOLS = {
    "searchwell": ("search", "fetch_url"),
    "searxng-mcp": ("search", "fetch_url"),
    "mcp-searxng-relay": ("searxng_web_search", "searxng_read_url"),
}
LIBRARY = """
import asyncio, searchwell
async def main():
    async with searchwell.Searchwell() as web:
        print(searchwell.__file__, *(p.text for p in (await web.research("zvol")).passages))
asyncio.run(main())
"""


def run(*arguments, **options):
    return subprocess.check_output(arguments, text=True, **options)


def copy_of_the_source(folder):
    for name in ("deploy/desktop", "requirements", "scripts", "src"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel_of(source):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.check_call(build, cwd=source, env=os.environ | {"SOURCE_DATE_EPOCH": "1700000000"})
    [wheel] = (source / "dist").iterdir()
    return wheel


def git_url_of(source):
    git = [require("git", "apt-get install git"), "-c", "user.name=test", "-c", "user.email="]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Source"]):
        subprocess.check_call([*git, *step], cwd=source, stdout=subprocess.DEVNULL)
    return f"git+{source.as_uri()}"


@pytest.fixture
def outside(tmp_path, searxng, site, monkeypatch):
    """Somewhere else, with uv on the PATH and one page to find."""
    site["/page"] = PAGE
    searxng["/search"] = found(hit(f"{site.url}/page"))
    (programs := tmp_path / "bin").mkdir()
    for name in ("uv", "uvx"):
        shutil.copy(command(name), programs)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("UV_PYTHON", str(Path(sys.executable).resolve()))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.chdir(tmp_path)
    # The locked versions, so that a release elsewhere cannot fail these tests.
    pins = re.findall(r"(?m)^(\w.*) \\$", (ROOT / "requirements" / "run.txt").read_text())
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    return copy_of_the_source(tmp_path / "source")


@asynccontextmanager
async def started(program, *arguments, settings):
    server = StdioServerParameters(
        command=str(program), args=list(arguments), env=os.environ | settings
    )
    async with Client(server) as client:
        yield Agent(client)


async def assert_it_searches_and_reads(agent, site, search="search", read="fetch_url"):
    assert f"{site.url}/page" in await agent.call(search, query="zvol")
    text = await agent.call(read, url=f"{site.url}/page")
    assert SENTENCE in text and "Visit the shop" not in text


def test_two_builds_of_the_wheel_are_identical(tmp_path):
    first, second = copy_of_the_source(tmp_path / "one"), copy_of_the_source(tmp_path / "other")
    for path in second.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert wheel_of(first).read_bytes() == wheel_of(second).read_bytes()


@pytest.mark.parametrize("origin_of", [wheel_of, git_url_of])
async def test_every_command_and_the_library_work(
    origin_of, outside, tmp_path, environment, searxng, site
):
    uvx = ("uvx", "--constraints", "pins.txt", "--from", str(origin_of(outside)))
    printed = run(*uvx, "python", "-c", LIBRARY, env=os.environ | environment())
    assert SENTENCE in printed and "site-packages" in printed

    searxng["/search"] = found(hit(f"{site.url}/page"), hit("https://pinterest.com/zvols"))
    for name, (search, read) in TOOLS.items():
        # Naming this profile points its localhost defaults at our own server.
        settings = environment(
            MCP_PROFILE="searxng-mcp" if name == "searxng-mcp" else None,
            MCP_TOOLS=None,
            SEARCHWELL_DATA_DIR=tmp_path / name,
        )
        settings.pop("MCP_PROFILE", None)
        async with started(*uvx, name, settings=settings) as agent:
            await assert_it_searches_and_reads(agent, site, search, read)
            results = await agent.call(search, query="zvol")
        # The packaged domain rules block this site, and the relay has none.
        assert ("pinterest.com" in results) == (name == "mcp-searxng-relay")


async def test_a_fresh_clone_serves_and_has_pip_for_the_extras(outside, environment, site):
    async with started(outside / "scripts" / "run", settings=environment()) as agent:
        await assert_it_searches_and_reads(agent, site)
    assert "searchwell" in run(outside / ".venv" / "bin" / "pip", "list")


async def test_the_desktop_bundle_is_valid_and_starts_as_its_manifest_says(
    outside, tmp_path, environment, searxng, site, monkeypatch
):
    npx = require("npx", "apt-get install npm")
    monkeypatch.delenv("UV_PYTHON")  # the bundle says which it takes
    tool = re.search(r"@anthropic-ai/\S+", (outside / "scripts" / "bundle").read_text())[0]
    home = tmp_path / "Claude Extensions"
    run(outside / "scripts" / "bundle")
    run(npx, "--yes", tool, "unpack", outside / "dist/searchwell.mcpb", home)
    run(npx, "--yes", tool, "validate", home / "manifest.json")
    manifest = json.loads((home / "manifest.json").read_text())
    assert manifest["version"] == __version__

    def with_form(settings, **filled):
        config = json.dumps(manifest["server"]["mcp_config"]).replace("${__dirname}", str(home))
        for name, field in manifest["user_config"].items():
            config = config.replace(f"${{user_config.{name}}}", filled.get(name, field["default"]))
        config = json.loads(config)
        return started(config["command"], *config["args"], settings=settings | config["env"])

    async with with_form(environment(SEARXNG_URL=None), searxng_url=searxng.url) as agent:
        await assert_it_searches_and_reads(agent, site)

    (notes := tmp_path / "My notes").mkdir()
    (notes / "zvols.md").write_text(SENTENCE)
    offline = environment(SEARXNG_URL=None, SEARCH_BACKEND="local")
    async with with_form(offline, folder=str(notes)) as agent:
        assert "zvols.md" in await agent.call("search", query="zvol")
