"""Verdicts on tables: the edges where tools disagree, severity, isolation and errors."""

import contextlib
import json
import math
import random
import statistics
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import duckdb
import pytest

from harness import wait_for

ADDRESS = "planted@example.com"


def statuses(reply):
    return [check["status"] for check in reply["checks"]]


def unexpected(result):
    return result["sample_failures"]["partial_unexpected_list"]


def observed(result):
    return result["observed_value"]["observed_value"]


def test_nulls_do_not_dilute_a_failure(data):
    data.column("int", None, None, None, 9)
    strict = data.one("values_to_be_between", column="x", min_value=0, max_value=5, mostly=0.5)
    assert (strict["status"], strict["metric_value"], unexpected(strict)) == ("fail", 100, [9])
    assert data.one("values_to_be_between", column="x", max_value=5, mostly=0)["status"] == "pass"


def test_no_rows_and_no_values(data):
    checks = [
        data.check("values_to_not_be_null", column="x"),
        data.check("mean_to_be_between", column="x", min_value=0),
    ]
    data.execute("create table t (x int)")
    empty = data.run(checks)
    assert statuses(empty) == ["pass", "fail"]
    assert empty["read"]["rows"] == empty["checks"][0]["observed_value"]["element_count"] == 0
    data.column("int", None, None, None, None)
    assert statuses(data.run(checks)) == ["fail", "fail"]


def test_nan_is_missing_and_empty_text_is_not(data):
    data.column("double", "1.0", "nan", None)
    between = data.one("values_to_be_between", column="x", min_value=0)
    assert (between["status"], between["observed_value"]["considered_count"]) == ("pass", 1)
    assert unexpected(data.one("values_to_not_be_null", column="x")) == [None, None]
    assert observed(data.one("max_to_be_between", column="x", max_value=1)) == 1
    data.column("varchar", "")
    assert data.one("values_to_not_be_null", column="x")["status"] == "pass"


def test_infinities_that_cancel_fail(data):
    data.column("double", "inf", "-inf", "1")
    assert data.one("sum_to_be_between", column="x", min_value=0)["status"] == "fail"
    scores = data.one("value_z_scores_to_be_less_than", column="x", threshold=3, double_sided=True)
    assert scores["status"] == "error"


def test_awkward_names_are_matched_and_quoted(data):
    data.execute('create table "my ""t""" as select 1 "unit price", 2 "1st", 3 "order", 4 "a""b"')
    names = ["unit price", "1st", "ORDER", 'a"b']
    checks = [data.check("max_to_be_between", column=name, min_value=0) for name in names]
    assert [observed(check) for check in data.run(checks, '"my ""t"""')["checks"]] == [1, 2, 3, 4]


def test_regular_expressions(data):
    data.execute("create table t as select 'Abc' as a, 12 as n, 'it''s' as q")
    patterns = [
        ("a", "^A"),
        ("a", "^a"),
        ("n", r"^\d+$"),
        ("q", "t's"),
        ("a", "A(?=b)"),
        ("a", "("),
    ]
    reply = data.run([data.check("values_to_match_regex", column=c, regex=r) for c, r in patterns])
    assert statuses(reply) == ["pass", "fail", "pass", "pass", "error", "error"]
    assert "(?=" in reply["checks"][4]["observed_value"]["error"]


def test_digits_never_pass_through_a_double(data):
    data.column("bigint", 2**53 + 1)
    checks = [
        data.check("values_to_be_between", column="x", max_value=2**53),
        data.check("max_to_be_between", column="x", max_value=2**53),
        data.check("sum_to_be_between", column="x", min_value=str(2**53 + 1)),
        data.check("values_to_be_in_set", column="x", value_set=[2**53]),
    ]
    reply = data.run(checks)
    assert statuses(reply) == ["fail", "fail", "pass", "fail"]
    assert observed(reply["checks"][1]) == str(2**53 + 1)


