import base64
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness import wait_for, write_files

SLEEPING_DBT = "#!/bin/sh\necho $$ > started\nexec sleep 600\n"
TASKS = {
    "io.modelcontextprotocol/clientCapabilities": {
        "extensions": {"io.modelcontextprotocol/tasks": {}}
    }
}


@pytest.fixture
def mcp(mcp_at, serve):
    return mcp_at(serve())


@pytest.fixture
def stalled(mcp_at, serve, shop):
    """A server whose dbt never ends, and a function that waits for that dbt to start."""
    write_files(shop, {"slow-dbt": SLEEPING_DBT, "started": ""})

    def start(*flags):
        server = serve(shop, "--toolsets", "dbt", *flags, env={"DBT_PATH": shop / "slow-dbt"})
        return mcp_at(server), lambda: int(wait_for((shop / "started").read_text))

    return start


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_sees_no_admin_dbt_or_query_tool(mode, key, serve, connect_http, shop):
    client = connect_http(serve(shop), key, mode=mode)
    tools = client.tools()
    assert "list_suites" in tools
    assert not {"create_key", "dbt_run", "remote_query_database"} & set(tools)
    assert client.call("discovery_list_models")["total"] == 6


def test_an_admin_operation_cannot_be_called_by_name(mcp):
    reply = mcp.modern("tools/call", {"name": "create_key"}).json()
    assert reply["error"]["message"] == "Unknown tool: create_key"
    assert "create_key" not in reply["error"]["data"]["nearest"]


def test_a_session_is_its_users_alone_and_survives_a_restart(mcp, mcp_at, serve, new_key):
    session = mcp.session("2024-11-05")
    assert mcp_at(mcp.server, new_key("member")).legacy("ping", session=session).status_code == 404
    assert mcp.legacy("ping", session="3" + session[1:]).status_code == 404
    mcp.server.close()

    again = mcp_at(serve())
    tools = again.legacy("tools/list", session=session).json()["result"]["tools"]
    assert "annotations" not in tools[0]  # it still speaks the session's revision
    ending = again.server.http.delete("/mcp", headers=again.headers({"Mcp-Session-Id": session}))
    assert ending.status_code == 200
    assert again.legacy("ping", session=session).status_code == 404


