"""The operations that the page has for itself, and links to it."""

import json
import re
import shutil

import declarations
from harness import write_files

SERVER = {"DBT_TOOLS_WEB_BASE_URL": "https://plumbline.example.com/"}


def test_the_graph_is_cut_nearest_first_with_its_true_total(cli, shop):
    def labels(*flags):
        graph = cli("get_lineage_graph", "--model", "stg_orders", *flags, "--json", cwd=shop).json()
        assert graph["total"] == 6
        return [node["label"] for node in graph["nodes"]]

    assert labels("--depth", 1) == labels("--limit", 3) == ["stg_orders", "raw_orders", "orders"]
    assert labels()[-1] == "revenue_dashboard"


def test_a_model_is_read_from_its_files_and_its_tests_from_the_run(cli, built_shop):
    write_files(built_shop, {"models/staging/stg_orders.sql": "select 1 as order_id"})
    model = cli("get_model", "--model", "stg_orders", "--json", cwd=built_shop).json()
    assert model["sql"] == "select 1 as order_id"
    assert model["columns"] == [
        {"name": "order_id", "type": None, "description": "The order's key."}
    ]
    assert [test["status"] for test in model["tests"]] == ["pass"] * 3


def test_results_that_were_only_compiled_are_never_green(cli, built_shop, tmp_path):
    root = shutil.copytree(built_shop / "target", tmp_path / "root")
    names = ["--models", '["orders", "raw_orders", "nothing"]']

    def read(*words):
        return cli(*words, "--target", root, "--json").json()

    assert read("list_verdicts", *names)["verdicts"] == {
        "orders": "healthy",
        "raw_orders": "unknown",
    }
    results = json.loads((root / "run_results.json").read_text())
    results["args"]["which"] = "compile"
    (root / "run_results.json").write_text(json.dumps(results))
    assert read("list_verdicts", *names)["verdicts"]["orders"] == "unknown"
    assert {test["status"] for test in read("get_model", "--model", "orders")["tests"]} == {None}


def test_a_day_without_runs_has_no_score(cli, built_shop, watch):
    watch("orders", "Totals")
    days = cli("get_score_trend", "--window-days", 3, "--json", cwd=built_shop).json()["days"]
    assert len(days) == 3
    assert days[0]["health_score"] is None
    assert any(day["health_score"] and day["health_score"] < 100 for day in days)


def test_failing_rows_need_a_test_that_ran_and_the_query_toolset(cli, built_shop):
    test = ["get_failing_rows", "--unique-id", "test.shop.revenue_adds_up"]
    assert "failing_rows" not in cli(*test, "--json", cwd=built_shop).json()  # it passed
    assert "runs no queries" in cli(*test, "--toolsets", "admin", cwd=built_shop).stderr
    assert "did not run" in cli(*test[:2], "test.shop.other", cwd=built_shop).stderr


def test_results_link_to_the_page_when_a_server_is_known(connect, built_shop):
    assert "web_url" not in connect(built_shop).call("model_health", model="orders")
    client = connect(built_shop, env=SERVER)
    page = "https://plumbline.example.com/#"
    assert client.call("model_health", model="orders")["web_url"] == f"{page}/explore/orders"
    found = client.call("dbt_tools_search_resources", query="a&b c")
    assert found["web_url"] == f"{page}/explore?q=a%26b%20c"
    assert "web_url" not in client.call("column_lineage", model="*")
    assert "web_url" not in client.call("quality_check", table="orders")  # nothing was saved
    details = client.reply("discovery_model_details", model_name="orders")
    assert f"{page}/explore/orders" in "".join(details.texts)


def test_each_link_can_be_filled_and_returned():
    for entry in declarations.entries():
        if "page" in entry.body:
            output = entry.body["outputSchema"]
            known = entry.body["inputSchema"]["properties"] | output["properties"]
            assert set(re.findall(r"\{(\w+)\}", entry.body["page"])) <= set(known), entry.name
            assert output.get("additionalProperties", True) or "web_url" in known, entry.name
