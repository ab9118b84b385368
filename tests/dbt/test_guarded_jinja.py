"""A caller's Jinja may read tables, and nothing else."""

import pytest

from harness import python_env, write_files

pytestmark = pytest.mark.slow

MACROS = """
{% macro reads_environment() %}{{ env_var('PRIVATE') }}{% endmacro %}
{% macro deletes() %}{% call statement('s') %}delete from orders{% endcall %}{% endmacro %}
"""
# It makes sure that the text goes to dbt, whatever plumbline could render by itself.
NEEDS_DBT = "{% do run_query('select 1') %}"
REFUSED = [
    "run_query('delete from orders')",
    "run_query('select 1; drop table orders')",
    "run_query(\"copy orders to 'out.csv'\")",
    "run_query(\"select content from read_text('profiles.yml')\").rows[0][0]",
    "run_query('select 1').to_csv('out.csv')",
    "deletes()",
    "adapter.execute('delete from orders')",
    "adapter.add_query('delete from orders')",
    "adapter.drop_relation(ref('orders'))",
    "env_var('PRIVATE')",
    "builtins.env_var('PRIVATE')",
    "context['env' ~ '_var']('PRIVATE')",
    "render(\"{{ env_var('PRIVATE') }}\")",
    "(context.maps[-1] if context.maps else context.context).env_var('PRIVATE')",
    "reads_environment()",
    "adapter.config.credentials",
    "adapter['config']",
    "(adapter | attr('config')).credentials",
    "'{0.config}'.format(adapter)",
    "ref.manifest.env_vars",
    "write('text')",
]


@pytest.mark.parametrize("version", ["dbt", "dbt-next"])
def test_a_callers_jinja(wire, built_shop, version):
    model = "select '{{ env_var(\"PRIVATE\") }}' as own"
    write_files(built_shop, {"macros/more.sql": MACROS, "models/own.sql": model})
    server = wire(
        built_shop, env={"PRIVATE": "hunter-two", "DBT_PATH": python_env(version) / "bin/dbt"}
    )

    def text_of(expression):
        sql = f"{NEEDS_DBT} select '{{% if execute %}}{{{{ {expression} }}}}{{% endif %}}' as a"
        return server.reply("remote_query_database", sql=f"{sql} -- {{{{ ref('orders') }}}}")

    for expression in REFUSED:
        reply = text_of(expression)
        assert reply.is_error and "Code: refused" in reply.text, (expression, reply.text)
        assert "hunter-two" not in reply.text
    assert not (built_shop / "out.csv").exists()

    for expression, expected in [
        ("run_query('select count(*) from orders').columns[0].values()[0] + 1", "81"),
        ("run_query('select 1.50::decimal(4, 2)')[0][0] * 2", "3.00"),
        ("run_query(\"select date '2020-02-03'\").rows[0][0].month", "2"),
        (
            "adapter.get_columns_in_relation(ref('orders')) | map(attribute='name') | first",
            "order_id",
        ),
        ("load_relation(ref('orders')).type", "table"),
        ("modules.datetime.date(2020, 1, 2).isoformat() ~ target.name", "2020-01-02dev"),
    ]:
        reply = text_of(expression)
        assert not reply.is_error and f"\n{expected}\n" in reply.text, (expression, reply.text)
