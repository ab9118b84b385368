"""The five tools that answer questions."""

import fnmatch
import json
import random

import pytest

from artifacts.samples import ids, manifest, metadata, node, result, run_results

ORDERS, STAGED, RAW = "model.shop.orders", "model.shop.stg_orders", "source.shop.raw.orders"
TEST, SEED = "test.shop.not_null_orders_id", "seed.shop.rates"
CONFIG = {"materialized": "incremental", "unique_key": ["id", "day"], "full_refresh": False}
SHOP = manifest(
    node(RAW, source_name="raw"),
    node(SEED, tags=["Orders"]),
    node(STAGED, RAW, path="staging/stg_orders.sql", config={"materialized": "ephemeral"}),
    node(ORDERS, STAGED, SEED, "model.shop.gone", tags=["Daily"], config=CONFIG, raw_code="x"),
    node(TEST, ORDERS, attached_node=ORDERS, column_name="id"),
    node("model.other.customer_revenue", path="orders/revenue.sql", config={"materialized": "odd"}),
    disabled={"model.shop.gone": [node("model.shop.gone")]},
    adapter="BigQuery",
)
OTHER = "model.other.customer_revenue"


def search(client, query=None, **arguments):
    return ids(client.call("dbt_tools_search_resources", query=query, **arguments)["results"])


def resource(client, key, **arguments):
    return client.call("dbt_tools_get_resource", uniqueId=key, **arguments)["resource"]


def test_search_scores_and_filters(serve):
    client = serve(SHOP)
    assert search(client, "ORDERS") == [ORDERS, RAW, STAGED, TEST, SEED, OTHER]
    assert search(client, "orders owner:stg") == [STAGED]
    assert search(client, "type:test type:Seed,SOURCE") == [SEED, RAW]
    assert search(client, "type:test", type="seed") == [SEED]
    assert search(client, "tag:daily,weekly") == [ORDERS] and not search(client, tag="dai")
    assert search(client, package="other") == [OTHER] and not search(client, package="Other")
    assert search(client, "path:staging/") == [STAGED]
    assert search(client, "orders", limit=2, offset=1) == [RAW, STAGED]
    assert "Invalid tool input: " in client.error("dbt_tools_search_resources", limit=201)


def test_search_mends_a_misspelt_name_only_when_nothing_matches(serve):
    client = serve(SHOP)
    for typed in ["custmer_revenue", "revneue", "cusotmer reveue", "Customer_Revenu_e"]:
        answer = client.call("dbt_tools_search_resources", query=typed)
        assert ids(answer["results"]) == [OTHER] and "as it was typed" in answer["notes"][0]
    assert search(client, "stg_ordres") == [STAGED]
    assert search(client, "stg_ord ordres") == [STAGED]
    assert "notes" not in client.call("dbt_tools_search_resources", query="revenu")
    assert not search(client, "zebra") and not search(client, "revneue", type="seed")


def test_an_unknown_id_is_an_empty_answer_with_near_ids(serve):
    client = serve(SHOP)
    reply = client.reply("dbt_tools_get_resource", uniqueId="model.shop.ordres")
    assert (reply.text, reply.structured) == ("null", {"resource": None})
    assert ORDERS in reply.texts[1]
    answer = client.call("dbt_tools_query_dependencies", uniqueId="orders")
    assert answer["count"] == 0 and ORDERS in answer["notes"][0]
    assert "disabled" in client.reply("dbt_tools_get_resource", uniqueId="model.shop.gone").texts[1]


def test_a_resource_in_full(serve):
    response = {"bytes_processed": "1234567", "job_id": "j", "stats": {"rows": -1234.5}, "ok": True}
    stats = {
        "num_rows": {"value": 12.0},
        "num_bytes": {"value": "99"},
        "has_stats": {"value": True},
    }
    table = {"metadata": {"type": "table"}, "columns": {"id": {}}, "stats": stats}
    ran = result(ORDERS, message=" OK\n", compiled_code="select 1", adapter_response=response)
    client = serve(
        SHOP,
        run_results=run_results(ran),
        catalog={"metadata": metadata("catalog/v1"), "nodes": {ORDERS: table}},
    )
    reply = client.reply("dbt_tools_get_resource", uniqueId=ORDERS, includeCode="true")
    found = reply.structured["resource"]
    assert json.loads(reply.text) == found and "rawCode" not in resource(client, ORDERS)
    assert (found["compiledCode"], found["runResultMessage"]) == ("select 1", "OK")
    assert found["semantics"] == {
        "resourceType": "model",
        "materialization": "incremental",
        "persisted": True,
        "createsRelation": True,
        "compiledIntoParent": False,
        "adapterType": "BigQuery",
        "uniqueKey": ["id", "day"],
        "fullRefreshCapable": False,
        "materializationSource": "manifest",
    }
    metrics = {"bytesProcessed": 1234567, "queryId": "j", "rawKeys": list(response)}
    assert found["adapterMetrics"] == metrics
    fields = found["adapterResponseFields"]
    assert [(f["key"], f["kind"], f["displayValue"], f["sortValue"]) for f in fields] == [
        ("bytes_processed", "string", "1234567", "1234567"),
        ("job_id", "string", "j", "j"),
        ("ok", "boolean", "true", 1),
        ("stats.rows", "number", "-1,234.5", -1234.5),
    ]
    expected = {"columnCount": 1, "tableType": "table", "bytes": 99, "rowCount": 12}
    assert found["catalogStats"] == expected
    assert resource(client, TEST)["testAttachedTarget"] == "orders.id"
    assert resource(client, TEST)["status"] is None
    assert resource(client, STAGED)["semantics"]["compiledIntoParent"]
    assert resource(client, OTHER)["semantics"]["rawMaterialization"] == "odd"


