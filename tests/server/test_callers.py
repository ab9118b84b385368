"""What one caller of a shared server can read, change and hear."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from artifacts.samples import models, write_root

STATUS = "dbt-tools://status"


@pytest.fixture
def server(key, serve, tmp_path):
    for name in ("first", "open/night", "opener", "closed"):
        write_root(tmp_path / name, models(name.replace("/", "_")))
    (tmp_path / "open/link").symlink_to("../closed")
    return serve(tmp_path, "--dbt-target", "first", "--allow-root", "open/, ")


def test_only_allowed_roots_can_be_read(server, key, tmp_path):
    for operation in ("dbt_tools_set_target", "dbt_tools_search_resources"):
        for root in ("first", "./open/night", str(tmp_path / "open/night")):
            server.call(operation, key, target=root)
        for root in (".", "closed", "opener", "open/link", "open/link/absent", "open/../closed"):
            assert server.post(operation, key, target=root).status_code == 403, root


def test_each_caller_has_a_root_of_their_own(server, key, new_key):
    other = new_key("viewer")
    server.call("dbt_tools_set_target", key, target="open/night")
    for token, name in ((key, "open_night"), (other, "first")):
        assert server.call("dbt_tools_search_resources", token)["results"][0]["name"] == name
    assert "cachedTargets" not in server.call("dbt_tools_status", other)


def test_a_change_of_root_is_told_only_to_its_caller(server, key, new_key, mcp_at):
    viewer = new_key("viewer")
    mcp = mcp_at(server, viewer)
    session = mcp.session()
    mcp.legacy("resources/subscribe", {"uri": STATUS}, session)
    wanted = {"notifications": {"resourceSubscriptions": [STATUS, "dbt-tools://nope"]}}
    with (
        server.http.stream("GET", "/mcp", headers=mcp.headers({"Mcp-Session-Id": session})) as old,
        server.http.stream(
            "POST", "/mcp", **mcp.modern_request("subscriptions/listen", wanted)
        ) as new,
    ):
        streams = mcp.events(old), mcp.events(new)
        assert next(streams[1])["params"]["notifications"] == {"resourceSubscriptions": [STATUS]}
        for token in (key, viewer, key):
            server.call("dbt_tools_set_target", token, target="open/night")
        server.process.terminate()
        assert [sum("method" in event for event in stream) for stream in streams] == [1, 1]


def test_a_key_that_may_not_read_learns_no_names(key, new_key, serve, mcp_at, built_shop):
    server = serve(built_shop)
    template = {"type": "ref/resource", "uri": "dbt-tools://resources/{uniqueId}"}
    prompt = {"type": "ref/prompt", "name": "find_wrong_number"}
    for token, reads in ((key, True), (new_key("member", "--scopes", "dbt"), False)):
        mcp = mcp_at(server, token)
        assert ("stg_orders" in mcp.legacy("resources/list").text) == reads
        for ref, name in ((template, "uniqueId"), (prompt, "model")):
            asked = {"ref": ref, "argument": {"name": name, "value": ""}}
            assert ("stg_orders" in mcp.legacy("completion/complete", asked).text) == reads
        subscribed = mcp.legacy("resources/subscribe", {"uri": STATUS}, mcp.session())
        assert ("result" in subscribed.json()) == reads


def test_streams_sessions_and_roots_change_all_at_once(server, key, new_key, mcp_at):
    clients = [mcp_at(server, token) for token in (key, new_key("viewer"))]
    sessions = [mcp.session() for mcp in clients]
    listen = {"notifications": {"resourceSubscriptions": [STATUS]}}

    def act(seed):
        chance = random.Random(seed)
        who, step = chance.randrange(2), chance.randrange(8)
        mcp, session = clients[who], sessions[who]
        own = mcp.headers({"Mcp-Session-Id": session})
        if step < 2:
            modern = mcp.modern_request("subscriptions/listen", listen)
            opening = {"method": "POST"} | modern if step else {"method": "GET", "headers": own}
            with server.http.stream(url="/mcp", **opening) as stream:
                assert stream.status_code in (200, 404)
        elif step == 2:
            mcp.legacy("resources/subscribe", {"uri": STATUS}, session)
        elif step == 3 and chance.random() < 0.2:
            sessions[who] = mcp.session()
            server.http.delete("/mcp", headers=own)
        elif step == 3:
            server.call("dbt_tools_clear_cached_targets", mcp.key)
        elif step < 6:
            root = {"target": chance.choice(["first", "open/night"])}
            call = {
                "name": "dbt_tools_set_target",
                "arguments": root,
                "_meta": {"progressToken": 1},
            }
            mcp.legacy("tools/call", call, session, seed)
        else:
            found = server.call(
                "dbt_tools_search_resources", mcp.key, target="first", query="frist"
            )
            assert found["results"][0]["name"] == "first"

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(act, range(600)))
    assert server.close() == 0
