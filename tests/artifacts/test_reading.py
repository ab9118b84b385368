"""Files as they really arrive: odd, broken, huge or holding secrets."""

import gzip
import json
import random

import pytest

from artifacts.samples import ids, manifest, metadata, models, node, result, run_results, write_root

A, B = "model.shop.a", "model.shop.b"
GOOD = json.dumps(manifest(node(A), node(B, A))).encode()


def resource(client, key, **options):
    return client.call("dbt_tools_get_resource", uniqueId=key, **options)["resource"]


def load(client, folder, content, name="manifest.json"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content)
    client.call("dbt_tools_clear_cached_targets")  # or a broken file would only be stale
    return client.reply("dbt_tools_set_target", target=str(folder))


def test_a_broken_manifest_is_refused_with_its_file_and_the_cause(wire, tmp_path):
    client = wire(tmp_path)
    shop = b'"shop"'
    deep = GOOD[:-1] + b', "docs": {"d": ' + b"[" * 600 + b"]" * 600 + b"}}"
    for content, cause in [
        (b"", "it is empty"),
        (GOOD[:150], "cut short: the JSON ends unfinished at byte 150"),
        (GOOD[:-1], "cut short"),
        (GOOD + b"{}", f"at byte {len(GOOD)}: text follows"),
        (GOOD.replace(shop, b'"sh\xffp"', 1), f"at byte {GOOD.index(shop) + 3}"),
        (GOOD[:150] + bytes(500), "invalid JSON at byte 150"),
        (b"[1, 2]", "not a dbt artifact"),
        (b'{"name": "a web page", "icons": []}', "dbt_schema_version is missing"),
        (json.dumps(run_results()).encode(), "not a dbt manifest file"),
        (json.dumps(manifest(version=6)).encode(), "v6 is too old"),
        (GOOD.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(GOOD), "gzip"),
        (deep, "nested more than 512 deep"),
    ]:
        reply = load(client, tmp_path / "root", content)
        assert reply.is_error, cause
        error = json.loads(reply.text)["error"]
        assert str(tmp_path / "root/manifest.json") in error and cause in error


def test_a_root_without_a_manifest_says_what_it_has(wire, tmp_path):
    client = wire(tmp_path)
    assert "No such file" in client.error("dbt_tools_set_target", target="nowhere")
    for number, (path, advice) in enumerate(
        [
            ("catalog.json", "dbt parse"),
            ("target/manifest.json", "There is one in"),
            ("manifest.json.gz", "Unpack"),
            ("info_schema/v1/dbt.models.parquet", "Parquet"),
        ]
    ):
        file = tmp_path / str(number) / path
        file.parent.mkdir(parents=True)
        file.touch()
        assert advice in client.error("dbt_tools_set_target", target=str(number))


def test_a_file_past_the_limit_is_refused_unread(wire, tmp_path):
    with open(tmp_path / "manifest.json", "wb") as sparse:
        sparse.truncate(3 << 30)
    assert "2 GiB" in wire(tmp_path).error("dbt_tools_set_target", target=".")


def test_layout_and_a_byte_order_mark_change_nothing(wire, tmp_path):
    client, content = wire(tmp_path), json.loads(GOOD)
    for text in [
        "\ufeff" + json.dumps(content, indent=2).replace("\n", "\r\n") + "\r\n",
        json.dumps(dict(reversed(content.items())), separators=(",", ":")),
        json.dumps(content).replace("shop.a", "shop.\\u0061"),
    ]:
        assert not load(client, tmp_path / "root", text.encode()).is_error
        assert ids(client.call("dbt_tools_query_dependencies", uniqueId=B)["dependencies"]) == [A]


