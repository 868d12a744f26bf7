"""Makes .venv and installs a lock file into it, unless that is already done. Needs only Python."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
PYTHON = VENV / ("Scripts/python.exe" if WINDOWS else "bin/python")


def main(name: str) -> int:
    if Path(sys.prefix).resolve() == VENV.resolve():
        install(name)
        return 0
    with one_at_a_time():
        make_venv()
    return subprocess.call([PYTHON, "-I", __file__, name])


def make_venv() -> None:
    import venv

    with suppress(OSError):
        starts = subprocess.call([PYTHON, "-I", "-S", "-c", ""], stderr=subprocess.DEVNULL) == 0
        if starts and (VENV / "pyvenv.cfg").exists():
            return  # another client was first
    for link in PYTHON.parent.glob("python*"):  # to a Python that is gone
        link.unlink()
    venv.create(VENV, symlinks=not WINDOWS)


def install(name: str) -> None:
    lock = Path("requirements", f"{name}.txt")
    inputs = (ROOT / lock).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(inputs).hexdigest()
    # The marks lie among the packages, so that they go when those do.
    packages = Path(sysconfig.get_path("purelib"))
    stamp, unfinished = packages / f".{name}.installed", packages / ".unfinished"

    def is_done() -> bool:
        return not unfinished.exists() and stamp.exists() and stamp.read_text() == digest

    if is_done():
        return
    with one_at_a_time() as held:
        if is_done():
            return
        if unfinished.exists():  # installers take a half-written package for a whole one
            say("The last install was interrupted, so this one starts afresh.")
            empty(packages, keep=unfinished)
        packages.mkdir(parents=True, exist_ok=True)
        unfinished.touch()
        stamp.unlink(missing_ok=True)
        began = time.monotonic()
        if done := any(fill(installer, lock, held) for installer in installers(held)):
            stamp.write_text(digest)
        unfinished.unlink()
    if not done:
        sys.exit("The install failed: the cause is above. Mend it, and run this again.")
    say(f"Installed in {time.monotonic() - began:.0f} s.")


def installers(held: int) -> Iterator[list[str | Path]]:
    """pip is tried after uv too, because uv does not read pip's mirror or certificate settings."""
    if uv := shutil.which("uv"):
        say(f"Installing into {VENV} with uv (first run only)...")
        yield [uv, "pip", "install", "--python", PYTHON]
    say(f"Installing into {VENV} with pip (first run only; uv would be much faster)...")
    python: list[str | Path] = [PYTHON, "-I", "-m"]
    if not Path(sysconfig.get_path("purelib"), "pip").exists() and not succeeds(
        [*python, "ensurepip", "--default-pip"], held
    ):
        say("This Python has no pip. Install uv, or on Debian and Ubuntu python3-venv.")
        return
    # Compiling everything is slow, and pays only where imports will not keep their bytecode.
    bytecode = "--compile" if os.environ.get("PYTHONDONTWRITEBYTECODE") else "--no-compile"
    yield [*python, "pip", "install", bytecode, "--disable-pip-version-check"]


def fill(installer: list[str | Path], lock: Path, held: int) -> bool:
    steps = (["--require-hashes", "-r", lock], ["--no-build-isolation", "-e", "."])
    return all(succeeds([*installer, "--no-deps", *step], held) for step in steps)


def succeeds(command: list[str | Path], held: int) -> bool:
    """The command shares the lock, which so lasts even if only this process is killed."""
    code = subprocess.call(command, cwd=ROOT, pass_fds=() if WINDOWS else (held,))
    if code < 0:
        sys.exit("The install was interrupted. Run this again.")
    return code == 0


@contextmanager
def one_at_a_time() -> Iterator[int]:
    """A lock of the system's, which ends with its holders however they die."""
    VENV.mkdir(exist_ok=True)
    with (VENV / ".install.lock").open("w") as file:
        if not try_lock(file.fileno()):
            say(f"Waiting for another install into {VENV}...")
            while not try_lock(file.fileno()):
                time.sleep(0.1)
        yield file.fileno()


def try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def empty(folder: Path, *, keep: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path != keep:
            path.unlink()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"The install failed: {error}. Check permissions and free space in {ROOT}.")
