import json
import socket
import sys
from contextlib import ExitStack

import pytest

from tests.support.http import TOKEN, eventually, patched, token_of, tokens_for
from tests.support.web import Response

FEW_FILES = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"
ULIMIT = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no ulimit")


@pytest.fixture
def ask():
    """Sends a request on a connection of its own, and reads none of the reply."""
    with ExitStack() as stack:

        def send(server, line=None, body=""):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.settimeout(60)
            head = f"Authorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
            if line:
                request = f"{line} HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\n\r\n{body}"
                connection.sendall(request.encode())
            return connection

        yield send


@pytest.fixture
def large(site):
    """A body for /openwebui/load whose reply, of 10 MB, is more than a socket holds."""
    site["/"] = Response("Gears turn.\n" * 83_000, type="text/plain")
    return {"urls": [site.url] * 10}


@ULIMIT
def test_strangers_are_shed_and_valid_callers_are_served(serve, ask):
    server = serve(arguments=patched(FEW_FILES))
    session = server.session()
    for _ in range(300):
        ask(server)
    assert ask(server, "GET /metrics").recv(12) == b"HTTP/1.1 200"
    assert server.rpc("ping", session=session).status_code == 200
    assert server.logged("connections shed")[0]["kind"] == "no valid token"


@ULIMIT
def test_one_callers_idle_connections_leave_room_for_others(serve, ask):
    server = serve(arguments=patched(FEW_FILES))
    assert {ask(server, "GET /mcp").recv(12) for _ in range(300)} == {b"HTTP/1.1 405"}
    assert server.logged("connections shed")[0]["kind"] == "idle"


def test_a_reply_that_is_not_read_is_dropped(serve, ask, large):
    hasty = patched("from searchwell.server import connection; connection.WRITE_SECONDS = 1")
    server = serve(arguments=hasty, MEMORY_BUDGET_BYTES=70_000_000)
    ask(server, "POST /openwebui/load", json.dumps(large))
    [line] = eventually(lambda: server.logged("reply not read, and dropped"))
    assert line["identity"] == "default"
    eventually(lambda: errors(server, large) == set())


def test_unread_replies_count_against_their_caller_alone(serve, ask, large):
    server = serve(MEMORY_BUDGET_BYTES=140_000_000, MCP_AUTH_TOKENS=tokens_for("ada"))
    for _ in range(3):
        ask(server, "POST /openwebui/load", json.dumps(large)).recv(1)
    assert errors(server, large) == {"The server is busy"}
    assert errors(server, large, token_of("ada")) == set()


def errors(server, body, token=TOKEN):
    pages = server.request("POST", "/openwebui/load", token, json=body).json()
    return {
        page["metadata"]["error"].partition(":")[0] for page in pages if not page["page_content"]
    }


def test_only_a_post_may_make_the_server_hold_a_body(serve):
    server = serve()
    for method, path, token in (("GET", "/health", None), ("DELETE", "/mcp", TOKEN)):
        assert server.request(method, path, token, content=b"x" * 5000).status_code == 413
    assert server.request("GET", "/health", None, content=b"{}").status_code == 200
