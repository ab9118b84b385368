"""The column_lineage tool on projects' own files."""

import json

import pytest

from harness import shared, write_files
from sql.cases import read_gzip

SETTINGS = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
}
SHOP = {
    "seeds/raw_payments.csv": "id,order_id,method,amount,note\n1,1,card,100,x\n",
    "models/stg_payments.sql": """with source as (
    {#- The seed stands in for a source. #}
    select * from {{ ref('raw_payments') }}
)
select id as payment_id, order_id, method, note,
    amount / 100 as amount
from source
""",
    "models/orders.sql": """with payments as (select * from {{ ref('stg_payments') }}),
unused as (select note from payments)
select order_id,
    {% for method in ['card', 'gift'] %}
    sum(case when method = '{{ method }}' then amount end) as {{ method }}_amount,
    {% endfor %}
    sum(amount) -- in euros
        as total
from payments
where payment_id > 0
group by 1
""",
    "models/report.sql": "select total as revenue, 1 as one from {{ ref('orders') }}",
    "models/schema.yml": """models:
  - name: orders
    columns:
      - {name: total, data_tests: [not_null]}
      - name: order_id
        data_tests: [{relationships: {to: "ref('stg_payments')", field: order_id}}]
exposures:
  - {name: board, type: dashboard, owner: {name: Team}, depends_on: ["ref('report')"]}
""",
    "tests/positive.sql": "select 1 from {{ ref('orders') }} where total < 0",
}


@pytest.fixture
def project(tmp_path):
    def write(files):
        write_files(tmp_path / "project", SETTINGS | files)
        return tmp_path / "project"

    return write


def edges(result, *more):
    return [tuple(edge[key] for key in ("from", "to", *more)) for edge in result["edges"]]


def effects(entries):
    return {(entry["name"], entry["through"]) for entry in entries}


def reasons(result):
    return {gap["model"]: gap["reason"] for gap in result["unresolved"]}


def test_upstream_leads_to_the_seed_with_lines_of_the_files(connect, project):
    result = connect(project(SHOP)).call("column_lineage", model="report", column="REVENUE")
    assert edges(result, "kind", "expression", "line") == [
        ("orders.total", "report.revenue", "copy", "total", 1),
        ("stg_payments.amount", "orders.total", "derived", "sum(amount)", 7),
        ("stg_payments.payment_id", "orders.total", "condition", "payment_id > 0", 10),
        ("stg_payments.order_id", "orders.total", "condition", "group by 1", 11),
        ("raw_payments.amount", "stg_payments.amount", "derived", "amount / 100", 6),
    ]
    assert result["edges"][1]["file"] == "models/orders.sql"
    assert result["unresolved"] == []
    assert effects(result["tests"]) == {("not_null", "column")}


def test_a_star_traces_the_whole_project(wire, project):
    client = wire(project(SHOP))
    each = [
        client.call("column_lineage", model=name, depth=1)
        for name in ("stg_payments", "orders", "report")
    ]
    assert sorted(edges(client.call("column_lineage", model="*"))) == sorted(
        edge for result in each for edge in edges(result)
    )


def test_jaffle_shop(wire, project):
    manifest = read_gzip(shared("artifacts/jaffle-bigquery-v7/manifest.json.gz"))
    files = {
        node["original_file_path"]: node["raw_code"]
        for node in manifest["nodes"].values()
        if node["resource_type"] == "model"
    }
    files["seeds/raw_customers.csv"] = "id,first_name,last_name\n"
    files["seeds/raw_orders.csv"] = "id,user_id,order_date,status\n"
    files["seeds/raw_payments.csv"] = "id,order_id,payment_method,amount\n"
    result = wire(project(files)).call(
        "column_lineage", model="customers", column="customer_lifetime_value"
    )
    assert [edge for edge in edges(result, "kind", "line") if "condition" not in edge] == [
        ("stg_payments.amount", "customers.customer_lifetime_value", "derived", 37),
        ("raw_payments.amount", "stg_payments.amount", "derived", 19),
    ]


def test_downstream_finds_columns_tests_and_exposures(wire, project):
    client = wire(project(SHOP))

    def down(column, **more):
        return client.call(
            "column_lineage", model="stg_payments", column=column, direction="downstream", **more
        )

    amount = down("amount")
    assert edges(amount, "line") == [
        ("stg_payments.amount", "orders.card_amount", 5),
        ("stg_payments.amount", "orders.gift_amount", 5),
        ("stg_payments.amount", "orders.total", 7),
        ("orders.total", "report.revenue", 1),
    ]
    assert effects(amount["tests"]) == {("not_null", "column"), ("positive", "column")}
    assert amount["exposures"] == [{"name": "board", "model": "report", "through": "column"}]

    filtering = down("payment_id")
    assert edges(filtering, "kind") == [("stg_payments.payment_id", "orders.*", "condition")]
    assert effects(filtering["exposures"]) == {("board", "rows")}
    assert {test["through"] for test in filtering["tests"]} == {"rows"}

    assert down("method")["exposures"] == []
    assert ("relationships", "column") in effects(down("order_id", depth=1)["tests"])
    assert "depth" in down("amount", depth=1)["notes"][0]
    assert [(m["model"], m["line"]) for m in down("note")["mentions"]] == [("orders", 2)]


