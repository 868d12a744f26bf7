"""The hosted APIs' own clients. Each script asserts what it gets."""

import subprocess
from pathlib import Path

from tests.support.clients import node_with, python_with, untraced
from tests.support.http import TOKEN

FOLDER = Path(__file__).parent / "clients"


def test_the_python_clients_of_tavily_langchain_and_firecrawl(serve, mill, forbidden, tmp_path):
    python = python_with(FOLDER / "requirements.txt", tmp_path)
    command = [python, FOLDER / "client.py", serve().url, TOKEN, mill.url, forbidden.url]
    assert subprocess.call(command, env=untraced()) == 0


def test_tavilys_javascript_client(serve, mill, tmp_path):
    node, folder = node_with(FOLDER, tmp_path)
    command = [node, "client.mjs", serve().url, TOKEN, mill.url]
    assert subprocess.call(command, cwd=folder, env=untraced()) == 0
