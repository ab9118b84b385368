import json

import pytest

from harness import ROOT, wait_for
from quality.workbench import LOCAL, NOBODY, at_most, check, not_null


def test_an_imported_suite_runs_once_it_has_a_target(client, orders):
    made = client.call("import_suite", connection_id=LOCAL, name="a", checks=[not_null("email")])
    assert (made["check_count"], made["runnable"], made["target"]) == (1, False, None)
    assert "suite_target_invalid" in client.error("trigger_suite_run", suite_id=made["id"])
    assert client.call("get_suite_results", suite_id=made["id"])["run"] is None

    updated = client.call("update_suite", suite_id=made["id"], target={"path": "orders.csv"})
    assert updated["target"] == {"path": str(orders)}
    assert updated["runnable"] and updated["column_policy_pending"]
    wait_for(lambda: client.call("get_column_policy", suite_id=made["id"])["configured"])
    policy = client.call("get_column_policy", suite_id=made["id"])
    assert (policy["identifier_column"], policy["pii_columns"]) == ("order_id", ["email"])

    listed = client.reply("list_suites")
    assert json.loads(listed.text) == listed.structured["result"]
    assert [(s["name"], s["check_count"], s["last_run"]) for s in json.loads(listed.text)] == [
        ("a", 1, None)
    ]


def test_export_and_import_keep_every_rule(client, suite_of, orders):
    comparison = check("comparison:records", source={"path": str(orders)}, keys=["order_id"])
    suite = suite_of(
        not_null("email", warn=1, fail=2.5),
        at_most("amount", 50) | {"dimension": None, "enabled": False},
        comparison | {"source_connection": {"name": "local", "env": "dev"}},
    )
    document = suite.call("export_suite")
    assert [c["dimension"] for c in document["checks"]] == ["completeness", None, "consistency"]
    assert [c["kind"] for c in document["checks"]] == ["expectation", "expectation", "comparison"]
    copy = client.call("import_suite", connection_id=LOCAL, **document)
    assert client.call("export_suite", suite_id=copy["id"]) == document
    assert suite.statuses() == ["fail", "pass"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "suite_import_invalid"),
        ({"connection_id": NOBODY}, "suite_import_connection_invalid"),
        ({"checks": [not_null("a"), check("expect_column_values_to_be_nul")]}, "checks[1]"),
        (
            {"checks": [{"name": "a", "expectation_type": "monitor:schema_drift"}]},
            "kind is missing",
        ),
        ({"checks": [not_null("a") | {"fail_treshold": 1}]}, "fail_threshold"),
        ({"checks": [not_null("a") | {"source_connection": {"name": "x"}}]}, "no connection x"),
    ],
)
def test_an_import_is_all_or_nothing(client, change, message):
    document = {"connection_id": LOCAL, "name": "a", "checks": []} | change
    assert message in client.error("import_suite", **document)
    assert client.call("list_suites")["result"] == []


def test_a_wrong_check_is_refused_with_the_nearest_names(suite_of):
    suite = suite_of()
    null_check = "expect_column_values_to_not_be_null"
    for expectation_type, config, nearest in [
        (null_check[:-1], {"column": "email"}, null_check),
        (null_check, {"colum": "email"}, "column"),
        (null_check, {"column": "emial"}, "email"),
    ]:
        error = suite.error(
            "create_check", name="a", expectation_type=expectation_type, config=config
        )
        assert "check_config_invalid" in error and nearest in error.partition("Hint:")[2]
    assert "custom_sql_invalid" in suite.error(
        "create_check",
        **check("unexpected_rows_expectation", unexpected_rows_query="delete from {batch}"),
    )
    assert suite.call("list_checks")["total"] == 0


def test_a_threshold_that_does_nothing_brings_a_warning(suite_of):
    mean = check("expect_column_mean_to_be_between", column="amount", max_value=9, fail=5)
    assert "Warning" in suite_of().call("create_check", **mean)["notes"][0]


def test_edits_make_versions_and_can_be_undone(suite_of):
    suite = suite_of(at_most("amount", 50))
    it = {"check_id": suite.check_ids[0]}
    assert suite.call("update_check", **it, fail_threshold=40)["version_no"] == 2
    assert suite.call("update_check", **it, fail_threshold=40.0)["version_no"] == 2
    assert "check_config_invalid" in suite.error("update_check", **it, warn_threshold=41)
    cleared = suite.call("update_check", **it, name="b", clear=["fail_threshold", "dimension"])
    assert (cleared["fail_threshold"], cleared["dimension"]) == (None, None)

    restored = suite.call("restore_check_version", **it, version_no=1)
    assert (restored["restored_from_version"], restored["version_no"]) == (1, 4)
    assert suite.call("restore_check_version", **it, version_no=1)["version_no"] == 4
    assert "check_version_not_found" in suite.error("restore_check_version", **it, version_no=9)
    page = suite.call("list_check_versions", **it, limit=3)
    assert (page["total"], page["returned"], page["truncated"]) == (4, 3, True)
    assert [(v["version_no"], v["fail_threshold"]) for v in page["versions"]] == [
        (4, None),
        (3, None),
        (2, 40),
    ]
    assert suite.call("get_check", **it)["name"] == "amount is small"


def test_a_check_is_found_only_through_its_own_suite(suite_of):
    first, second = suite_of(not_null("email")), suite_of()
    for tool in ("get_check", "get_check_history", "update_check", "delete_check", "snooze_check"):
        assert "check_not_found" in second.error(tool, check_id=first.check_ids[0])
    assert "check_not_found" in second.error("trigger_suite_run", check_ids=first.check_ids)