def test_long_sql_is_cut_between_characters_and_says_so(serve):
    client = serve(manifest(node(ORDERS, raw_code="x" + "é" * 140_000)))
    notice = "\n-- dbt-tools: SQL truncated after 262144 bytes\n"
    assert resource(client, ORDERS, includeCode=True)["rawCode"] == "x" + "é" * 131_071 + notice


def test_freshness_ignores_case_and_says_what_was_not_measured(serve):
    keys = [f"source.shop.raw.t{number}" for number in range(4)]
    criteria = {"warn_after": {"count": 12, "period": "hour"}, "error_after": {"count": None}}
    measured = {"max_loaded_at": "2026-01-01T00:00:00Z", "max_loaded_at_time_ago_in_s": 5.5}
    results = [
        {"unique_id": keys[0], "status": "Error"} | measured,
        {"unique_id": keys[1], "status": "Warn", "criteria": criteria} | measured,
        {"unique_id": keys[2], "status": "runtime error", "error": 404},
    ]
    sources = {"metadata": metadata("sources/v3"), "results": results}
    client = serve(manifest(*map(node, keys)), sources=sources)
    late, warned, broken, absent = (resource(client, key).get("sourceFreshness") for key in keys)
    assert (late["statusTone"], warned["statusTone"], late["ageSeconds"]) == (
        "danger",
        "warning",
        5.5,
    )
    assert warned["criteria"] == {"warnAfter": "12 hour", "errorAfter": None, "filter": None}
    assert (broken["status"], broken["ageSeconds"], broken["error"]) == (
        "Runtime Error",
        None,
        "404",
    )
    assert "not measured" in broken["caveat"] and absent is None


def test_each_status_keeps_its_name_and_none_becomes_success(serve):
    statuses = ["reused", "no-op", "no-op", "half_baked", "partial success", None]
    results = run_results(*(result(f"model.shop.m{n}", s) for n, s in enumerate(statuses)))
    results["metadata"]["invented"] = [1]
    client = serve(SHOP, run_results=results)
    breakdown = client.call("dbt_tools_get_run_summary")["statusBreakdown"]
    assert [(item["status"], item["count"], item["tone"]) for item in breakdown] == [
        ("No Op", 2, "skipped"),
        ("Reused", 1, "neutral"),
        ("Half Baked", 1, "neutral"),
        ("Partial Success", 1, "neutral"),
        ("Unknown", 1, "neutral"),
    ]
    assert client.call("dbt_tools_query_executions", status="NO_OP, reused")["total_matched"] == 3
    assert client.call("dbt_tools_query_executions", status="success")["total_matched"] == 0


def test_the_critical_path_passes_through_what_did_not_run(serve):
    a, b, c, d = (f"model.shop.{name}" for name in "abcd")
    client = serve(
        manifest(node(a), node(b, a), node(c, b), node(d)),
        run_results=run_results(
            result(a, seconds=2, adapter_response='{"rows_affected": 3}'),
            result(c, seconds=2, adapter_response={"rows_affected": 4}),
            result(d, seconds=3, adapter_response={"other": 1}),
        ),
    )
    answer = client.call("dbt_tools_get_run_summary")
    assert answer["summary"]["critical_path"] == {"path": [a, c], "total_time": 4}
    assert answer["adapterTotals"] == {"nodesWithAdapterData": 2, "totalRowsAffected": 7}
    assert answer["bottlenecks"]["nodes"][0]["pct_of_total"] == 42.9


def test_a_failure_of_a_type_outside_the_default_is_pointed_to(serve):
    failed = result(SEED, "error", message="é" * 500)
    client = serve(SHOP, run_results=run_results(failed, result(ORDERS, "skipped")))
    answer = client.call("dbt_tools_query_executions", status=["error"])
    assert not answer["rows"] and "resourceTypes" in answer["notes"][0]
    (row,) = client.call("dbt_tools_query_executions", resourceTypes=["SEED"])["rows"]
    assert row["message"] == "é" * 200 + "…"