def test_mutated_files_load_exactly_when_they_are_json(wire, tmp_path):
    client, rng = wire(tmp_path), random.Random(4)
    start = GOOD.index(b'"nodes"')
    for _ in range(200):
        at = rng.randrange(start, len(GOOD))
        content = GOOD[:at] + bytes(rng.sample(b'{}[]",: 1n', rng.randrange(2))) + GOOD[at + 1 :]
        try:
            valid = bool(json.loads(content))
        except ValueError:
            valid = False
        assert load(client, tmp_path / "root", content).is_error != valid, content
        if valid:
            for key in ids(client.call("dbt_tools_search_resources")["results"]):
                assert resource(client, key, includeCode=True)["uniqueId"] == key


def padded_chain(count, rng, **fields):
    """Entries of very different sizes, so that windows and stretches end at every kind of place."""
    return [
        node(
            f"model.shop.m{number}",
            *[f"model.shop.m{number - 1}"][:number],
            raw_code='é"\\' * rng.choice([1, 30, 900, 900, 40_000 if number % 40 == 0 else 0]),
            **fields,
        )
        for number in range(count)
    ]


@pytest.mark.parametrize("decoys", [0, 200])
def test_a_manifest_read_in_stretches_is_read_rightly(wire, tmp_path, decoys):
    """A decoy looks like the start of an entry, but lies inside one."""
    meta = {f"model.shop.decoy{number}": {} for number in range(decoys)}
    chain = padded_chain(700, random.Random(decoys), meta=meta)
    text = json.dumps(manifest(*chain)).encode()
    client = wire(tmp_path)
    assert len(text) > 3 << 20 and not load(client, tmp_path / "root", text).is_error
    assert client.call("dbt_tools_search_resources")["total"] == 700
    assert client.call("dbt_tools_query_dependencies", uniqueId="model.shop.m699")["count"] == 699
    for entry in chain[::20]:
        code = resource(client, entry["unique_id"], includeCode=True)["rawCode"]
        assert code == (entry["raw_code"] or None)

    at = text.index(b'"name"', len(text) * 2 // 3)
    broken = text[:at] + b"?" + text[at + 1 : -100]
    assert f"invalid JSON at byte {at}:" in load(client, tmp_path / "other", broken).text


def test_a_cut_manifest_leaves_the_last_good_snapshot_marked_stale(serve, tmp_path):
    client = serve(manifest(node(A, raw_code="select 1"), node(B, A)))
    before = client.call("dbt_tools_refresh")
    path = tmp_path / "root/manifest.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:200])

    status = client.call("dbt_tools_refresh")
    assert status["stale"] and status["versionToken"] == before["versionToken"]
    assert str(path) in status["lastRefreshError"] and "byte 200" in status["lastRefreshError"]
    reply = client.reply("dbt_tools_get_resource", uniqueId=A, includeCode=True)
    assert reply.structured["resource"]["rawCode"] == "select 1"
    assert "stale" in reply.structured["notes"][0] and "stale" in reply.texts[1]

    path.write_bytes(whole)
    assert "notes" not in client.call("dbt_tools_search_resources")
    status = client.call("dbt_tools_status")
    assert not status["stale"] and "lastRefreshError" not in status


def test_broken_results_are_an_error_but_a_broken_catalog_is_only_left_out(wire, tmp_path):
    client, root = wire(tmp_path), write_root(tmp_path / "root", models("a"))
    table = {"metadata": metadata("catalog/v1"), "nodes": {A: {"columns": {}}}, "errors": None}
    reply = load(client, root, json.dumps(table).encode()[:-3], "catalog.json")
    assert "catalog.json: it is cut short" in reply.structured["notes"][0]
    assert "catalogStats" not in resource(client, A)
    assert "run_results.json" in load(client, tmp_path / "root", b"{", "run_results.json").text


def test_odd_values_of_python_and_of_dbt_2_load(serve):
    odd = node(
        A,
        description="before\0after",
        raw_code="--placeholder--",
        config={"meta": None, "materialized": "Materialized View"},
        meta={"nan": float("nan"), "low": float("-inf"), "huge": 10**30},
        tags=None,
    )
    response = {"rows_affected": 2**63 + 1, "slot_ms": float("inf")}
    client = serve(
        manifest(odd, version=20, parent_map=None, disabled=None, invented={"x": 1}),
        run_results=run_results({"unique_id": A, "status": "fail", "adapter_response": response}),
    )
    found = resource(client, A, includeCode=True)
    assert found["description"] == "before\ufffdafter" and found["rawCode"] is None
    assert found["semantics"]["materialization"] == "materialized_view"
    assert found["adapterMetrics"] == {"rowsAffected": str(2**63 + 1), "rawKeys": list(response)}
    assert found["executionTime"] is None and "failures" not in found
    assert "failures" not in client.call("dbt_tools_query_executions")["rows"][0]


def test_nothing_of_env_or_args_is_returned(serve):
    secret = "synthetic-secret-value"
    content, results = models("a"), run_results(result(A))
    content["metadata"]["env"] = results["metadata"]["env"] = {"TOKEN": secret}
    results["args"] |= {"vars": {"password": secret}, "invocation_command": f"dbt --vars {secret}"}
    client = serve(content, run_results=results)
    for tool in ["refresh", "status", "search_resources", "query_executions", "get_run_summary"]:
        client.call(f"dbt_tools_{tool}")
    assert resource(client, A, includeCode=True)["status"] == "Success"
    client.request("resources/read", {"uri": "dbt-tools://runs/current/summary"})
    assert secret not in json.dumps(client.messages) + client.stderr


def test_a_chain_ten_thousand_deep(serve, cli, tmp_path):
    keys = [f"model.shop.m{number}" for number in range(10_000)]
    chain = [node(key, *keys[max(at - 1, 0) : at]) for at, key in enumerate(keys)]
    client = serve(manifest(*chain), run_results=run_results(*map(result, keys)))
    page = client.call("dbt_tools_query_dependencies", uniqueId=keys[-1], buildOrder=True, limit=2)
    assert (page["count"], ids(page["dependencies"])) == (9999, keys[:2])
    assert page["dependencies"][0]["depth"] == 9999
    critical = client.call("dbt_tools_get_run_summary")["summary"]["critical_path"]
    assert critical == {"path": keys, "total_time": 10_000}
    tree = cli("dbt_tools_query_dependencies", keys[-1], "--target", "root", "--format", "tree")
    assert tree.stdout.endswith(f"[9999] {keys[0]}\n") and len(tree.stdout) < 2_000_000


def test_a_cycle_is_walked_once_and_has_no_build_order(serve):
    loop = "model.shop.loop"
    client = serve(
        manifest(node(A, B), node(B, A), node(loop, loop, A)),
        run_results=run_results(result(A), result(B), result(loop)),
    )
    assert ids(client.call("dbt_tools_query_dependencies", uniqueId=A)["dependencies"]) == [B]
    ordered = client.call("dbt_tools_query_dependencies", uniqueId=loop, buildOrder=True)
    assert ordered["count"] == 2 and "cycle" in ordered["notes"][0]
    assert client.call("dbt_tools_get_run_summary")["summary"]["critical_path"]["total_time"] <= 3


def test_half_a_surrogate_pair_is_one_unknown_character(serve):
    """Python writes one for a file name or a message that is not UTF-8."""
    rng, pieces = random.Random(5), ["\ud83d", "\udc80", "\U0001f600", "\\", "ud83d", "\\u", "a"]
    texts = {f"model.shop.m{n}": "".join(rng.choices(pieces, k=6)) for n in range(60)}
    client = serve(
        manifest(*(node(key, description=text) for key, text in texts.items())),
        run_results=run_results(*(result(key, message=text) for key, text in texts.items())),
    )
    for key, text in texts.items():
        expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        found = resource(client, key)
        assert found["description"] == found["runResultMessage"] == expected
    assert client.call("dbt_tools_get_run_summary")["summary"]["total_nodes"] == len(texts)
    assert client.call("dbt_tools_search_resources", query="cut \ud83d")["query"] == "cut \ufffd"