def test_an_edit_shows_at_once_and_a_broken_use_is_placed(wire, project):
    folder = project(SHOP)
    client = wire(folder)
    assert client.call("column_lineage", model="orders")["unresolved"] == []
    project(
        {"models/stg_payments.sql": SHOP["models/stg_payments.sql"].replace("as amount", "as paid")}
    )
    result = client.call("column_lineage", model="orders", column="total")
    assert [
        gap["reason"] for gap in result["unresolved"] if gap["reason"].startswith("line 7")
    ] == ["line 7: there is no column amount"]
    project({"models/stg_payments.sql": SHOP["models/stg_payments.sql"]})
    assert client.call("column_lineage", model="orders")["unresolved"] == []


def test_a_quoted_column_through_an_ephemeral_model_into_a_union(wire, project):
    files = {f"seeds/{name}.csv": "ID,other\n1,2\n" for name in "abc"}
    files["models/passing.sql"] = """{{ config(materialized='ephemeral') }}
        select "ID" from {{ ref('a') }}"""
    files["models/stacked.sql"] = """select "ID" from {{ ref('passing') }}
        union all select "ID" from {{ ref('b') }} union all select "ID" from {{ ref('c') }}"""
    result = wire(project(files)).call("column_lineage", model="stacked", column="ID")
    assert set(edges(result)) == {
        ("passing.ID", "stacked.ID"),
        ("a.ID", "passing.ID"),
        ("b.ID", "stacked.ID"),
        ("c.ID", "stacked.ID"),
    }


def test_what_cannot_be_traced_is_unresolved_and_the_rest_answers(wire, project):
    files = SHOP | {
        "models/broken.sql": "select total\nfrom {{ ref('orders') }} where",
        "models/learned.py": "def model(dbt, session):\n    return dbt.ref('orders')\n",
        "models/below.sql": "select score from {{ ref('learned') }}",
        "models/asking.sql": "{% do run_query('select 1') %} select 1 from {{ ref('orders') }}",
        "models/more.yml": "models: [{name: below, columns: [{name: score, tests: [unique]}]}]",
    }
    client = wire(project(files), "--read-only")
    down = client.call("column_lineage", model="orders", column="total", direction="downstream")
    assert edges(down) == [("orders.total", "report.revenue")]
    assert set(reasons(down)) == {"broken", "learned", "asking"}
    assert "does not parse at line 2" in reasons(down)["broken"]
    assert ("unique", "unresolved") in effects(down["tests"])
    up = client.call("column_lineage", model="below", column="score")
    assert edges(up) == [("learned.score", "below.score")]
    assert reasons(up) == {"learned": "it is a Python model"}


def test_a_source_without_a_catalog_is_traced_through_stars(wire, project):
    files = {
        "models/sources.yml": "sources: [{name: raw, tables: [{name: people}]}]",
        "models/base.sql": "select * exclude (secret) from {{ source('raw', 'people') }}",
        "models/named.sql": "select upper(base.city) as city from {{ ref('base') }}",
    }
    client = wire(project(files))
    path = {("base.city", "named.city"), ("raw.people.city", "base.city")}
    up = client.call("column_lineage", model="named", column="city")
    assert (set(edges(up)), up["unresolved"]) == (path, [])
    down = {"model": "raw.people", "direction": "downstream"}
    assert set(edges(client.call("column_lineage", column="city", **down))) == path
    assert edges(client.call("column_lineage", column="secret", **down)) == []
    assert "dbt docs generate" in reasons(client.call("column_lineage", model="base"))["base"]


def test_incremental_models_and_snapshots(wire, project):
    files = {
        "seeds/events.csv": "id,loaded,size\n1,2,3\n",
        "models/recent.sql": """{{ config(materialized='incremental', unique_key='id') }}
            select id, size from {{ ref('events') }}
            {% if is_incremental() %}
            where loaded > (select max(size) from {{ this }})
            {% endif %}""",
        "snapshots/history.sql": """{% snapshot history %}
            {{ config(unique_key='id', strategy='timestamp', updated_at='loaded') }}
            select * from {{ ref('events') }}
            {% endsnapshot %}""",
        "snapshots/more.yml": """snapshots:
          - name: declared
            relation: ref('events')
            config: {unique_key: id, strategy: check, check_cols: [gone]}""",
    }
    result = wire(project(files), "--read-only").call(
        "column_lineage", model="events", column="loaded", direction="downstream"
    )
    assert {to for _, to in edges(result)} == {
        *("recent.*", "history.loaded", "declared.loaded"),
        *("history.dbt_updated_at", "history.dbt_valid_from", "history.dbt_valid_to"),
    }
    assert reasons(result) == {"declared": "its check_cols, gone, is no column of it"}


