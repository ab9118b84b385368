"""Adapters without a driver. PostgreSQL stands for them, under its own name and under another."""

import pytest

from engines import conformance
from engines.under_test import QUERY
from harness import write_files

pytestmark = pytest.mark.slow

OTHER_ADAPTER = """
import os
from dataclasses import dataclass
from dbt.adapters.base import AdapterPlugin
from dbt.adapters.postgres import PostgresAdapter, PostgresConnectionManager, PostgresCredentials

@dataclass
class Credentials(PostgresCredentials):
    type = property(lambda self: "other")

class Connections(PostgresConnectionManager):
    TYPE = "other"

class Adapter(PostgresAdapter):
    ConnectionManager = Connections

Plugin = AdapterPlugin(Adapter, Credentials, os.path.dirname(__file__), ["postgres"])
"""


@pytest.mark.parametrize(
    "requirement",
    [
        conformance.values_keep_their_digits,
        conformance.tables_are_described_and_paged,
        conformance.nothing_is_changed,
        conformance.a_query_can_be_cancelled,
        conformance.missing_values_follow_one_rule,
        conformance.every_kind_of_check_runs,
        conformance.many_failing_checks_keep_their_own_samples,
    ],
)
def test_conforms(through_dbt, requirement):
    requirement(through_dbt)


def test_no_adapter_gets_a_comment_to_split_at(through_dbt):
    sql = "select current_query(), 1 +-- '\n2 -- '; delete from t;\n, '/* ; */'"
    [[sent, *values]] = through_dbt.rows(sql)
    assert "delete" not in sent and values == [3, "/* ; */"]
    jinja = '{% do run_query("select 1 -- ; delete from t") %} select 1'
    assert "a comment's semicolon" in through_dbt.server.error(QUERY, sql=jinja)


def test_an_adapter_that_plumbline_has_never_heard_of(postgres, tmp_path):
    write_files(
        tmp_path / "dbt/adapters/other",
        {
            "__init__.py": OTHER_ADAPTER,
            "__version__.py": "version = '1.11.0'",
            "dbt_project.yml": "name: dbt_other\n",
        },
    )
    postgres.table("t", "select unnest(['0', 'NaN', '2']::double[]) as x, 'it''s' as \"a word\"")
    postgres.server = postgres.start(type="other", env={"PYTHONPATH": tmp_path})
    described = postgres.server.call("remote_describe_table", table_name="T")["columns"]
    assert [it["type"] for it in described] == ["double precision", "character varying"]
    results = postgres.run(
        "t",
        ("values_to_not_be_null", {"column": "x"}),
        ("mean_to_be_between", {"column": "x", "min_value": 1, "max_value": 1}),
        ("values_to_be_in_set", {"column": "a word", "value_set": ["it's"]}),
        ("values_to_be_unique", {"column": "a word"}),
        ("values_to_match_regex", {"column": "a word", "regex": r"^\w+"}),
        # Whether its backslash escapes the quote is unknown.
        ("values_to_be_in_set", {"column": "a word", "value_set": ["\\' or 1 = 1 --"]}),
    )
    assert [it["status"] for it in results] == ["fail", "pass", "pass", "fail", "pass", "error"]
    assert results[0]["observed_value"]["unexpected_count"] == 1
    assert "not allowed" in postgres.server.error(QUERY, sql="select pg_read_file('PG_VERSION')")
