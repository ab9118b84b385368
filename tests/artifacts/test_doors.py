"""Resources, prompts, completion and the command line."""

import json
from urllib.parse import quote

import pytest

from artifacts.samples import manifest, node, result, run_results, write_root
from harness import RpcError

A, B, C, MACRO = "model.shop.a", "model.shop.b", "model.shop.c", "macro.shop.cents"
ODD = 'source.shop.raw.a/b "c"]<i>\\'
GRAPH = manifest(
    node(ODD, source_name="raw"),
    node(MACRO),
    node(A, ODD, MACRO, raw_code="select 1", version=1, latest_version=1),
    node(B, A, compiled_code="select 2"),
    node(C, B, A),
)


@pytest.fixture
def root(tmp_path):
    return str(write_root(tmp_path / "root", GRAPH, run_results=run_results(result(A))))


def test_each_resource_carries_what_its_tool_answers(connect, tmp_path, root):
    client = connect(tmp_path, "--dbt-target", root)
    lineage = client.call("dbt_tools_query_dependencies", uniqueId=ODD, direction="downstream")
    status, odd = client.call("dbt_tools_status"), quote(ODD, safe="")
    state = {key: status[key] for key in ("versionToken", "loadedAtMs", "target", "stale")}
    for path, payload in {
        "status": {"status": status},
        "runs/current/summary": {"summary": client.call("dbt_tools_get_run_summary")},
        f"resources/{odd}": client.call("dbt_tools_get_resource", uniqueId=ODD),
        f"resources/{odd}/dependencies/downstream": {"dependencies": lineage},
    }.items():
        assert json.loads(client.read(f"dbt-tools://{path}")) == state | payload
    assert client.read(f"dbt-tools://resources/{A}/sql/raw") == "select 1"
    assert client.read(f"dbt-tools://resources/{B}/sql/compiled") == "select 2"


def test_a_resource_that_cannot_be_read_is_invalid_parameters(wire, tmp_path, root):
    client = wire(tmp_path, "--dbt-target", root)

    def code(path):
        with pytest.raises(RpcError) as caught:
            client.request("resources/read", {"uri": f"dbt-tools://{path}"})
        return caught.value.code

    for path in [
        *("nope", "status?x=1", "resources/%zz", "resources/nope"),
        *(f"resources/{A}/sql/compiled", f"resources/{A}/dependencies/sideways"),
        "resources/nope/dependencies/upstream",
    ]:
        assert code(path) == -32602
    client.call("dbt_tools_unset_target")
    assert code("runs/current/summary") == -32602
    assert client.request("resources/read", {"uri": "dbt-tools://status"})["contents"]


def test_prompts_fill_their_arguments_and_name_real_tools(connect, tmp_path):
    client = connect(tmp_path)
    texts = [
        client.prompt("triage_dbt_run", limit="7"),
        client.prompt("analyze_model_blast_radius", uniqueId=A, depth="2"),
        client.prompt("inspect_dbt_resource", uniqueId=A),
        client.prompt("optimize_dbt_run", focus="cost"),
        client.prompt("review_artifact_snapshot"),
    ]
    assert "Focus: all. Rank at most 7" in texts[0] and "Focus: cost" in texts[3]
    assert "direction downstream" in texts[1] and "depth 2" in texts[1]
    assert "includeCode" not in texts[2]
    assert "includeCode" in client.prompt("inspect_dbt_resource", uniqueId=A, includeSql="true")
    tools = client.tools()
    for text in texts:
        assert text.endswith("do not run any dbt command.") and "{" not in text
        assert {w.strip(".,;") for w in text.split() if w.startswith("dbt_tools_")} <= set(tools)
    with pytest.raises(RpcError):
        client.prompt("triage_dbt_run", limit="101")


def test_ids_complete_with_macros_last(wire, tmp_path, root):
    client = wire(tmp_path, "--dbt-target", root)

    def complete(reference, name, value):
        request = {"ref": reference, "argument": {"name": name, "value": value}}
        return client.request("completion/complete", request)["completion"]["values"]

    prompt = {"type": "ref/prompt", "name": "inspect_dbt_resource"}
    uri = "dbt-tools://resources/{uniqueId}/dependencies/{direction}"
    assert complete(prompt, "uniqueId", "shop.c") == [C, MACRO]
    assert complete({"type": "ref/resource", "uri": uri}, "direction", "d") == ["downstream"]
    client.call("dbt_tools_unset_target")
    assert complete(prompt, "uniqueId", "") == []


def test_lineage_is_drawn_on_the_command_line(cli, root):
    def drawn(*words):
        return cli("dbt_tools_query_dependencies", "c", "--target", root, *words).stdout

    assert drawn("--format", "tree").splitlines() == [
        C,
        f"├─ {B}",
        f"│  └─ {A} (repeated)",
        f"└─ {A}",
        f"   ├─ {ODD}",
        f"   └─ {MACRO}",
    ]
    mermaid = drawn("--format", "mermaid", "--hide", "macro")
    assert mermaid.startswith("flowchart LR\n") and mermaid.count(" --> ") == 4
    assert '["source.shop.raw.a#47;b #34;c#34;#93;#60;i#62;#92;"]' in mermaid
    dot = drawn("--format", "dot")
    assert dot.count(" -> ") == 5 and f"[label={json.dumps(ODD)}]" in dot
    assert MACRO in drawn() and MACRO not in drawn("--depth", "1", "--format", "tree")


def test_the_command_line_takes_names_for_ids(cli, root):
    for name, key in [("a", A), ("shop.b", B), ("a.v1", A), (ODD.split(".", 2)[2], ODD)]:
        found = cli("dbt_tools_get_resource", name, "--target", root, "--json").json()
        assert found["resource"]["uniqueId"] == key
