"""The conformance suite on each engine but Spark, whose one test is in test_spark.py."""

import pytest

from engines import conformance

ON_SERVERS = [
    pytest.param(name, marks=pytest.mark.slow) for name in ("postgres", "through_dbt", "snowflake")
]
DIFFERING = {
    "postgres": [  # it has no TINYINT
        ("be_in_type_list", "positive_test_boolean_values"),
        ("be_of_type", "negative_test_sqlalchemy_floats_are_not_boolean"),
    ],
    "snowflake": [],
}


@pytest.mark.parametrize("requirement", conformance.ALL)
@pytest.mark.parametrize("engine", ["embedded", *ON_SERVERS])
def test_conforms(engine, requirement, request):
    requirement(request.getfixturevalue(engine))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgres", "snowflake"])
def test_great_expectations_cases_get_duckdbs_verdicts(engine, embedded, request):
    differing = conformance.differences_from_duckdb(request.getfixturevalue(engine), embedded)
    assert differing == DIFFERING[engine]
