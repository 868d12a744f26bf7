import re
import tomllib
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
BASE, EXTRAS = (PYPROJECT["project"][key] for key in ("dependencies", "optional-dependencies"))


def names(*lists):
    return {re.match(r"[\w.-]+", requirement)[0] for requirement in chain(*lists)}


def locked(name):
    text = (ROOT / "requirements" / f"{name}.txt").read_text(encoding="utf-8")
    return set(re.findall(r"(?m)^\w\S*==\S+", text))


def test_the_page_lists_exactly_the_direct_dependencies():
    page = (ROOT / "docs" / "supply-chain.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| `([\w.-]+)` \| .+ \| .+ \|$", page)
    assert set(listed) == names(BASE, *EXTRAS.values(), *PYPROJECT["dependency-groups"].values())


def test_the_image_gets_the_versions_that_are_tested_and_audited():
    assert names(BASE, EXTRAS["telemetry"]) <= names(locked("image")), "run scripts/lock"
    assert locked("image") | locked("run") <= locked("dev"), "run scripts/lock"