def test_a_table_that_is_spelt_out_is_not_the_model_of_its_name(wire, project):
    client = wire(project({"models/people.sql": 'select id from "crm"."People"'}))
    assert edges(client.call("column_lineage", model="people")) == [("crm.People.id", "people.id")]


@pytest.mark.parametrize(
    ("text", "config"),
    [
        ('\ufeffid,"a ""b"", c"\r\n1,2\r\n', ""),
        ('id;a "b", c\n', "seeds: {+delimiter: ';'}\n"),
    ],
)
def test_a_seeds_header_is_read_as_dbt_reads_it(wire, project, text, config):
    folder = project(
        {
            "dbt_project.yml": SETTINGS["dbt_project.yml"] + config,
            "seeds/s.csv": text,
            "models/m.sql": "from {{ ref('s') }}",
        }
    )
    result = wire(folder).call("column_lineage", model="m")
    assert [origin for origin, _ in edges(result)] == ["s.id", 's.a "b", c']


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id;size\n1;2\n", "delimiter"),
        ("A title\nA note\nid,size\n", "header"),
        ("", "header"),
        ("i\0d\0", "UTF-8"),
    ],
)
def test_a_seed_that_dbt_would_misread_is_unresolved(wire, project, text, cause):
    folder = project({"seeds/s.csv": text, "models/m.sql": "select id from {{ ref('s') }}"})
    assert cause in reasons(wire(folder).call("column_lineage", model="m"))["s"]


def test_a_cycle_of_refs_ends(wire, project):
    files = {f"models/{a}.sql": f"select id from {{{{ ref('{b}') }}}}" for a, b in ("ab", "ba")}
    result = wire(project(files)).call("column_lineage", model="a", column="id")
    assert edges(result) == [("b.id", "a.id"), ("a.id", "b.id")]


def test_a_whole_model_affects_a_reader_that_only_counts_its_rows(wire, project):
    files = SHOP | {"models/report.sql": "select count(*) as orders from {{ ref('orders') }}"}
    result = wire(project(files)).call("column_lineage", model="orders", direction="downstream")
    assert effects(result["exposures"]) == {("board", "rows")}


def test_the_time_of_the_run_needs_no_dbt(wire, project):
    sql = "select total, '{{ run_started_at }}' as built from {{ ref('orders') }}"
    client = wire(project(SHOP | {"models/report.sql": sql}), "--read-only")
    assert client.call("column_lineage", model="report")["unresolved"] == []


def test_unknown_names_come_with_the_nearest(wire, project):
    client = wire(project(SHOP))
    assert "total" in client.error("column_lineage", model="orders", column="totl")
    assert "orders" in client.error("column_lineage", model="order")


def test_a_large_answer_is_paged(wire, project):
    columns = [f"column_{n}" for n in range(600)]
    tested = json.dumps([{"name": name, "tests": ["not_null"]} for name in columns])
    files = {
        "seeds/wide.csv": ",".join(columns) + "\n",
        "models/copy.sql": "from {{ ref('wide') }}",
        "models/schema.yml": f"models: [{{name: copy, columns: {tested}}}]",
    }
    client = wire(project(files))
    reply = client.reply("column_lineage", model="copy")
    first = reply.structured
    assert len(reply.text) < 25_000
    assert (first["total"], first["truncated"], first["counts"]["tests"]) == (600, True, 600)
    rest = client.call("column_lineage", model="copy", offset=len(first["edges"]), limit=600)
    assert (len(first["edges"] + rest["edges"]), len(rest["tests"])) == (600, 600)


def test_the_command_line_draws_a_tree(cli, project):
    assert cli("column_lineage", "stg_payments", "amount", cwd=project(SHOP)).stdout == (
        "stg_payments.amount\n"
        "└─ raw_payments.amount  derived: amount / 100  models/stg_payments.sql:6\n"
    )


@pytest.mark.slow
def test_jinja_that_needs_dbt_comes_from_a_current_manifest_or_else_from_dbt(wire, project, dbt):
    macro = """{% macro asked() %}
        {{ run_query("select 'COLUMN'")[0][0] if execute else 1 }}{% endmacro %}"""
    folder = project(
        {
            "models/base.sql": "{{ config(materialized='ephemeral') }} select 1 as a, 2 as b",
            "models/picked.sql": "select\n\n  {{ asked() }} as picked\nfrom {{ ref('base') }}",
            "macros/asked.sql": macro.replace("COLUMN", "a"),
        }
    )
    dbt("compile", cwd=folder)
    without_dbt = wire(folder, "--read-only")
    result = without_dbt.call("column_lineage", model="picked")
    assert edges(result, "line") == [("base.a", "picked.picked", 3)]
    project({"macros/asked.sql": macro.replace("COLUMN", "b")})
    assert "only dbt" in reasons(without_dbt.call("column_lineage", model="picked"))["picked"]
    assert edges(wire(folder).call("column_lineage", model="picked")) == [
        ("base.b", "picked.picked")
    ]