@pytest.mark.parametrize(
    ("thresholds", "status", "warning"),
    [
        ({}, "fail", None),
        ({"warn_threshold": 25, "fail_threshold": 26}, "warn", None),
        ({"fail_threshold": 25, "critical_threshold": 30}, "fail", None),
        ({"critical_threshold": 25}, "critical", None),
        ({"fail_threshold": 26}, "pass", None),
        ({"warn_threshold": 1}, "warn", "never fail"),
        ({"fail_threshold": 0}, "fail", "always fires"),
        ({"warn_threshold": 5, "fail_threshold": 1}, "error", None),
    ],
)
def test_severity(data, thresholds, status, warning):
    data.column("int", 1, 2, 3, None)
    result = data.one("values_to_not_be_null", thresholds=thresholds, column="x")
    assert result["status"] == status
    assert warning in result["warnings"][0] if warning else "warnings" not in result


def test_thresholds_that_do_not_do_what_they_seem_to(data):
    data.column("int", 1, None)
    limit = {"fail_threshold": 60}
    mean = data.one("mean_to_be_between", thresholds=limit, column="x", min_value=5)
    assert (mean["status"], "do nothing" in mean["warnings"][0]) == ("fail", True)
    nulls = data.one("values_to_not_be_null", thresholds=limit, column="x", mostly=0.9)
    assert (nulls["status"], "override mostly" in nulls["warnings"][0]) == ("pass", True)


def test_tolerance_in_rows(data):
    data.column("int", 1, None, None, 4)
    tolerances = [
        {"max_unexpected_rows": 2},
        {"max_unexpected_rows": 1},
        {"max_unexpected_rows": 2, "mostly": 0.9},
    ]
    reply = data.run([data.check("values_to_not_be_null", column="x", **t) for t in tolerances])
    assert statuses(reply) == ["pass", "fail", "fail"]


def test_one_error_spoils_no_other_and_quotes_no_cell(data):
    data.execute(f"create table raw as select i as id, '{ADDRESS}' as note from range(5) r(i)")
    data.execute("create view t as select id, note, note::int as broken from raw")
    sound = data.check("values_to_be_unique", column="id")
    query = "unexpected_rows_expectation"
    faulty = [
        data.check("values_to_not_be_null", column="broken"),
        data.check("values_to_be_unique", column="broken"),
        data.check("values_to_be_between", column="note", min_value="2024-01-01"),
        data.check("values_to_be_between", column="note", min_value=3),
        data.check("most_common_value_to_be_in_set", column="broken", value_set=[1]),
        data.check(query, unexpected_rows_query="from {batch} where note::date > '2024-01-01'"),
        data.check(query, unexpected_rows_query="from raw where error(replace(note, '@', ''))"),
        data.check("monitor:freshness", column="note") | {"fail_threshold": 1},
    ]
    reply = data.run([check for fault in faulty for check in (fault, sound)])
    assert statuses(reply) == ["error", "pass"] * len(faulty)
    assert reply["status"] == "error"
    assert "planted" not in json.dumps(reply) + str(data.server.stderr)


@pytest.mark.parametrize(
    ("kind", "config", "words"),
    [
        ("values_to_not_be_nul", {"column": "x"}, "expect_column_values_to_not_be_null"),
        ("expect_not_null", {"column": "x"}, "expect_column_values_to_not_be_null"),
        ("values_to_not_be_null", {"colum": "x"}, "column"),
        ("values_to_not_be_null", {"column": "xx"}, "Did you mean x?"),
        ("values_to_not_be_null", {}, "needs column"),
        ("values_to_be_in_set", {"column": "x"}, "needs value_set"),
        ("values_to_be_in_set", {"column": "x", "value_set": 1}, "a list of values"),
        ("values_to_match_regex", {"column": "x", "regex": "a" * 10001}, "10000"),
        ("values_to_not_be_null", {"column": "x", "row_condition": "x >"}, "a value"),
        ("values_to_not_be_null", {"column": "x", "row_condition": "y > 1"}, "Did you mean x?"),
        ("values_to_match_json_schema", {"column": "x", "json_schema": {"typ": 1}}, "typ"),
        ("monitor:freshness", {"column": "x"}, "fail_threshold"),
        ("monitor:volume", {"min_rows": 2, "max_rows": 1}, "above"),
        ("unexpected_rows_expectation", {"unexpected_rows_query": "delete from t"}, "DELETE"),
        ("comparison:records", {"source": {"tabel": "t"}, "keys": ["x"]}, "table"),
    ],
)
def test_a_wrong_definition_is_an_error_and_cannot_be_saved(data, kind, config, words):
    data.column("int", 1)
    result = data.one(kind, **config)
    assert result["status"] == "error"
    assert words.lower() in " ".join(result["observed_value"].values()).lower()
    checks = [data.check(kind, **config)]
    refusal = data.server.error("quality_check", table="t", checks=checks, save=True)
    assert words.lower() in refusal.lower()


