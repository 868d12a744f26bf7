from tests.support.http import TOKEN, eventually, token_of, tokens_for

ADA = token_of("ada")


def test_a_session_answers_only_its_owner_until_it_is_deleted(serve):
    server = serve(MCP_AUTH_TOKENS=tokens_for("ada"))
    session = server.session()
    header = {"Mcp-Session-Id": session}
    assert server.rpc("ping", ADA, session).status_code == 404
    assert server.request("DELETE", "/mcp", ADA, header).status_code == 404
    assert server.rpc("ping", session="made-up").status_code == 404
    assert server.rpc("ping").status_code == 400
    assert server.request("GET", "/mcp", TOKEN, header).status_code == 405
    assert server.rpc("ping", session=session).status_code == 200
    assert server.metrics()["mcp_active_sessions"] == 1

    assert server.request("DELETE", "/mcp", TOKEN, header).status_code == 200
    assert server.rpc("ping", session=session).status_code == 404
    assert server.metrics()["mcp_active_sessions"] == 0


async def test_one_identity_can_fill_the_cap_but_not_lock_others_out(serve):
    server = serve(MCP_MAX_SESSIONS=4, MCP_AUTH_TOKENS=tokens_for("ada"))
    sessions = [server.session() for _ in range(4)]
    refused = server.hello()
    assert (refused.status_code, refused.text) == (503, "too many active sessions\n")
    async with server.agent() as stateless:
        await stateless.call("search", query="gears")

    server.rpc("ping", session=sessions[0])
    assert [server.hello(ADA).status_code for _ in range(3)] == [200, 200, 503]
    kept = [server.rpc("ping", session=session).status_code for session in sessions]
    assert kept == [200, 404, 404, 200]
    assert server.metrics()["mcp_active_sessions"] == 4


def test_the_janitor_frees_old_sessions_however_busy_they_are(serve):
    server = serve(MCP_SESSION_MAX_AGE="1s", MCP_SESSION_JANITOR_INTERVAL="100ms")
    tasks = server.metrics()["mcp_tasks"]
    session, *_ = [server.session() for _ in range(10)]
    eventually(lambda: server.rpc("ping", session=session).status_code == 404)
    eventually(lambda: server.metrics()["mcp_active_sessions"] == 0)
    eventually(lambda: server.metrics()["mcp_tasks"] < tasks + 5)


def test_with_no_sessions_the_id_is_logged_as_sent(serve):
    server = serve(MCP_STATELESS="yes")
    server.rpc("tools/call", session="chat 7", name="search", arguments={"query": "gears"})
    [line] = server.logged("search completed")
    assert (line["identity"], line["session_id"]) == ("default", "chat 7")
