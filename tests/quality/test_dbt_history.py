import gzip
import json
import uuid
from datetime import datetime, timezone

import pytest

from harness import shared, write_files
from quality.workbench import await_status, not_null

pytestmark = pytest.mark.slow


def rewrite_results(shop, statuses, target=None, empty=False):
    """As if dbt had just run the tests whose ids hold those names, and no others."""
    path = shop / "target/run_results.json"
    results = json.loads(path.read_text())
    nodes = json.loads((shop / "target/manifest.json").read_text())["nodes"]
    results["results"] = [
        {"unique_id": node, "status": status, "failures": 3 * (status != "pass"), "message": "no"}
        for name, status in statuses.items()
        for node in nodes
        if f".{name}." in node
    ]
    results["args"] |= {"which": "test", "target": target, "empty": empty}
    now = datetime.now(timezone.utc).isoformat()
    results["metadata"] |= {"invocation_id": str(uuid.uuid4()), "generated_at": now}
    path.write_text(json.dumps(results))


def asset_named(client, name):
    assets = client.call("list_assets", search=name)["assets"]
    (asset,) = [a for a in assets if a["name"] == f"shop.main.{name}"]
    return asset


def test_a_built_project_has_assets_lineage_and_history_with_nothing_set_up(connect, built_shop):
    client = connect(built_shop)
    orders = client.call("get_asset", asset_id=asset_named(client, "orders")["id"])
    assert (orders["summary"]["checks_passed"], orders["summary"]["worst_severity"]) == (4, None)
    upstream = {a["name"].split(".")[-1]: a["depth"] for a in orders["lineage"]["upstream"]}
    assert upstream == {"stg_orders": 1, "stg_payments": 1, "raw_orders": 2, "raw_payments": 2}
    assert orders["lineage"]["edges_total"] == 6 and orders["lineage"]["qualified_by"] == []
    names = {a["id"]: a["name"] for a in client.call("list_assets")["assets"]}
    columns = {
        (names[edge["source"]].split(".")[-1], names[edge["target"]].split(".")[-1]): edge[
            "columns"
        ]
        for edge in orders["lineage"]["edges"]
    }
    assert ["amount", "amount"] in columns["stg_payments", "orders"]
    assert columns["raw_orders", "stg_orders"] is None
    runs = client.call("list_runs")["total"]
    (built_shop / "target/run_results.json").touch()
    assert client.call("list_runs")["total"] == runs > 0
    (local,) = client.call("list_connections")["result"]
    assert (local["type"], local["env"]) == ("duckdb", "dev")


def test_dbt_results_open_and_resolve_incidents_whoever_ran_them(connect, built_shop):
    client = connect(built_shop)
    client.call("list_suites")
    rewrite_results(
        built_shop, {"not_null_orders_amount": "fail", "unique_orders_order_id": "novel"}
    )
    (incident,) = client.call("list_incidents")["incidents"]
    evidence = client.call("get_incident", incident_id=incident["id"])["evidence"]
    assert evidence["failing_result"]["observed_value"] == {"observed_value": 3}
    downstream = [asset["name"] for asset in evidence["downstream_blast_radius"]]
    assert downstream == ["shop.main.customers", "shop.main.daily_revenue"]
    assert asset_named(client, "orders")["has_skip"]
    it = {"suite_id": incident["suite_id"], "check_id": incident["check_id"]}
    assert "dbt runs" in client.error("update_check", **it, name="b")
    assert "dbt_test" in client.error("trigger_suite_run", suite_id=incident["suite_id"])

    rewrite_results(built_shop, {"unique_orders_order_id": "pass"})
    assert asset_named(client, "orders")["worst_severity"] == "fail"
    rewrite_results(built_shop, {"not_null_orders_amount": "pass"}, target="elsewhere")
    assert client.call("list_incidents", status="open")["total"] == 1
    rewrite_results(built_shop, {"not_null_orders_amount": "pass"}, empty=True)
    assert client.call("list_incidents", status="open")["total"] == 1
    rewrite_results(built_shop, {"not_null_orders_amount": "pass"})
    assert client.call("list_incidents", status="open")["total"] == 0

    (built_shop / "target/run_results.json").write_text('{"results": [')
    assert "may be missing" in client.call("list_incidents")["notes"][0]