def test_statuses_of_requests_that_are_not_calls(mcp):
    http, ping = mcp.server.http, {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert mcp.post({"jsonrpc": "2.0", "method": "notifications/initialized"}).status_code == 202
    assert http.get("/mcp", headers=mcp.headers()).status_code == 405
    assert http.post("/mcp", content="{}", headers=mcp.headers()).status_code == 415
    assert mcp.post(ping, {"Accept": "text/html"}).status_code == 406
    assert mcp.post(ping, {"MCP-Protocol-Version": "1999-01-01"}).status_code == 400
    assert mcp.post([ping, ping | {"id": 2}]).json()[1]["result"] == {}
    assert mcp.post([ping], {"MCP-Protocol-Version": "2025-06-18"}).status_code == 400
    assert mcp.legacy("nope").status_code == 200
    assert mcp.modern("ping").status_code == 404
    only_events = mcp.post(ping, {"Accept": "text/event-stream"})
    assert list(mcp.events(only_events)) == [{"jsonrpc": "2.0", "id": 1, "result": {}}]


def test_modern_headers_must_match_the_body(mcp):
    call = {"name": "list_suites"}
    for wrong in ({"Mcp-Method": None}, {"Mcp-Name": "other"}, {"MCP-Protocol-Version": None}):
        response = mcp.modern("tools/call", call, wrong)
        assert (response.status_code, response.json()["error"]["code"]) == (400, -32020)
    encoded = f"=?base64?{base64.b64encode(b'list_suites').decode()}?="
    assert mcp.modern("tools/call", call, {"Mcp-Name": encoded}).status_code == 200


def test_a_modern_client_cancels_by_hanging_up(stalled):
    mcp, started = stalled()
    call = {"name": "dbt_run", "_meta": {"progressToken": 1}}
    with mcp.server.http.stream("POST", "/mcp", **mcp.modern_request("tools/call", call)) as reply:
        assert reply.headers["Content-Type"] == "text/event-stream"
        dbt = started()
    wait_for(lambda: not psutil.pid_exists(dbt), 30)


def test_a_legacy_client_cancels_only_in_its_own_session(stalled):
    mcp, started = stalled()
    mine, other = mcp.session(), mcp.session()
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
    with ThreadPoolExecutor() as threads:
        running = threads.submit(mcp.legacy, "tools/call", {"name": "dbt_run"}, mine, 7)
        dbt = started()
        mcp.post(cancel, {"Mcp-Session-Id": other})
        with pytest.raises(TimeoutError):
            running.result(1)
        mcp.post(cancel, {"Mcp-Session-Id": mine})
        assert running.result().status_code == 202
    wait_for(lambda: not psutil.pid_exists(dbt), 30)


def test_a_long_command_becomes_a_task_for_a_client_that_takes_them(stalled, mcp_at, new_key):
    mcp, started = stalled("--wait", "1")
    task = mcp.modern("tools/call", {"name": "dbt_run", "_meta": TASKS}).json()["result"]
    assert (task["resultType"], task["status"]) == ("task", "working")
    dbt, ask = started(), {"taskId": task["taskId"], "_meta": TASKS}
    assert mcp.modern("tasks/get", {"taskId": task["taskId"]}).json()["error"]["code"] == -32021
    stranger = mcp_at(mcp.server, new_key("member"))
    assert stranger.modern("tasks/cancel", ask).json()["error"]["code"] == -32602

    mcp.modern("tasks/cancel", ask)
    wait_for(lambda: mcp.modern("tasks/get", ask).json()["result"]["status"] != "working")
    assert not psutil.pid_exists(dbt)


def test_a_finished_task_holds_the_tools_result(mcp_at, serve, shop):
    write_files(shop, {"late-dbt": "#!/bin/sh\nsleep 3\necho broken >&2\nexit 2\n"})
    flags = ["--toolsets", "dbt", "--wait", "1"]
    mcp = mcp_at(serve(shop, *flags, env={"DBT_PATH": shop / "late-dbt"}))
    task = mcp.modern("tools/call", {"name": "dbt_run", "_meta": TASKS}).json()["result"]
    ask = {"taskId": task["taskId"], "_meta": TASKS}
    result = wait_for(lambda: mcp.modern("tasks/get", ask).json()["result"].get("result"))
    assert result["isError"]
    assert "exit code 2" in result["content"][0]["text"]


def test_both_eras_hear_of_changes_and_a_stop_ends_their_streams(mcp_at, serve, built_shop):
    mcp = mcp_at(serve(built_shop))
    uri, http, session = "dbt-tools://status", mcp.server.http, mcp.session()
    mcp.legacy("resources/subscribe", {"uri": uri}, session)
    listen = mcp.modern_request(
        "subscriptions/listen", {"notifications": {"resourceSubscriptions": [uri]}}
    )
    with (
        http.stream("GET", "/mcp", headers=mcp.headers({"Mcp-Session-Id": session})) as legacy,
        http.stream("POST", "/mcp", **listen) as modern,
    ):
        old, new = mcp.events(legacy), mcp.events(modern)
        assert next(new)["method"] == "notifications/subscriptions/acknowledged"
        mcp.modern("tools/call", {"name": "dbt_tools_refresh"})
        assert next(old)["params"]["uri"] == next(new)["params"]["uri"] == uri
        mcp.server.process.terminate()
        assert list(new)[-1]["result"]["resultType"] == "complete"
        assert all("method" in event for event in old)
    assert mcp.server.process.wait(30) == 0
