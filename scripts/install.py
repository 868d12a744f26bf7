"""Makes .venv and installs a lock file into it, unless that is already done. Needs only Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(name: str) -> None:
    lock, stamp = ROOT / "requirements" / f"{name}.txt", VENV / f".{name}.installed"
    inputs = lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(inputs).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing into {VENV} (first run only)...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, clear=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    for what in (["--require-hashes", "-r", lock], ["--no-build-isolation", "-e", ROOT]):
        # Standard input and output belong to the MCP client.
        if subprocess.call([*pip, *what], stdin=subprocess.DEVNULL, stdout=sys.stderr):
            sys.exit("The install failed; pip's message is above.")
    stamp.write_text(digest)


if __name__ == "__main__":
    install(sys.argv[1])
