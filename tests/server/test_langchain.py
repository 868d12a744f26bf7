import json
import subprocess
from pathlib import Path

from tests.support.clients import python_with, untraced
from tests.support.http import TOKEN
from tests.support.web import article

FOLDER = Path(__file__).parent / "langchain"


def test_twelve_parallel_calls_pass_the_default_limit(serve, site, tmp_path):
    # It needs an older MCP SDK than ours, so it has an environment of its own.
    python = python_with(FOLDER / "requirements.txt", tmp_path)
    site["*"] = lambda request: article(f"This is page {request.path}.")
    server = serve(MCP_RATE_LIMIT_RPS="")
    pages = [f"{site.url}/{number}" for number in range(12)]
    command = [python, FOLDER / "client.py", f"{server.url}/mcp", TOKEN, *pages]
    texts = json.loads(subprocess.check_output(command, env=untraced()))
    assert [f"This is page /{n}." in text for n, text in enumerate(texts)] == [True] * 12
    assert "5 a second" in server.stderr() and not server.logged("rate limit exceeded")