def test_a_check_that_tests_nothing_says_so_and_cannot_be_saved(data):
    data.column("int", 1)
    check = data.check("mean_to_be_between", column="x")
    assert "tests nothing" in data.run([check])["checks"][0]["warnings"][0]
    assert "tests nothing" in data.server.error(
        "quality_check", table="t", checks=[check], save=True
    )


def test_foreign_keys(data):
    data.column("int", 1, 2, 7, None)
    data.execute(
        "create table parents as from (values (1, '1'), (2, '2'), (null, null)) v(id, code)"
    )
    for other in ("id", "code"):
        config = {"column": "x", "other_table_name": "parents", "other_column": other}
        assert unexpected(data.one("values_to_exist_in_table", **config)) == [7]
    missing = data.one("values_to_exist_in_table", **config | {"other_table_name": "parent"})
    assert (missing["status"], "parents" in missing["observed_value"]["hint"]) == ("error", True)


def test_custom_sql_counts_its_rows_and_keeps_a_sample(data):
    data.execute("create table t as select i as id, 'a@example.com' as email from range(30) r(i)")
    sql = "with late as (select * from {batch} where id >= 5) select * from late; -- copy, set"
    result = data.one("unexpected_rows_expectation", unexpected_rows_query=sql)
    assert (result["status"], result["metric_value"], observed(result)) == ("fail", 25, 25)
    rows = result["sample_failures"]["unexpected_rows"]
    assert (len(rows), rows[0]) == (20, {"id": 5, "email": "<redacted>"})
    misspelt = data.one(
        "unexpected_rows_expectation", unexpected_rows_query="select idd from {batch}"
    )
    assert "idd" in misspelt["observed_value"]["error"]


def test_conditions(data):
    data.execute(
        "create table t as select i as id, i % 2 = 0 as even, 'k' || i as k from range(10) r(i)"
    )
    conditions = {
        "id >= 5": 5,
        'col("id") < 3 & col("even") == True': 2,
        "(id = 1 or id = 2) and k is not null": 2,
        "k != 'k1' and id < 2 | id == 9": 2,
        "k == 'x'' OR 1=1 --'": 0,
    }
    checks = [
        data.check("expect_table_row_count_to_equal", value=rows, row_condition=condition)
        for condition, rows in conditions.items()
    ]
    assert statuses(data.run(checks)) == ["pass"] * len(checks)


def test_order_follows_order_by(data):
    data.execute("create table t as from (values (3, 30), (1, 10), (2, 20), (2, 15)) v(step, x)")
    assert unexpected(data.one("values_to_be_increasing", column="x")) == [10, 15]
    assert data.one("values_to_be_increasing", column="x", order_by="step")["status"] == "pass"
    assert unexpected(data.one("values_to_be_decreasing", column="step", strictly=True)) == [2, 2]


def test_dates_as_bounds_whatever_the_time_zone(data, cli):
    data.execute(
        "create table t as select timestamptz '2024-01-01 23:30:00+00' as zoned,"
        " '2024-01-02T01:30:00+02:00' as spelt, date '2024-01-01' as plain"
    )
    bounds = {"min_value": "2024-01-01", "max_value": "2024-01-01T23:30:00"}
    checks = [
        data.check("values_to_be_between", column=c, **bounds) for c in ("zoned", "spelt", "plain")
    ]
    checks.append(
        data.check("max_to_be_between", column="zoned", min_value={"$PARAMETER": "now()"})
    )
    checks.append(data.check("values_to_be_between", column="plain", min_value="01/02/2024"))
    env = {"DUCKDB_PATH": data.path, "TZ": "America/New_York"}
    reply = cli("quality_check", "t", "--checks", json.dumps(checks), "--json", env=env).json()
    assert statuses(reply) == ["pass", "pass", "pass", "fail", "error"]