def test_deleting_a_check_leaves_past_runs_and_scores(client, suite_of):
    suite = suite_of(not_null("email"), not_null("amount"))
    run_id = suite.run()["run"]["id"]
    score = client.call("get_health_score")["health_score"]
    assert suite.call("delete_check", check_id=suite.check_ids[0])["name"] == "email is set"
    assert client.call("get_run_results", run_id=run_id)["total"] == 2
    assert client.call("get_health_score")["health_score"] == score == 75
    assert suite.incidents(status="unresolved") == []
    assert suite.statuses() == ["pass"]
    assert client.call("get_suite_performance")["result"][0]["score"] == 100


def test_a_snoozed_check_still_fails(suite_of):
    suite = suite_of(not_null("email"))
    it = {"check_id": suite.check_ids[0]}
    until = suite.call("snooze_check", **it, hours=2)["alert_snoozed_until"]
    assert suite.call("get_check", **it)["alert_snoozed_until"] == until
    assert suite.statuses() == ["fail"] and len(suite.incidents()) == 1
    assert not suite.call("snooze_check", **it)["snoozed"]
    suite.call("snooze_check", **it, hours=1e-9)
    assert suite.call("get_check", **it)["alert_snoozed_until"] is None


def test_another_target_starts_afresh(client, cli, suite_of, tmp_path):
    suite = suite_of(not_null("email"), check("monitor:schema_drift"))
    assert suite.statuses() == ["fail", "pass"]
    assert cli("get_baseline", suite.id, suite.check_ids[1], "--json").json()["baseline"]
    (tmp_path / "other.csv").write_text("email\nx@example.com\n")
    assert suite.call("update_suite", target={"path": "other.csv"})["column_policy_may_be_stale"]
    assert suite.incidents(status="unresolved") == []
    assert client.call("get_suite_performance")["result"] == []
    assert "former target" in suite.call("get_suite_results")["notes"][-1]
    assert suite.statuses() == ["pass", "pass"]

    (tmp_path / "other.csv").write_text("email,more\nx@example.com,1\n")
    assert suite.statuses() == ["pass", "fail"]
    assert cli("reset_baseline", suite.id, suite.check_ids[1], "--json").json()["reset"]
    assert suite.statuses() == ["pass", "pass"]


def test_a_wrong_target_is_refused(suite_of, orders):
    suite = suite_of(check("expect_table_row_count_to_equal", value=3))
    assert "suite_target_invalid" in suite.error("update_suite", target={"pth": "orders.csv"})
    sampled = {"path": str(orders), "sampling": {"strategy": "head", "rows": 1}}
    assert "suite_target_invalid" in suite.error("update_suite", target=sampled)
    assert "could not be read" in suite.call("update_suite", target={"path": "no.csv"})["notes"][0]


def test_probes_look_without_saving(client, suite_of):
    suite = suite_of()
    assert suite.call("list_columns")["columns"] == ["order_id", "email", "amount", "status"]
    profile = suite.call("profile_column", columns=["amount", "email"])
    amount, email = profile["columns"]
    assert (profile["row_count"], amount["max_value"], email["null_count"]) == (3, 70, 1)
    assert profile["redacted_columns"] == ["email"] and email["max_value"] is None
    assert "profile_column_not_found" in suite.error("profile_column", columns=["amuont"])
    assert "profile_failed" in suite.error("list_columns", path="no.csv")
    suggested = suite.call("suggest_column_policy")
    assert (suggested["pii_columns"], suggested["saved"]) == (["email"], False)

    for definition, status in [
        (at_most("amount", 50), "fail"),
        (check("monitor:volume", min_rows=1, max_rows=5), "pass"),
        (check("monitor:schema_drift"), "pass"),
    ]:
        del definition["name"]
        assert suite.call("dryrun_check", **definition)["status"] == status
    assert client.call("list_runs")["total"] == suite.call("list_checks")["total"] == 0


def test_the_manual_is_served_verbatim(client):
    pages = client.tools()["get_doc"]["inputSchema"]["properties"]["page"]["enum"]
    assert "suites" in pages
    for page in pages:
        assert (
            client.call("get_doc", page=page)["content"] == (ROOT / f"docs/{page}.md").read_text()
        )
    assert "suites" in client.error("get_doc", page="../README")


def test_a_pass_does_not_carry_over_to_another_rule(client, suite_of):
    suite = suite_of(not_null("amount"))
    assert suite.statuses() == ["pass"]

    def passing(**changes):
        suite.call("update_check", check_id=suite.check_ids[0], **changes)
        return client.call("list_assets")["assets"][0]["checks_passed"]

    assert passing(name="renamed") == 1
    assert passing(config={"column": "email"}) == 0


def test_a_dry_run_of_schema_drift_gives_the_columns_and_keeps_none(suite_of):
    result = suite_of().call("dryrun_check", expectation_type="monitor:schema_drift")
    assert result["status"] == "pass" and not result["observed_value"]["baseline_captured"]
    assert result["observed_value"]["columns"][0] == {"name": "order_id", "type": "BIGINT"}


def test_a_policy_says_when_it_names_no_column(suite_of):
    (note,) = suite_of().call("set_column_policy", pii_columns=["AMOUNT", "amuont"])["notes"]
    assert "no column amuont" in note and "amount?" in note
