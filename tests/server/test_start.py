"""What every conversation pays before its first call."""

import json
import os
import subprocess

import pytest

from tests.support.http import HELLO
from tests.support.programs import command

HEAVY = {
    *("mcp", "mcp_types", "starlette", "uvicorn", "jwt", "prometheus_client", "opentelemetry"),
    *("numpy", "onnxruntime", "tokenizers", "huggingface_hub", "playwright", "adblock", "ddgs"),
    *("selectolax", "lxml", "markdown_it", "PIL", "pypdfium2", "valkey", "nats", "rich"),
}


@pytest.fixture
def started(environment):
    """The server's run, from its start to the tool list."""
    requests = [("initialize", HELLO), ("tools/list", {})]
    lines = [{"jsonrpc": "2.0", "id": m, "method": m, "params": params} for m, params in requests]
    return subprocess.run(
        [command()],
        input="".join(f"{json.dumps(line)}\n" for line in lines),
        env=os.environ | environment(MCP_TOOLS=None, FAST_PATHS=None, PYTHONPROFILEIMPORTTIME=1),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )


def test_the_default_tool_list_is_under_7000_characters(started):
    tools = json.loads(started.stdout.splitlines()[1])["result"]["tools"]
    assert tools
    assert len(json.dumps(tools)) < 7000


def test_the_start_imports_no_heavy_module(started):
    lines = [line for line in started.stderr.splitlines() if line.startswith("import time:")]
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "searchwell" in imported
    assert not imported & HEAVY
