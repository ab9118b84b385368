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


@pytest.mark.slow
def test_great_expectations_cases_get_duckdbs_verdicts_on_postgres(postgres, embedded):
    assert conformance.differences_from_duckdb(postgres, embedded) == NO_TINYINT
