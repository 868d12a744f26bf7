"""scripts/run with the real installers, on a project small enough to install many times."""

import hashlib
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.programs import command
from tests.support.web import Response

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs sh and process groups")

ROOT = Path(__file__).parents[2]
BUILD_BACKEND = "editables|hatchling|packaging|pathspec|pluggy|tomlkit|trove-classifiers"
PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "searchwell"
version = "1"
scripts = { searchwell = "searchwell:main" }
"""
PROGRAM = """import sys, greeting
def main(): print(greeting.WORD, *sys.argv[1:], sys.stdin.read())
"""
WHEEL = "/greeting-1-py3-none-any.whl"


def greeting_wheel():
    files = {
        "greeting.py": "WORD = 'hello'",
        "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
        "greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    files["greeting-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return packed.getvalue()


class Checkout:
    """Its one dependency comes from `site`, which holds it back while `may_download` is clear."""

    def __init__(self, folder, site):
        self.root, self.programs, self.started = folder / "my clone", folder / "bin", []
        self.asked, self.may_download = threading.Event(), threading.Event()
        self.may_download.set()
        self.wheel, site[WHEEL] = greeting_wheel(), self._serve
        locked = (ROOT / "requirements" / "run.txt").read_text()
        lock = "".join(re.findall(rf"(?m)^(?:{BUILD_BACKEND})==.*\n(?: .*\n)*", locked))
        lock += f"{site.url}{WHEEL} --hash=sha256:{hashlib.sha256(self.wheel).hexdigest()}\n"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        files = {
            "pyproject.toml": PYPROJECT,
            "requirements/run.txt": lock,
            "src/searchwell/__init__.py": PROGRAM,
        }
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.programs.mkdir()
        (self.programs / "python3").symlink_to(Path(sys.executable).resolve())
        (self.programs / "uv").symlink_to(command("uv"))

    def _serve(self, _):
        self.asked.set()
        self.may_download.wait(120)
        return Response(self.wheel)

    def start(self, **environment):
        process = subprocess.Popen(
            [self.root / "scripts" / "run", "there"],
            env=os.environ | {"PATH": str(self.programs)} | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def start_and_hold(self):
        self.may_download.clear()
        process = self.start()
        assert self.asked.wait(120)
        return process

    def break_uv(self):
        (self.programs / "uv").unlink()
        (self.programs / "uv").symlink_to(shutil.which("false"))


def progress(process):
    """The stderr of a run that must succeed, with stdin and stdout left to the program."""
    output, errors = process.communicate("client", timeout=300)
    assert (process.returncode, output) == (0, "hello there client\n"), errors
    return errors


@pytest.fixture
def checkout(tmp_path, site):
    yield (checkout := Checkout(tmp_path, site))
    checkout.may_download.set()
    for process in checkout.started:
        with process, suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def test_the_first_run_uses_uv_and_later_ones_need_nothing_on_the_path(checkout):
    said = progress(checkout.start())
    assert "with uv" in said and "greeting" in said and "with pip" not in said
    assert progress(checkout.start(PATH="")) == ""


def test_pip_takes_over_when_uv_fails(checkout):
    checkout.break_uv()
    said = progress(checkout.start())
    assert "with pip" in said and "greeting" in said


def test_a_second_client_waits_for_the_first(checkout):
    first, second = checkout.start_and_hold(), checkout.start()
    assert "Waiting for another install" in second.stderr.readline()
    checkout.may_download.set()
    assert "Installed" in progress(first)
    assert progress(second) == ""


def test_clients_that_start_together_install_once(checkout):
    clients = [checkout.start() for _ in range(3)]
    assert sum("Installing into" in progress(client) for client in clients) == 1


def test_a_killed_install_leaves_no_half_written_package(checkout):
    os.killpg(checkout.start_and_hold().pid, signal.SIGKILL)
    [packages] = checkout.root.glob(".venv/lib/*/site-packages")
    (packages / "greeting.py").write_text("WORD = 'hel")
    (packages / "stray.pth").touch()
    checkout.may_download.set()
    clients = [checkout.start(), checkout.start()]
    assert sum("was interrupted" in progress(client) for client in clients) == 1
    assert not (packages / "stray.pth").exists()


def test_an_installer_that_outlives_its_client_is_waited_for(checkout):
    first = checkout.start_and_hold()
    for process in [script := psutil.Process(first.pid), *script.children(recursive=True)]:
        if process.name() != "uv":
            process.kill()
    second = checkout.start()
    assert "Waiting for another install" in second.stderr.readline()
    checkout.may_download.set()
    progress(second)


def test_a_changed_download_is_refused_and_the_next_run_tries_again(checkout):
    sound, checkout.wheel = checkout.wheel, checkout.wheel.replace(b"hello", b"howdy")
    output, errors = (process := checkout.start()).communicate(timeout=300)
    assert (process.returncode, output) == (1, "") and "The install failed" in errors
    checkout.wheel = sound
    progress(checkout.start())


def test_it_mends_itself_when_the_clone_moves_or_its_python_goes(checkout):
    progress(checkout.start())
    checkout.root = checkout.root.rename(checkout.root.with_name("moved"))
    progress(checkout.start())
    for link in checkout.root.glob(".venv/bin/python*"):
        link.unlink()
        link.symlink_to(checkout.root / "gone")
    progress(checkout.start())
