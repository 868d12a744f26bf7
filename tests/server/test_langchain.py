import json
import os
import subprocess
import venv
from pathlib import Path

from tests.support.http import TOKEN
from tests.support.programs import missing
from tests.support.web import article

FOLDER = Path(__file__).parent / "langchain"


def test_twelve_parallel_calls_pass_the_default_limit(serve, site, tmp_path):
    # It needs an older MCP SDK than ours, so it has an environment of its own.
    venv.create(tmp_path / "venv", with_pip=True, symlinks=os.name != "nt")
    python = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    if subprocess.call([*install, "-r", FOLDER / "requirements.txt"]):
        missing("LangChain's MCP adapter", "pip install langchain-mcp-adapters")

    site["*"] = lambda request: article(f"This is page {request.path}.")
    server = serve(MCP_RATE_LIMIT_RPS="")
    pages = [f"{site.url}/{number}" for number in range(12)]
    untraced = {k: v for k, v in os.environ.items() if not k.startswith(("LANGSMITH", "LANGCHAIN"))}
    command = [python, FOLDER / "client.py", f"{server.url}/mcp", TOKEN, *pages]
    texts = json.loads(
        subprocess.check_output(command, env=untraced | {"LANGSMITH_TRACING": "false"})
    )
    assert [f"This is page /{n}." in text for n, text in enumerate(texts)] == [True] * 12
    assert "5 a second" in server.stderr() and not server.logged("rate limit exceeded")
