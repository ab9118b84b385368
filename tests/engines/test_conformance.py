"""The conformance suite on the engines that have no file of their own for it."""

import pytest

from engines import conformance

ON_SERVERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("postgres", "snowflake")]
NO_TINYINT = [
    ("be_in_type_list", "positive_test_boolean_values"),
    ("be_of_type", "negative_test_sqlalchemy_floats_are_not_boolean"),
]


@pytest.mark.parametrize("requirement", conformance.ALL)
@pytest.mark.parametrize("engine", ["embedded", *ON_SERVERS])
def test_conforms(engine, requirement, request):
    requirement(request.getfixturevalue(engine))


@pytest.mark.parametrize("name", ["embedded", ON_SERVERS[0]])
def test_an_engines_own_reading_of_text_changes_no_verdict(name, request):
    engine = request.getfixturevalue(name)
    json = ("values_to_be_json_parseable", {})
    by_ten = ("values_to_be_between", {"max_value": "2024-01-01T10:00:00Z"})
    cases = [
        *((text, json, "fail") for text in ("[1, ]", '{"a": 1,}', "NaN", '["a", -Infinity]')),
        ('["nan", "\\",]", null]', json, "pass"),
        ("a\nb", ("values_to_match_regex", {"regex": "(?m)a$[^x]^b"}), "pass"),
        ("a\nb", ("values_to_match_regex", {"regex": "(?ms)a.^b"}), "pass"),
        ("2024-01-01 10:00:00 PM", by_ten, "error"),
        ("2024-01-01 10:00:00 America/New_York", by_ten, "error"),
        ("2024-01-01 10:00:00-02:00 ", by_ten, "fail"),
        ("2024-01-01 10:00:00 UTC", by_ten, "pass"),
        ("2024-01-01T10:00:00.000Z", by_ten, "pass"),
    ]
    engine.table("t", "select " + ", ".join(f"'{it[0]}' as c{i}" for i, it in enumerate(cases)))
    checks = [(it[1][0], it[1][1] | {"column": f"c{i}"}) for i, it in enumerate(cases)]
    assert engine.statuses("t", *checks) == [it[2] for it in cases]


@pytest.mark.slow
def test_small_floats_are_added_in_full(postgres):
    postgres.table("t", "select unnest([16777216, 1, 1]::float[]) as x")
    total = {"column": "x", "min_value": 16777218, "max_value": 16777218}
    assert postgres.statuses("t", ("sum_to_be_between", total)) == ["pass"]


@pytest.mark.slow
def test_great_expectations_cases_get_duckdbs_verdicts_on_postgres(postgres, embedded):
    assert conformance.differences_from_duckdb(postgres, embedded) == NO_TINYINT
