"""The rules that hold for every tool."""

import json
import re

import jsonschema
import pytest

import declarations
import reference
from harness import ROOT, RpcError, write_files

PLAIN_KEYWORDS = {"type", "properties", "required", "items", "enum", "description", "default"}
PLAIN_KEYWORDS |= {"minimum", "maximum"}


def assert_plain(schema):
    assert set(schema) <= PLAIN_KEYWORDS
    assert isinstance(schema["type"], str)
    inner = [schema["items"]] if schema["type"] == "array" else []
    for part in [*inner, *schema.get("properties", {}).values()]:
        assert_plain(part)


def test_every_tool_fits_every_client(connect, shop):
    tools = connect(shop).tools()
    for name, tool in tools.items():
        assert re.fullmatch("[a-z][a-z0-9_]{0,39}", name)
        assert 0 < len(tool["description"]) <= 2048
        assert len(set(tool["annotations"]) - {"title"}) == 4
        assert_plain(tool["inputSchema"])
        jsonschema.Draft202012Validator.check_schema(tool["outputSchema"])
    seen = [[name, tool["description"], tool["inputSchema"]] for name, tool in tools.items()]
    assert len(json.dumps(seen, separators=(",", ":"))) < 60_000
    assert len(tools) == 74


def test_the_manual_is_what_the_declarations_say():
    for page, text in reference.pages().items():
        assert (ROOT / "docs" / f"{page}.md").read_text() == text, "run `make docs`"


def test_loose_spellings_are_accepted_and_null_is_absent(connect, shop):
    client = connect(shop)
    assert client.call("discovery_list_models", filter=None, unknown=None)["total"] == 6
    for two in (2, "2", 2.0):
        assert len(client.call("discovery_list_models", limit=two)["result"]) == 2


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("dbt_run", {"model": "orders"}, "Unknown argument: model.*Did you mean models"),
        ("dbt_run", {"full_refresh": "yes"}, "full_refresh must be a boolean, not a string"),
        ("dbt_run", {"models": "orders\0 x"}, "NUL"),
        ("discovery_model_details", {}, "model_name is required"),
        ("discovery_list_models", {"limit": 0}, "limit must be at least 1"),
        ("discovery_list_models", {"limit": 1.5}, "limit must be an integer"),
        ("discovery_list_models", {"offset": 2**63}, "offset is too large"),
        ("get_suite_results", {"suite_id": "1"}, "must be a UUID"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_runs(wire, shop, tool, arguments, words):
    assert re.match(f"Error: .*{words}", wire(shop).error(tool, **arguments), re.DOTALL)
    assert not (shop / "target").exists()


def test_an_unknown_tool_is_a_protocol_error(connect, shop):
    with pytest.raises(RpcError) as raised:
        connect(shop).call("dbt_runn")
    assert (raised.value.code, raised.value.message) == (-32602, "Unknown tool: dbt_runn")
    assert raised.value.data["nearest"][0] == "dbt_run"


def test_a_long_list_is_cut_and_says_how_to_go_on(connect, shop):
    write_files(shop, {f"models/many/model_{n}.sql": "select 1" for n in range(600)})
    client, names = connect(shop), []
    while (reply := client.reply("discovery_list_models", offset=len(names))).structured[
        "truncated"
    ]:
        names += [model["name"] for model in json.loads(reply.text)]
        assert len(reply.text) < 25_000
        assert f"of 606. For more, call again with offset {len(names)}." in reply.texts[1]
    names += [model["name"] for model in reply.structured["result"]]
    assert len(set(names)) == len(names) == 606


def toolsets_offered(client):
    owners = {entry.name: entry.toolset for entry in declarations.entries()}
    return {owners[name] for name in client.tools()}


def test_toolsets_follow_what_was_found_and_the_switches(connect, shop, tmp_path_factory):
    always = {"artifacts", "quality"}
    assert toolsets_offered(connect(tmp_path_factory.mktemp("empty"))) == always
    assert toolsets_offered(connect(shop, "--toolsets", "dbt,query")) == {"dbt", "query"}
    everything = always | {"dbt", "discovery", "query"}
    for switch, toolset in {"CLI": "dbt", "DISCOVERY": "discovery", "REMOTE": "query"}.items():
        client = connect(shop, env={f"DBT_MCP_ENABLE_{switch}_TOOLS": "false"})
        assert toolsets_offered(client) == everything - {toolset}


def test_read_only_offers_nothing_that_writes(connect, cli, shop):
    client = connect(shop, "--read-only")
    assert all(tool["annotations"]["readOnlyHint"] for tool in client.tools().values())
    with pytest.raises(RpcError):
        client.call("dbt_run")
    assert "--read-only" in cli("dbt_run", "--read-only", cwd=shop).stderr
