"""A real Valkey, or Redis, on loopback."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.support.programs import free_port, listening, require


def valkey_program():
    return shutil.which("valkey-server") or require("redis-server", "apt install redis-server")


@contextmanager
def valkey_server(*options, port=None):
    """Yields the URL of an empty server. Give the same `port` again to restart one."""
    program = valkey_program()
    port = port or free_port()
    arguments = [program, "--port", str(port), "--bind", "127.0.0.1", "--save", "", *options]
    with listening(arguments, port, stdout=subprocess.DEVNULL):
        yield f"redis://127.0.0.1:{port}"
