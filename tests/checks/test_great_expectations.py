"""Great Expectations' own test definitions, each of which must get its verdict here."""

import json
import re
from datetime import datetime

import duckdb
import pytest

from harness import shared

CASES = 406
TYPE_NAMES = {
    "double_precision": "double",
    "floattype": "float",
    "doubletype": "double",
    "decimaltype": "decimal(10, 5)",
    "integertype": "integer",
    "longtype": "bigint",
    "stringtype": "varchar",
    "nulltype": "varchar",
    "booleantype": "boolean",
    "timestamptype": "timestamp",
}

# The cases whose verdict belongs to another system, by the reason. Each must indeed differ.
NOT_APPLICABLE = {
    "Only SQL Server's LIKE has [character classes]": {
        "match_like_pattern": [
            "negative_test_insufficient_mostly_and_one_non_matching_value",
            "positive_test_exact_mostly_w_one_non_matching_value",
            "positive_test_column_name_has_space_mssql",
            "positive_test_sufficient_mostly_w_one_non_matching_value",
            "negative_test_one_missing_value_and_insufficent_mostly",
            "positive_test_one_missing_value_and_exact_mostly",
            "positive_test_one_missing_value_and_sufficent_mostly",
            "positive_test_match_characters_not_at_the_beginning_of_string",
        ],
        "match_like_pattern_list": [
            "basic_positive_test",
            "positive_test_with_multiple_like_patterns",
            "positive_test_with_match_on__any",
            "positive_test_column_name_has_space_and_match_on__any",
        ],
        "not_match_like_pattern_list": ["basic_negative_test"],
    },
    "They name dtypes of pandas, which no SQL engine has": {
        "be_of_type": [
            "dtype_object_and_type_object_still_has_aggregate_semantics",
            "dtype_object_and_type_object_still_has_aggregate_semantics_object_underscore",
            "dtype_object_and_type_object_still_has_aggregate_semantics_big_o",
            "positive_pandas_datetime_no_timezone",
            "positive_pandas_datetime_with_timezone_pd_022_pd_023",
        ]
    },
    "They need Python to guess that 1/2/2016 has the month first, and run on no SQL engine": {
        "be_increasing": ["positive_test_with_parse_strings_as_datetimes"],
        "be_greater_than_b": ["test_parse_strings_as_datetimes_and_mostly"],
    },
    "It expects a BigQuery loader to have stored NULL as the text None": {
        "be_unique": ["negative_case_all_null_values_bigquery_nones"]
    },
}


def inferred_type(values):
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return "boolean"
    if kinds == {int} or not values:
        return "integer"
    return "double" if kinds and kinds <= {int, float} else "varchar"


def cell(value, kind):
    if isinstance(value, bool):
        return str(int(value))
    if value is None or kind not in ("timestamp", "datetime"):
        return None if value is None else str(value)
    for spelling in ("%b %d %Y %H:%M:%S", "%m/%d/%Y"):
        try:
            return datetime.strptime(value, spelling).isoformat()
        except ValueError:
            pass
    return value


def create(database, name, columns, schema):
    selected, values = [], []
    for column, cells in columns.items():
        kind = schema.get(column, "").lower() or inferred_type(cells)
        kind = TYPE_NAMES.get(kind, kind)
        selected.append(f'unnest(?::varchar[])::{kind} as "{column}"')
        values.append([cell(value, kind) for value in cells])
    database.execute(f"create or replace table {name} as select {', '.join(selected)}", values)


def schema_for(dataset, case):
    """The column types that the case has on the SQL engine or Spark that it is written for."""
    schemas = dataset.get("schemas") or {}
    if case["title"] == "error_on_string-to-int_comparisons":
        return None  # the schemas would turn its strings into integers
    own = [engine for engine in case.get("only_for") or [] if engine != "pandas"]
    engines = [*own, "postgresql", "sqlite", "spark"]
    return next((engine for engine in engines if engine in schemas), None)


def expected_statuses(case):
    wanted = case["out"]
    if "traceback_substring" in wanted or "traceback_substring" in case.get("error", {}):
        return {"error"}
    return {True: {"pass"}, False: {"fail"}}[wanted["success"]]


def same(left, right, tolerance):
    if isinstance(right, dict):
        return all(same(left.get(key), right[key], tolerance) for key in right)
    if isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right, [tolerance] * len(left)))
    if isinstance(right, int | float) and left is not None:
        return float(left) == pytest.approx(right, rel=tolerance, abs=tolerance)
    return re.sub(r"(?<=\d)T", " ", str(left)) == re.sub(r"(?<=\d)T", " ", str(right))


def disagreement(case, result):
    wanted = case["out"] | case["out"].get("result", {})
    if result["status"] not in expected_statuses(case):
        return "verdict"
    if result["status"] == "error" or "pandas" in str(case.get("only_for", [])[-1:]):
        return None
    observed = result["observed_value"]
    if "observed_value" in wanted and not same(
        observed["observed_value"], wanted["observed_value"], case.get("tolerance", 1e-5)
    ):
        return "observed value"
    if "unexpected_list" in wanted and observed["unexpected_count"] != len(
        wanted["unexpected_list"]
    ):
        return "number of unexpected rows"
    return None


def load_tables(path, files):
    """Gives the cases by the table that they run on."""
    tables = {}
    with duckdb.connect(path) as database:
        for file in files:
            definition = json.loads(file.read_text())
            for dataset in definition["datasets"]:
                columns, names = dataset["data"], {}
                if isinstance(columns, list):
                    for other in columns:
                        create(database, other["dataset_name"], other["data"], {})
                    columns = columns[0]["data"]
                for case in dataset["tests"]:
                    engine = schema_for(dataset, case)
                    if engine not in names:
                        names[engine] = f"t{len(tables)}"
                        create(
                            database,
                            names[engine],
                            columns,
                            dataset["schemas"][engine] if engine else {},
                        )
                    check = {
                        "expectation_type": definition["expectation_type"],
                        "config": case["in"],
                    }
                    tables.setdefault(names[engine], []).append((file.stem, case, check))
    return tables


def test_every_case_gets_its_verdict(data):
    tables = load_tables(data.path, sorted(shared("gx-cases").glob("*/*.json")))
    differing = []
    for table, cases in tables.items():
        results = data.run([check for _, _, check in cases], table)["checks"]
        for (file, case, _), result in zip(cases, results, strict=True):
            if what := disagreement(case, result):
                differing.append((file.split("_to_")[1], case["title"], what))
    assert sum(len(cases) for cases in tables.values()) == CASES
    excused = [
        (file, title)
        for files in NOT_APPLICABLE.values()
        for file, titles in files.items()
        for title in titles
    ]
    assert [case for case in differing if case[:2] not in excused] == []
    assert sorted(case[:2] for case in differing) == sorted(excused)