def test_a_warehouse_block_must_be_the_runs(serve):
    client = serve(SHOP, run_results=run_results(result(ORDERS)))
    body = json.loads(client.error("dbt_tools_query_executions", snowflake={"minRowsInserted": 1}))
    assert "bigquery" in body["hint"] and "slot_ms_desc" in body["allowed_sorts"]
    for wrong in [{"bigquery": {}, "spark": {}}, {"bigquery": {"minRowsInserted": 1}}]:
        assert "Invalid tool input: " in client.error("dbt_tools_query_executions", **wrong)
    answer = client.call("dbt_tools_query_executions", snowflake={})
    assert (answer["warehouse"], answer["warehouse_criteria"]) == ("bigquery", None)


@pytest.mark.parametrize("seed", [1, 2])
def test_executions_equal_a_plain_filter_and_sort(serve, seed):
    rng = random.Random(seed)
    results = [
        result(
            f"{rng.choice(['model', 'test', 'seed'])}.{''.join(rng.choices('ab', k=5))}.{number}",
            rng.choice(["success", "error"]),
            rng.randrange(6),
            adapter_response=rng.choice([{}, {"slot_ms": rng.randrange(5)}]),
        )
        for number in range(300)
    ]
    client = serve(SHOP, run_results=run_results(*results))
    orders = {
        "execution_time_desc": lambda r: 0,
        "execution_time_asc": lambda r: r["execution_time"],
        "unique_id": lambda r: r["unique_id"],
        "slot_ms_desc": lambda r: -r["adapter_response"].get("slot_ms", 0),
    }
    for _ in range(60):
        sort, pattern = rng.choice(list(orders)), "*" + "".join(rng.choices("ab**.1", k=3)) + "*"
        pattern = pattern[: rng.choice([4, 5])]
        least, slots, offset = rng.randrange(3), rng.randrange(2), rng.choice([0, 3, 40])
        block = {"minSlotMs": slots} | ({"sort": sort} if sort == "slot_ms_desc" else {})
        expected = [
            r
            for r in sorted(results, key=lambda r: (orders[sort](r), -r["execution_time"]))
            if fnmatch.fnmatchcase(r["unique_id"], pattern)
            and not r["unique_id"].startswith("seed")
            and least <= r["execution_time"] <= 4
            and r["adapter_response"].get("slot_ms", 0) >= slots
        ]
        answer = client.call(
            "dbt_tools_query_executions",
            uniqueIdPattern=pattern,
            minExecutionTime=least,
            maxExecutionTime=4,
            sort=None if "sort" in block else sort,
            bigquery=block,
            offset=offset,
        )
        assert (answer["total_matched"], answer["sort"]) == (len(expected), sort)
        assert ids(answer["rows"]) == ids(expected[offset : offset + 10])
        assert answer["has_more"] == (len(expected) > offset + 10)


def test_results_older_than_the_manifest_are_said_to_be_so(serve):
    parsed, results = manifest(node(ORDERS)), run_results(result(ORDERS))
    results["metadata"] |= {"invocation_id": "first", "generated_at": "2026-01-01T10:00:00Z"}
    for invocation, later in [("first", False), ("second", True)]:
        parsed["metadata"] |= {"invocation_id": invocation, "generated_at": "2026-01-01T11:00:00"}
        client = serve(parsed, run_results=results)
        caveats = [
            client.call("dbt_tools_get_run_summary")["summary"].get("caveat", ""),
            client.call("dbt_tools_query_executions").get("notes", [""])[0],
            resource(client, ORDERS).get("statusCaveat", ""),
        ]
        assert ["not those of the latest" in caveat for caveat in caveats] == [later] * 3


@pytest.mark.parametrize(
    ("args", "warned"),
    [({"empty": True}, True), ({"sample": {"start": "x"}}, True), ({"empty": False}, False)],
)
def test_tests_that_passed_on_no_rows_are_said_to_have(serve, args, warned):
    results = run_results(result(ORDERS))
    results["args"] |= args
    summary = serve(SHOP, run_results=results).call("dbt_tools_get_run_summary")["summary"]
    assert ("without their real rows" in summary.get("caveat", "")) == warned


def test_a_misspelt_filter_does_not_read_as_no_failures(serve):
    client = serve(SHOP, run_results=run_results(result(ORDERS, "error")))

    def notes(tool="query_executions", **filters):
        return " ".join(client.call(f"dbt_tools_{tool}", **filters).get("notes", []))

    assert "no status failed. This run has: error (1)" in notes(status="failed")
    assert "no status failed" in notes(status="error,failed")
    assert "Did you mean model?" in notes(resourceTypes=["models"])
    assert "Did you mean model?" in notes("search_resources", type="Models")
    assert "*orders*" in notes(uniqueIdPattern="orders")
    assert notes(status="FAIL, no_op", resourceTypes=["Seed"]) == ""