def test_divergence(data):
    data.column("int", 1, 1, 1, 2)
    partitions = [
        {"values": [1, 2], "weights": [0.5, 0.5]},
        {"bins": [1, 1.5, 2], "weights": [0.5, 0.5]},
        {"bins": [0, 1], "weights": [0.5], "tail_weights": [0, 0.5]},
        {"values": [1], "weights": [1]},
    ]
    kind = "kl_divergence_to_be_less_than"
    reply = data.run(
        [data.check(kind, column="x", partition_object=p, threshold=0.2) for p in partitions]
    )
    known = pytest.approx(0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert [observed(check) for check in reply["checks"]] == [known, known, known, None]
    assert statuses(reply) == ["pass", "pass", "pass", "fail"]


def test_json_schemas_agree_with_the_reference(data):
    from jsonschema import Draft202012Validator

    values = [
        None,
        True,
        0,
        1.0,
        2.5,
        "",
        "ab",
        "é",
        [],
        [1, 1],
        [1, "a"],
        {},
        {"a": 1},
        {"b": [2]},
    ]
    schemas = [
        {"type": ["integer", "null"]},
        {"enum": [1, "ab", None]},
        {"minimum": 1, "exclusiveMaximum": 2.5, "maxLength": 1, "minItems": 1},
        {"multipleOf": 0.5, "pattern": "^a", "uniqueItems": True, "required": ["a"]},
        {
            "properties": {"a": {"const": 1}},
            "additionalProperties": False,
            "items": {"type": "number"},
        },
        {"oneOf": [{"type": "number"}, {"type": "integer"}, {"contains": {"type": "string"}}]},
        {"if": {"type": "string"}, "then": {"minLength": 2}, "else": {"not": {"type": "boolean"}}},
        {"$defs": {"n": {"type": "array", "items": {"$ref": "#/$defs/n"}}}, "$ref": "#/$defs/n"},
    ]
    data.column("varchar", *map(json.dumps, values))
    checks = [data.check("values_to_match_json_schema", column="x", json_schema=s) for s in schemas]
    for schema, result in zip(schemas, data.run(checks)["checks"], strict=True):
        fits = Draft202012Validator(schema).is_valid
        assert unexpected(result) == [json.dumps(v) for v in values if not fits(v)], schema
    endless = data.one("values_to_match_json_schema", column="x", json_schema={"$ref": "#"})
    assert endless["status"] == "fail"


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%y", "%b %d, %Y %H:%M"])
def test_strftime_formats_agree_with_python(data, spelling):
    def parses(text):
        try:
            return bool(datetime.strptime(text, spelling))
        except ValueError:
            return False

    rng, texts = random.Random(1), []
    for _ in range(1500):
        year, month = rng.choice([1900, 2000, 2023, 2024]), rng.choice([0, 1, 2, 2, 4, 9, 12, 13])
        name = date(2000, month % 12 + 1, 1).strftime("%b")
        parts = {
            "%Y": year,
            "%y": f"{year % 100:02}",
            "%m": month,
            "%b": rng.choice([name, name.upper()]),
        }
        parts |= {
            "%d": rng.choice([0, 1, "09", 28, 29, 30, 31, 32]),
            "%H": rng.choice([0, 23, 24]),
            "%M": 59,
        }
        text = spelling
        for directive, part in parts.items():
            text = text.replace(directive, str(part))
        texts.append(text)
    data.execute(
        "create table t as select unnest(?) as x, unnest(?) as real", [texts, [*map(parses, texts)]]
    )
    config = {"column": "x", "strftime_format": spelling}
    kind = "values_to_match_strftime_format"
    assert data.one(kind, **config, row_condition="real == true")["metric_value"] == 0
    assert data.one(kind, **config, row_condition="real == false")["metric_value"] == 100


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_agree_with_plain_python(data, seed):
    """Dense, sparse and textual keys each take another way to their duplicates."""
    rng = random.Random(seed)
    span = [50, 3000, 10**6, 10**12][seed]
    a = [rng.choice([None, *[rng.randrange(-span, span)] * 9]) for _ in range(3000)]
    a += a[:3]
    b = [rng.choice([None, 1, 2]) for _ in a]
    data.execute("create table t as select unnest(?) as a, unnest(?) as b, 'k' || a as k", [a, b])
    present = [value for value in a if value is not None]
    pairs = [pair for pair in zip(a, b, strict=True) if pair != (None, None)]

    def members(keys):
        return sum(count for count in Counter(keys).values() if count > 1)

    counted = [
        (data.check("values_to_be_unique", column="a"), members(present)),
        (data.check("values_to_be_unique", column="k"), members(present)),
        (
            data.check("values_to_be_unique", column="a", row_condition="b == 1"),
            members(x for x, y in pairs if y == 1 and x is not None),
        ),
        (
            data.check("expect_compound_columns_to_be_unique", column_list=["a", "b"]),
            members(pairs),
        ),
        (data.check("values_to_be_null", column="a"), len(present)),
        (data.check("values_to_not_be_in_set", column="b", value_set=[1, "n/a"]), b.count(1)),
        (
            data.check("values_to_not_match_regex", column="k", regex="-"),
            sum(x < 0 for x in present),
        ),
        (
            data.check("value_lengths_to_equal", column="k", value=3),
            sum(len(str(x)) != 2 for x in present),
        ),
        (
            data.check("pair_values_to_be_equal", column_A="a", column_B="b"),
            sum(x != y for x, y in pairs),
        ),
        (
            data.check(
                "expect_select_column_values_to_be_unique_within_record", column_list=["a", "b"]
            ),
            sum(x == y for x, y in pairs),
        ),
        (data.check("values_to_be_json_parseable", column="k"), len(present)),
    ]
    figures = {
        "min": min(present),
        "median": statistics.median(present),
        "stdev": statistics.stdev(present),
        "unique_value_count": len(set(present)),
        "proportion_of_unique_values": len(set(present)) / len(present),
    }
    checks = [data.check(f"{name}_to_be_between", column="a", min_value=0) for name in figures]
    results = data.run([check for check, _ in counted] + checks)["checks"]
    for (check, count), result in zip(counted, results, strict=False):
        assert result["observed_value"]["unexpected_count"] == count, check
        assert len(unexpected(result)) == min(count, 20), check
    assert all(present.count(value) > 1 for value in unexpected(results[0]))
    for figure, result in zip(figures.values(), results[len(counted) :], strict=True):
        assert observed(result) == pytest.approx(figure)
        assert result["status"] == ("pass" if figure >= 0 else "fail")


def test_a_set_must_be_contained_whole(data):
    data.column("int", 1, 2, 3)
    sets = [[1, 1.0, "2"], [1, 4], [1, "a"], []]
    checks = [data.check("distinct_values_to_contain_set", column="x", value_set=s) for s in sets]
    assert statuses(data.run(checks)) == ["pass", "fail", "fail", "pass"]


def test_more_checks_than_one_query_holds(data):
    data.column("int", *range(1200))
    checks = [
        data.check("sum_to_be_between", column="x", min_value=719000 + i) for i in range(1200)
    ]
    assert statuses(data.run(checks)) == ["pass"] * 401 + ["fail"] * 799


def test_freshness(data):
    limits = {"warn_threshold": 2, "fail_threshold": 5}
    data.execute("create table t (x timestamp)")
    empty = data.one("monitor:freshness", thresholds=limits, column="x")
    assert (empty["status"], empty["metric_value"]) == ("error", None)
    assert "No rows" in empty["observed_value"]["error"]
    then = datetime.now(UTC) - timedelta(hours=3)
    for kind, text in [
        ("timestamp", f"{then:%F %T}"),
        ("timestamptz", then.isoformat()),
        ("varchar", then.isoformat()),
    ]:
        data.column(kind, text, "2020-01-01")
        result = data.one("monitor:freshness", thresholds=limits, column="x")
        assert (result["status"], result["metric_value"]) == ("warn", pytest.approx(3, abs=0.2))
        assert result["expected_value"] == {"monitor": "freshness", "column": "x"}
    data.column("varchar", "2020-01-01", "soon")
    result = data.one("monitor:freshness", thresholds=limits, column="x")
    assert (result["status"], result["observed_value"]["unparsed_value"]) == ("error", "soon")


def test_volume(data):
    data.column("int", *range(10))
    ranges = [(5, 10), (20, 30), (0, 8), (0, 0)]
    reply = data.run([data.check("monitor:volume", min_rows=a, max_rows=b) for a, b in ranges])
    assert [check["metric_value"] for check in reply["checks"]] == [0, 50, 25, 100]
    assert statuses(reply) == ["pass", "fail", "fail", "fail"]


def test_comparisons(data):
    data.execute(
        "create table s as from (values (1, 1.50, date '2024-01-01'), (2, 2.00, null),"
        " (3, 3.00, null), (4, 4.00, null)) v(id, amount, day);"
        "create table t as from (values"
        " ('1', '1.5', '2024-01-01 00:00', 0), ('2', '2.01', null, 0),"
        " ('3', null, null, 0), ('5', '5', null, 0)) v(id, amount, day, extra)"
    )
    config = {"source": {"table": "s"}, "keys": ["id"]}
    records, close, cells, few, repeated, queried = data.run(
        [
            data.check("comparison:records", **config),
            data.check("comparison:records", **config, tolerance={"absolute": 0.02}),
            data.check("comparison:columns", **config, columns=["amount"]),
            data.check("comparison:records", **config, max_rows=3),
            data.check("comparison:records", source={"table": "t"}, keys=["extra"]),
            data.check(
                "comparison:records",
                source={"query": "select id as n, amount from s where id = 1"},
                target_query="from {batch} where id = '1'",
                keys=[{"source": "n", "target": "id"}],
            ),
        ]
    )["checks"]
    assert records["observed_value"] == {
        "source_rows": 4,
        "target_rows": 4,
        "mismatch_percent": 80,
        "matched": 1,
        "mismatched": 2,
        "additional_in_source": 1,
        "additional_in_target": 1,
        "column_mismatch_counts": {"amount": 2, "day": 0},
        "columns_compared": ["amount", "day"],
        "columns_only_in_source": [],
        "columns_only_in_target": ["extra"],
    }
    assert records["sample_failures"]["mismatched"][0]["amount_tgt"] == "2.01"
    assert close["observed_value"]["mismatched"] == 1
    assert cells["observed_value"]["per_column"]["amount"] == {
        "matched": 1,
        "mismatched": 1,
        "additional_in_source": 2,
        "additional_in_target": 1,
    }
    assert "more than 3 rows" in few["observed_value"]["error"]
    assert "duplicate keys" in repeated["observed_value"]["error"]
    assert queried["status"] == "pass"


def test_a_long_check_can_be_cancelled(data):
    data.column("int", 1)
    sql = "with recursive r(n) as (select 1 union all select n + 1 from r) select * from r"
    check = data.check("unexpected_rows_expectation", unexpected_rows_query=sql)
    arguments = {"table": "t", "checks": [check]}
    call = {"name": "quality_check", "arguments": arguments, "_meta": {"progressToken": 1}}
    sent = data.server.send("tools/call", call)
    data.server.notification("notifications/progress")
    data.server.notify("notifications/cancelled", {"requestId": sent})

    def lets_go_of_the_file():
        with contextlib.suppress(duckdb.IOException):
            return data.execute("select 1")

    wait_for(lets_go_of_the_file)
    assert data.one("values_to_not_be_null", column="x")["status"] == "pass"


def test_a_run_has_a_time_limit(data, cli):
    data.column("int", 1)
    sql = "with recursive r(n) as (select 1 union all select n + 1 from r) select * from r"
    suite = data.write(
        "s.json", json.dumps([data.check("unexpected_rows_expectation", unexpected_rows_query=sql)])
    )
    done = cli("check", "t", "--suite", suite, "--suite-timeout", 1, env={"DUCKDB_PATH": data.path})
    assert (done.returncode, "1 s" in done.stderr) == (2, True), done.stderr


def test_accents_match_in_either_form(data):
    data.column("varchar", "Caf\u00e9", "Cafe\u0301")
    for member in ("Caf\u00e9", "Cafe\u0301"):
        assert (
            data.one("values_to_not_be_in_set", column="x", value_set=[member])["metric_value"]
            == 100
        )


def test_a_short_year_is_no_date(data):
    data.column("varchar", "01/02/24")
    result = data.one("values_to_be_between", column="x", max_value="2020-01-01")
    assert (result["status"], "ISO 8601" in result["observed_value"]["error"]) == ("error", True)


@pytest.mark.parametrize(
    ("kind", "value", "other"),
    [
        ("enum('a', 'b')", "a", "z"),
        ("uuid", "00000000-0000-4000-8000-000000000001", "z"),
        ("hugeint", str(10**30), 1),
        ("ubigint", str(2**64 - 1), -1),
        ("tinyint", 1, 10**20),
        ("decimal(38, 30)", "0.1", 10**6),
        ("float", 1.1, 1e300),
        ("boolean", True, "z"),
        ("time", "10:00:00", "11:00"),
        ("timestamp_ns", "2024-01-01T10:00:00", "z"),
        ("json", '{"a": 1}', "[]"),
        ("int[]", "[1, 2]", "z"),
        ("blob", "a", "z"),
    ],
)
def test_every_type_of_column(data, kind, value, other):
    data.column(kind, value, value, None)
    checks = [
        data.check("values_to_be_in_set", column="x", value_set=[value, other]),
        data.check("values_to_be_in_set", column="x", value_set=[other]),
        data.check("values_to_be_unique", column="x"),
        data.check("unique_value_count_to_be_between", column="x", min_value=1, max_value=1),
    ]
    reply = data.run(checks)
    assert statuses(reply) == ["pass", "fail", "fail", "pass"], reply
    assert data.run([])["profile"][0]["distinct_count"] == 1


def test_long_lists(data):
    data.execute("create table t as select i as a_id, i as b_id from range(3001) r(i)")
    data.execute("insert into t values (null, 1), (2, null), (null, 2)")
    pairs = [[i, i] for i in range(3000)] + [[None, 1], [2, None], ["x", 2]]
    names = {"column_A": "a_id", "column_B": "b_id"}
    values, paired = data.run(
        [
            data.check("values_to_be_in_set", column="a_id", value_set=[*range(3000)]),
            data.check("pair_values_to_be_in_set", **names, value_pairs_set=pairs),
        ]
    )["checks"]
    assert unexpected(values) == [3000]
    assert unexpected(paired) == [{"a_id": 3000, "b_id": 3000}, {"a_id": None, "b_id": 2}]


def test_a_comparison_too_large_for_memory(data, cli):
    """The file is the target and a table is the source. Together they are split on disk."""
    rows = "select i as id, i % 7 as part, repeat('x', 100) as filler from range(30000) r(i)"
    data.execute(f"create table s as {rows}")
    edited = "select id + 5 as id, if(id % 1000 = 0, 9, (id + 5) % 7) as part, filler from s"
    data.execute(f"copy ({edited}) to '{data.folder}/t.csv'")
    config = {"source": {"table": "s"}, "keys": ["id"]}
    suite = [
        data.check("comparison:records", **config),
        data.check("comparison:records", **config | {"keys": ["filler"]}),
    ]
    data.write("s.json", json.dumps(suite))
    flags = ["--suite", "s.json", "--failing-rows", "f.csv", "--json"]
    done = cli("check", "t.csv", *flags, env={"DUCKDB_PATH": data.path})
    found, repeated = (check["observed_value"] for check in json.loads(done.stdout)["checks"])
    counts = ["matched", "mismatched", "additional_in_source", "additional_in_target"]
    assert [found[name] for name in counts] == [29965, 30, 5, 5]
    assert "duplicate keys" in repeated["error"]
    assert len((data.folder / "f.csv").read_text().splitlines()) == 1 + 40


def test_checks_that_share_a_query_each_get_their_own_sample(data):
    """Some fail on most rows, and crowd out those that fail only on the last."""
    data.execute("create table t as select i as id, -i as amount from range(9000) r(i)")
    bounds = [*range(0, 9000, 70), 8990, 8998, 8999]
    checks = [data.check("values_to_be_between", column="id", max_value=b) for b in bounds]
    checks.append(data.check("values_to_be_between", column="amount", min_value=-8997))
    samples = [r["sample_failures"]["partial_unexpected_list"] for r in data.run(checks)["checks"]]
    assert samples == [*(list(range(b + 1, 9000))[:20] for b in bounds), [-8998, -8999]]
