import ast
import re
import sys
import tomllib
from importlib import metadata
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
BASE, EXTRAS = (PYPROJECT["project"][key] for key in ("dependencies", "optional-dependencies"))


def names(*lists):
    return {re.match(r"[\w.-]+", requirement)[0] for requirement in chain(*lists)}


def locked(name):
    text = (ROOT / "requirements" / f"{name}.txt").read_text(encoding="utf-8")
    return set(re.findall(r"(?m)^\w\S*==\S+", text))


def imported_by_the_source():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def modules_of(package):
    """Every module and folder that it installs. Packages may share a folder."""
    paths = (path.parent / path.name.partition(".")[0] for path in metadata.files(package))
    return {".".join(part.parts) for path in paths for part in (path, *path.parents)}


def test_the_page_lists_exactly_the_direct_dependencies():
    page = (ROOT / "docs" / "supply-chain.md").read_text(encoding="utf-8")
    table = "".join(re.findall(r"(?m)^\|.*", page.split("## Packages")[1].split("## ")[0]))
    assert set(re.findall(r"`(.+?)`", table)) == names(BASE, *EXTRAS.values())


def test_what_is_imported_is_declared_and_what_is_declared_is_imported():
    own = {"searchwell", *sys.stdlib_module_names}
    imported = {name for name in imported_by_the_source() if name.partition(".")[0] not in own}
    declared = map(Requirement, chain(BASE, *EXTRAS.values()))
    here = {r.name: modules_of(r.name) for r in declared if not r.marker or r.marker.evaluate()}
    elsewhere = names(BASE) - set(here)
    assert imported.difference(*here.values()) <= elsewhere
    assert [package for package, modules in here.items() if not modules & imported] == []


def test_the_image_gets_the_versions_that_are_tested_and_audited():
    assert names(BASE, EXTRAS["telemetry"]) <= names(locked("image")), "run scripts/lock"
    assert locked("image") | locked("run") <= locked("dev"), "run scripts/lock"