def test_real_dbt_tests_and_freshness_enter_the_history(connect, built_shop):
    (built_shop / "models/watch.yml").write_text(
        """
sources:
  - name: raw
    schema: main_raw
    tables:
      - name: raw_customers
        config:
          loaded_at_field: signed_up_on::timestamp
          freshness: {error_after: {count: 1, period: day}}
        columns:
          - {name: email, data_tests: [not_null]}
          - {name: id, config: {tags: [pii]}}
"""
    )
    client = connect(built_shop)
    client.error("dbt_test", models="source:raw")
    client.reply("dbt_command", command="source_freshness")
    incidents = client.call("list_incidents")["incidents"]
    names = [incident["check_name"] for incident in incidents]
    assert names == ["source freshness", "source_not_null_raw_raw_customers_email"]
    profile = client.call("profile_column", suite_id=incidents[0]["suite_id"], columns=["id"])
    assert profile["redacted_columns"] == ["id"]

    (built_shop / "models/watch.yml").unlink()
    client.call("dbt_compile", models="orders")
    assert client.call("list_incidents", status="unresolved")["total"] == 0


def test_the_four_canonical_questions(connect, cli, built_shop):
    client = connect(built_shop)

    # Add a null check on email.
    suites = client.call("list_suites")["result"]
    (suite,) = [s["id"] for s in suites if s["asset_name"] == "shop.main.customers"]
    assert "email" in client.call("list_columns", suite_id=suite)["columns"]
    client.call("create_check", suite_id=suite, **not_null("email"))

    # Run that suite on DEV.
    assert {s["env"] for s in suites} == {"dev"}
    run_id = client.call("trigger_suite_run", suite_id=suite)["run_id"]
    assert await_status(client, run_id, "succeeded", "failed")["counts"]["fail"] == 1
    customers = asset_named(client, "customers")
    assert (customers["checks_total"], customers["checks_passed"]) == (3, 2)

    # What failed today?
    runs = client.call("list_runs", since=suites[0]["last_run"]["at"][:10])["runs"]
    assert [run["id"] for run in runs if run["worst_severity"]] == [run_id]
    (result,) = client.call("get_run_results", run_id=run_id)["checks"]
    assert result["sample_failures"]["unexpected_count"] == 2

    # Why did the customer pipeline fail?
    job = built_shop / "jobs/customers/latest"
    job.mkdir(parents=True)
    rewrite_results(built_shop, {"unique_customers_customer_id": "fail"})
    (job / "run_results.json").write_text((built_shop / "target/run_results.json").read_text())
    config = {
        "project_name": "shop",
        "artifacts_uri": f"file://{built_shop}/jobs",
        "jobs": ["customers"],
    }
    words = ["--name", "jobs", "--type", "dbt", "--env", "dev", "--config", json.dumps(config)]
    provider = cli("create_connection", *words, "--json").json()["id"]
    assert client.call("test_connection", connection_id=provider)["ok"]
    cli("poll_pipelines", "--json").json()
    (pipeline,) = client.call("get_pipeline_status", status="failed")["pipeline_runs"]
    assert "unique_customers_customer_id" in pipeline["failure_reason"]


@pytest.mark.parametrize("name", ["failed-tests-snowflake-v12", "jaffle-duckdb-v12"])
def test_public_results_are_counted_as_dbt_wrote_them(connect, tmp_path, name):
    """The second set's results are those of `docs generate`, which ran no test."""
    files = {
        f"target/{path.stem}": gzip.decompress(path.read_bytes()).decode()
        for path in shared(f"artifacts/{name}").glob("*.json.gz")
    }
    write_files(tmp_path, files | {"dbt_project.yml": "name: public\n"})
    results = json.loads(files["target/run_results.json"])
    tests = [r["status"] for r in results["results"] if "test" in r["unique_id"].split(".")[0]]
    ran = [] if results["args"]["which"] == "generate" else tests
    client = connect(tmp_path)
    runs = client.call("list_runs", limit=200)["runs"]
    assert sum(r["checks_total"] + r["error_count"] + r["skip_count"] for r in runs) == len(ran)
    assert client.call("list_incidents")["total"] == ran.count("fail") + ran.count("warn")
    assert client.call("list_assets")["total"] > 0
