"""JSON-RPC and the two eras, on stdio."""

import fcntl
import json
import os
import random
import subprocess

import pytest

from harness import PLUMBLINE, RpcError, wait_for
from harness.wire import MODERN, MODERN_META, REVISIONS, VERSION_KEY


def code_of(server, method, params=None):
    with pytest.raises(RpcError) as raised:
        server.request(method, params)
    return raised.value.code


def answer_to(server, line):
    before = len(server.messages)
    server.write(line)
    return wait_for(lambda: server.messages[before:])[0]


@pytest.mark.parametrize("revision", REVISIONS)
def test_each_revision_gets_only_its_own_features(wire, shop, revision):
    server = wire(shop, revision=revision)
    assert server.revision == revision
    assert ("completions" in server.greeting["capabilities"]) == (revision >= "2025-03-26")
    listing = server.request("tools/list")
    assert ("ttlMs" in listing) == ("resultType" in listing) == (revision == MODERN)
    for tool in listing["tools"]:
        assert ("annotations" in tool) == (revision >= "2025-03-26")
        assert ("outputSchema" in tool) == (revision >= "2025-06-18")
    assert len(json.loads(server.reply("discovery_list_models").text)) == 6
    for method in ("resources/list", "resources/templates/list", "prompts/list"):
        server.request(method)
    assert (
        "select"
        in server.request("resources/read", {"uri": "dbt://model/orders"})["contents"][0]["text"]
    )
    missing = code_of(server, "resources/read", {"uri": "dbt://model/nope"})
    assert missing == (-32602 if revision == MODERN else -32002)


@pytest.mark.parametrize("asked", ["2026-07-28", "1.0"])
def test_an_unknown_legacy_version_gets_the_newest(wire, tmp_path, asked):
    server = wire(tmp_path, revision=None)
    assert (
        server.request("initialize", {"protocolVersion": asked})["protocolVersion"] == "2025-11-25"
    )


def test_one_process_serves_both_eras(wire, tmp_path):
    server = wire(tmp_path)
    modern = {"_meta": MODERN_META}
    assert server.request("server/discover", modern)["supportedVersions"] == [MODERN]
    assert server.request("ping") == {}
    assert code_of(server, "ping", modern) == code_of(server, "initialize", modern) == -32601
    assert code_of(server, "server/discover") == -32602
    assert code_of(server, "tools/list", {"_meta": {VERSION_KEY: MODERN}}) == -32602
    assert code_of(server, "tools/list", {"_meta": MODERN_META | {VERSION_KEY: "2099"}}) == -32022
    assert "resultType" not in server.request("tools/list", {"_meta": {"progressToken": 1}})


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{broken", -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"\xff"}', -32700),
        (b"[" * 100_000, -32700),
        (b"7", -32600),
        (b"[]", -32600),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":1.5,"method":"ping"}', -32600),
        (b'{"id":"x","method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":"x","method":"ping","params":[]}', -32600),
        (b'{"jsonrpc":"2.0","id":"x","method":"nope"}', -32601),
        (b'{"jsonrpc":"2.0","id":"x","method":"tools/call"}', -32602),
        (b'"' + b"a" * (4 << 20) + b'"', -32600),
    ],
    ids=lambda value: str(value)[:50],
)
def test_bad_input_is_answered_and_the_server_goes_on(wire, tmp_path, line, code):
    server = wire(tmp_path)
    assert answer_to(server, line)["error"]["code"] == code
    assert server.request("ping") == {}


@pytest.mark.parametrize(("revision", "has_id"), [("2025-06-18", True), ("2025-11-25", False)])
def test_an_unreadable_id_is_null_or_absent_by_revision(wire, tmp_path, revision, has_id):
    assert ("id" in answer_to(wire(tmp_path, revision=revision), b"{")) == has_id


def test_ids_keep_their_type_and_notifications_get_no_answer(wire, tmp_path):
    server = wire(tmp_path, revision=None)
    server.notify("notifications/unknown")
    server.notify("notifications/cancelled", {"requestId": 99})
    server.write(b"\r")
    for request_id in (0, "0", 2**63 - 1, -1):
        assert (
            answer_to(server, {"jsonrpc": "2.0", "id": request_id, "method": "ping"})["id"]
            == request_id
        )
    assert len(server.messages) == 4


def test_batches_belong_to_one_revision(wire, shop):
    batch = [
        {
            "jsonrpc": "2.0",
            "id": "a",
            "method": "tools/call",
            "params": {"name": "discovery_list_models"},
        },
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": "b", "method": "initialize", "params": {}},
    ]
    replies = {reply["id"]: reply for reply in answer_to(wire(shop, revision="2025-03-26"), batch)}
    assert not replies["a"]["result"]["isError"]
    assert replies["b"]["error"]["code"] == -32600
    assert answer_to(wire(shop, revision="2025-06-18"), batch)["error"]["code"] == -32600


def test_one_message_cannot_ask_for_unbounded_work(wire, tmp_path):
    batch = [{"jsonrpc": "2.0", "id": number, "method": "ping"} for number in range(101)]
    server = wire(tmp_path, revision="2025-03-26")
    assert len(answer_to(server, batch[:100])) == 100
    assert "at most 100" in answer_to(server, batch)["error"]["message"]
    modern, many = wire(tmp_path, revision=MODERN), [str(number) for number in range(1001)]
    call = {"name": "dbt_tools_status", "inputResponses": dict.fromkeys(many, 1)}
    assert code_of(modern, "tools/call", call) == -32602
    listen = {"notifications": {"resourceSubscriptions": many}}
    assert code_of(modern, "subscriptions/listen", listen) == -32602


def test_a_long_reply_survives_a_full_non_blocking_pipe(environment, tmp_path):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    streams = {"stdin": subprocess.PIPE, "stdout": writing}
    with (
        subprocess.Popen([PLUMBLINE, "mcp"], cwd=tmp_path, env=environment, **streams) as server,
        open(reading, "rb") as replies,
    ):
        os.close(writing)
        server.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n')
        server.stdin.flush()
        replies.peek(1)
        server.stdin.close()
        assert json.loads(replies.read())["result"]["tools"]


def test_a_request_piped_in_is_answered_before_the_exit(environment, shop):
    request = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    done = subprocess.run(
        [PLUMBLINE, "mcp"],
        cwd=shop,
        env=environment,
        input=json.dumps(request).encode(),
        capture_output=True,
    )
    assert (done.returncode, json.loads(done.stdout)["result"]) == (0, {})


def test_random_parameters_always_get_a_valid_reply(wire, shop):
    server, chance = wire(shop, "--read-only"), random.Random(3)
    leaves = [None, True, -1, 2**70, 1.5, "", "\0", "dbt://model/%", "orders", "ref/prompt", "info"]
    keys = [
        "name",
        "uri",
        "cursor",
        "arguments",
        "ref",
        "type",
        "argument",
        "value",
        "level",
        "_meta",
    ]

    def value(depth):
        if depth and chance.random() < 0.6:
            return {chance.choice(keys): value(depth - 1) for _ in range(4)}
        return chance.choice([*leaves, leaves])

    methods = ["tools/call", "tools/list", "resources/read", "resources/subscribe", "prompts/get"]
    methods += ["completion/complete", "logging/setLevel", "resources/unsubscribe"]
    for _ in range(400):
        try:
            server.request(
                chance.choice(methods), {key: value(2) for key in chance.sample(keys, 6)}
            )
        except RpcError as error:
            assert error.code in (-32602, -32002)
