import json

import pytest

from quality.workbench import at_most, check, query

PLANTED = "planted.person@example.com"


def sample_of(report, index=0):
    return report["checks"][index]["sample_failures"]["partial_unexpected_list"]


def test_a_planted_address_appears_in_no_reply_error_or_log(
    connect, cli, suite_of, client, tmp_path
):
    """It sits in a column named for it, and alone among other values in harmless-looking ones."""
    rows = [f"{n},user{n}@example.com,open{n},note {n},2025-01-0{n}" for n in range(1, 6)]
    rows += [f"{PLANTED},{PLANTED},{PLANTED},write to {PLANTED} today,{PLANTED}"] * 2
    (tmp_path / "people.csv").write_text("id,email,status,remark,created_at\n" + "\n".join(rows))
    (tmp_path / "reference.csv").write_text(
        f"id,email,status\n{PLANTED},x,y\n1,{PLANTED},{PLANTED}\n"
    )
    columns = ["id", "email", "status", "remark", "created_at"]
    checks = [
        check("expect_column_pair_values_to_be_equal", column_A="status", column_B="remark"),
        check("expect_compound_columns_to_be_unique", column_list=["id", "status"]),
        check("monitor:freshness", column="created_at", fail=1),
        query("select * from {batch}"),
        query("select email as amount, {'a': [status]} as total from {batch}"),
        query("select cast(status as integer) from {batch} where id like 'p%'"),
        query("select strptime(created_at, '%Y-%m-%d') from {batch}"),
        query("select error(id) from {batch} where id like 'p%'"),
    ]
    for column in columns:
        checks += [
            check("expect_column_values_to_be_unique", column=column),
            check("expect_column_values_to_match_regex", column=column, regex="^$"),
            check("expect_column_distinct_values_to_be_in_set", column=column, value_set=["x"]),
            check("expect_column_most_common_value_to_be_in_set", column=column, value_set=["x"]),
            check("expect_column_max_to_be_between", column=column, max_value="a"),
            check("expect_column_mean_to_be_between", column=column, max_value=1),
        ]
    local = {"source_connection": {"name": "local"}}
    source = {"path": str(tmp_path / "reference.csv")}
    compared = [
        check(f"comparison:{by}", source=source, keys=["id"]) for by in ("records", "columns")
    ]
    suite = suite_of(*checks, *(c | local for c in compared), target={"path": "people.csv"})
    suite.call("set_column_policy", pii_columns=[], identifier_column="id")

    run_id = suite.run()["run"]["id"]
    report = client.call("get_run_results", run_id=run_id, limit=100)
    assert report["counts"]["fail"] > 20 and report["counts"]["error"] > 2
    said = [report, suite.call("get_suite_results", limit=100), suite.call("suggest_column_policy")]
    said += [suite.call("profile_column", columns=columns, top_n=n) for n in (1, 100)]
    said += [client.call("get_incident", incident_id=i["id"]) for i in suite.incidents()]
    said += [
        client.reply("dryrun_check", suite_id=suite.id, **c | {"name": None}).texts for c in checks
    ]
    for words in (["trigger_suite_run", suite.id], ["list_audit_events", "--limit", "500"]):
        done = cli(*words)
        said += [done.stdout, done.stderr]
    assert "planted.person" not in json.dumps([*said, client.wire.stderr])


def test_the_present_policy_applies_to_past_runs(client, cli, suite_of):
    suite = suite_of(at_most("amount", 50))
    suite.call("set_column_policy", pii_columns=[], identifier_column="order_id")
    report = suite.run()
    assert sample_of(report) == [70] and report["checks"][0]["redaction"] == "none"

    policy = suite.call("set_column_policy", pii_columns=["AMOUNT", " amount", ""])
    assert policy["pii_columns"] == ["AMOUNT"]
    (result,) = suite.call("get_suite_results")["checks"]
    assert result["sample_failures"]["unexpected_count"] == 1
    assert result["sample_failures"]["unexpected_index_list"] == [
        {"order_id": 2, "amount": "<redacted>"}
    ]
    assert (result["redaction"], result["redacted_columns"]) == ("partial", ["amount"])

    suite.call("set_column_policy", pii_columns=[])
    cli("set_require_classification", suite.id, "--required", "true", "--json").json()
    assert suite.call("get_suite_results")["checks"][0]["redaction"] == "full"
    assert suite.call("set_column_policy", pii_columns=[])["require_classification"]
    asset = client.call("list_assets")["assets"][0]["id"]
    cli("update_asset", asset, "--column-tags", '{"amount": "public"}', "--json").json()
    assert sample_of(suite.call("get_suite_results")) == [70]

    events = cli("list_audit_events", "--action", "run_results.read", "--json").json()["events"]
    assert [event["after"]["exposed"] for event in events] == [True, False, True, True]


def test_evidence_is_masked_under_the_present_policy(client, suite_of):
    suite = suite_of(check("expect_column_max_to_be_between", column="amount", max_value=9))
    suite.run()

    def observed():
        incident = client.call("get_incident", incident_id=suite.incidents()[0]["id"])
        return incident["evidence"]["failing_result"]["observed_value"]["observed_value"]

    assert observed() == 70
    suite.call("set_column_policy", pii_columns=["amount"])
    assert observed() == "<redacted>"


def test_another_table_is_profiled_under_its_own_policy(suite_of, tmp_path):
    (tmp_path / "pay.csv").write_text("amount,total\n1,2\n")
    suite_of(target={"path": "pay.csv"}).call("set_column_policy", pii_columns=["total"])
    suite = suite_of()
    suite.call("set_column_policy", pii_columns=["amount"])
    profile = suite.call("profile_column", path="pay.csv", columns=["amount", "total"])
    assert profile["redacted_columns"] == ["total"]
    assert suite.call("profile_column", path="orders.csv", columns="amount")["redacted_columns"]


@pytest.mark.parametrize("policy", [{"identifier_column": "email"}, {"identifier_column": "Ref"}])
def test_personal_data_cannot_be_the_identifier(suite_of, policy):
    assert "column_policy_invalid" in suite_of().error(
        "set_column_policy", pii_columns="ref", **policy
    )


def test_names_and_values_decide_what_a_row_shows(suite_of, tmp_path):
    token, uuid = "Zk9xW2mQ7vLp4RtY8bNc", "123e4567-e89b-42d3-a456-426614174000"
    shown = {"product_name": "a", "orderId": "b", "taxRate": "c", "mystery": uuid, "is_active": "d"}
    masked = {
        "customer_name": "a",
        "name": "b",
        "cardNumber": "c",
        "vat_id": "d",
        "unheard_of": "e",
    }
    masked |= {"store_owner_name": "f", "Phone2Work": "g", "ref": token}
    row = shown | masked
    (tmp_path / "row.csv").write_text(",".join(row) + "\n" + ",".join(row.values()) + "\n")
    suite = suite_of(query("select * from {batch}"), target={"path": "row.csv"})
    (result,) = suite.run()["checks"]
    assert result["sample_failures"]["unexpected_rows"] == [
        shown | dict.fromkeys(masked, "<redacted>")
    ]
    assert result["redacted_columns"] == sorted(masked)
