"""Real installs outside the checkout, with no extras. They need the package index."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.agent import Agent, found, hit
from tests.support.programs import require

ROOT = Path(__file__).parents[1]
SENTENCE = "A zvol is a dataset that stands for a block device, and it can be snapshotted."
PAGE = f"""<title>Zvols</title><nav><a href="/">Home</a> <a href="/shop">Visit the shop</a></nav>
<article><h1>Zvols</h1>{f"<p>{SENTENCE} {SENTENCE}</p>" * 5}</article>"""
TOOLS = {
    "searchwell": ("search", "fetch_url"),
    "searxng-mcp": ("search", "fetch_url"),
    "mcp-searxng-relay": ("searxng_web_search", "searxng_read_url"),
}


def copy_of_the_source(folder):
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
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


def pip(home, *arguments):
    subprocess.check_call([sys.executable, "-m", "pip", "--quiet", "--python", home, *arguments])


def test_two_builds_of_the_wheel_are_identical(tmp_path):
    first, second = copy_of_the_source(tmp_path / "one"), copy_of_the_source(tmp_path / "other")
    for path in second.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert wheel_of(first).read_bytes() == wheel_of(second).read_bytes()


async def test_every_command_works_from_a_wheel_and_from_a_git_url(
    tmp_path, environment, searxng, site
):
    site["/page"] = PAGE
    searxng["/search"] = found(hit(f"{site.url}/page"), hit("https://pinterest.com/zvols"))
    source, home = copy_of_the_source(tmp_path / "source"), tmp_path / "venv"
    venv.create(home, symlinks=os.name != "nt")
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    # The locked versions, so that a release elsewhere cannot fail this test.
    pins = re.findall(r"(?m)^(\w.*) \\$", (ROOT / "requirements" / "run.txt").read_text())
    (tmp_path / "pins.txt").write_text("\n".join(pins))

    # One environment serves both, since the dependencies take most of the time.
    for number, origin in enumerate([wheel_of(source), git_url_of(source)]):
        pip(home, "install", "--no-compile", "--constraint", tmp_path / "pins.txt", origin)
        for name, (search, read) in TOOLS.items():
            # Naming this profile points its localhost defaults at our own server.
            settings = environment(
                MCP_PROFILE="searxng-mcp" if name == "searxng-mcp" else None,
                MCP_TOOLS=None,
                SEARCHWELL_DATA_DIR=tmp_path / f"{name}-{number}",
            )
            settings.pop("MCP_PROFILE", None)
            command = shutil.which(name, path=programs)
            server = StdioServerParameters(command=command, env=settings, cwd=tmp_path)
            async with Client(server) as client:
                results = await Agent(client).call(search, query="zvol")
                text = await Agent(client).call(read, url=f"{site.url}/page")
            assert f"{site.url}/page" in results
            # The packaged domain rules block this site, and the relay has none.
            assert ("pinterest.com" in results) == (name == "mcp-searxng-relay")
            assert SENTENCE in text and "Visit the shop" not in text
        pip(home, "uninstall", "--yes", "searchwell")
