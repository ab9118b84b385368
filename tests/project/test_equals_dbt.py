"""The index, relation names, rendered SQL and line maps against a real `dbt compile`."""

import json
import random
import re

import pytest
import yaml

PROJECT = """
name: p
profile: p
quoting: {database: false}
vars:
  tables: [plain, renamed]
  indirect: "{{ ref('plain') }}"
  since: 2020-01-31
  shared: everywhere
  stamped: "{{ run_started_at.year }} {{ ref('crlf') }}"
  kit: {shared: for the kit}
models:
  p:
    +tags: all
    finance:
      +schema: "{{ 'money' if target.name == 'dev' else 'other' }}"
      off_by_project: {+enabled: "{{ var('on', false) | as_bool }}"}
  kit:
    kit_model: {+alias: overruled}
seeds: {+schema: raw}
"""

PROPERTIES = """
sources:
  - name: shop
    schema: "{{ env_var('RAW_SCHEMA', 'landing') }}"
    quoting: {identifier: false}
    tables: [{name: orders, identifier: ORDERS_V1}, {name: people}]
  - name: lake
    meta: {external_location: "data/{name}.parquet"}
    tables:
      - name: events
      - name: logs
        config: {external_location: "read_csv('{schema}/{identifier}.csv')"}
models:
  - name: by_yaml
    config: {materialized: table, alias: from_yaml}
  - name: priced
    latest_version: 2
    versions: [{v: 1}, {v: 2}, {v: 2.5, defined_in: priced_next, config: {schema: next}}]
snapshots:
  - name: yaml_history
    relation: source('shop', 'people')
    config: {unique_key: id, strategy: check, check_cols: all, schema: history}
exposures:
  - {name: board, type: dashboard, owner: {name: a}, depends_on: ["ref('priced', v=1)"]}
"""

MACROS = """
Text outside a macro is ignored.
{% macro columns(names, prefix='') -%}
    {%- for name in names %}
    {{ prefix ~ name }}{{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}
{% macro source_of(name) %}{{ return(source('shop', name)) }}{% endmacro %}
{% macro spare() %}{{ varargs }} {{ kwargs }}{% endmacro %}
{% macro default__greeting() %}'from the project'{% endmacro %}
"""

MODELS = {
    "plain": "\r\n\r\nselect 1 as id,\r\n  2 as b\r\n",
    "crlf": "\r\nselect\r\n  {{ 1 + 1 }} as id\r\n",
    "renamed": "{{ config(alias='Other Name', database='p', schema=' x ') }}\nselect '{{ this }}'",
    "by_yaml": "select '{{ this.identifier }} {{ config.get('materialized') }} {{ model.name }}'",
    "finance/revenue": "select * from {{ source('shop', 'orders') }}, {{ source_of('people') }}",
    "finance/off_by_project": "select 1",
    "off": "{{ config(enabled=false) }} select * from {{ ref('nowhere') }}",
    "lake": "from {{ source('lake', 'events') }}, {{ source('lake', 'logs') }}",
    "priced_v1": "select 1",
    "priced": "select 2",
    "priced_next": "select 3",
    "versions": "from {{ ref('priced') }}, {{ ref('priced', v=1) }}, {{ "
    "ref('priced', version=2.5) }}",
    "looped": "{% for t in var('tables') %}\nfrom {{ ref(t) }}\n{% endfor %} {{ var('indirect') }}",
    "commented": "{# {{ ref('off') }} #}\n-- {{ ref('plain') }}\n{% if false %}{{ "
    "ref('x') }}{% endif %}",
    "hooked": "{{ config(post_hook=\"select * from {{ ref('crlf') }}\") }} select "
    "'{{ var('since') }}'",
    "grows": "{{ config(materialized='incremental') }}\nselect 1\n{% if "
    "is_incremental() %}x{% endif %}",
    "inner": "{{ config(materialized='ephemeral') }}\nselect * from {{ ref('rows') }} -- last",
    "middle": "{{ config(materialized='ephemeral', alias='mid') }}\nfrom {{ ref('inner') }}",
    "no_with": "-- first\nselect *\nfrom {{ ref('middle') }}, {{ ref('inner') }}",
    "has_with": "/* with */\nWITH  a as (from {{ ref('middle') }})\nselect *\nfrom a",
    "recursive": "with recursive\na as (from {{ ref('inner') }}) from a",
    "macros": "select {{ columns(['a', 'b'], prefix='t.') }}, {{ spare(1, k=2) }}, "
    "{{ kit.greeting() }}",
    "builtin": "select {{ dbt.concat(['a', 'b']) }}, {{ dbt.hash('a') }}, {{ "
    "type_string() }}, {{ dbt.type_numeric() }},\n"
    "{{ dbt.dateadd('day', 1, 'd') }}, {{ adapter.quote('a b') }}, {{ "
    "dbt.date_trunc('day', 'd') }}",
    "packaged": "from {{ ref('kit', 'kit_model') }}, {{ ref('history') }}, {{ "
    "ref('yaml_history') }}",
    "stamped": "select '{{ var('stamped') }}'",
    "introspects": "{% set cols = adapter.get_columns_in_relation(ref('plain')) %}\n"
    "select {{ cols | length }} as n,\n  {{ columns(['a', 'b']) }},\n  1 as last_one\n"
    "from {{ ref('no_with') }}, {{ ref('inner') }}\nwhere true",
}

FILES = {
    "dbt_project.yml": PROJECT,
    "packages.yml": "packages: [{local: kit}]",
    "models/properties.yml": PROPERTIES,
    "models/scored.py": "def model(dbt, session):\n    # dbt.ref('off')\n"
    '    dbt.config(alias="py")\n    return dbt.ref(\n        "plain",  # why\n    )\n',
    "models/drafts/ignored.sql": "{{ broken",
    ".dbtignore": "# not yet\ndrafts/\n",
    "macros/all.sql": MACROS,
    "seeds/rows.csv": "id\n1\n",
    "snapshots/file.sql": "{% snapshot history %}\n{{ config(target_schema='kept', "
    "unique_key='id', "
    "strategy='check', check_cols='all') }}\nfrom {{ ref('plain') }}\n{% endsnapshot %}",
    "tests/sums.sql": "from {{ ref('plain') }} where false",
    "dbt_packages/kit/dbt_project.yml": "name: kit\nvars: {shared: unused, own: kit's own}",
    "dbt_packages/kit/models/kit_model.sql": "{{ config(alias='mine') }}"
    "select '{{ var('shared') }} {{ var('own') }}', {{ greeting() }}",
    "dbt_packages/kit/macros/greeting.sql": "{% macro greeting() %}"
    "{{ return(adapter.dispatch('greeting', 'kit')()) }}{% endmacro %}"
    "{% macro duckdb__greeting() %}'from the kit'{% endmacro %}",
} | {f"models/{name}.sql": sql for name, sql in MODELS.items()}

OWN_NAMING = """
{% macro generate_schema_name(custom_schema_name, node) -%}
    {%- if node is mapping or node.resource_type == 'seed' %}{{ custom_schema_name | trim }}
    {%- elif node.fqn | length > 2 %}{{ node.fqn[1] }}_{{ node.config.materialized }}
    {%- else %}{{ generate_schema_name_for_env(custom_schema_name, node) }}{% endif %}
{%- endmacro %}
{% macro duckdb__generate_alias_name(custom_alias_name=none, node=none) -%}
    t_{{ dbt.default__generate_alias_name(custom_alias_name, node) | trim | lower }}
{%- endmacro %}
{% macro ref() %}{{ return(builtins.ref(*varargs, **kwargs)) }}{% endmacro %}
"""


@pytest.mark.slow
@pytest.mark.parametrize("naming", ["", OWN_NAMING], ids=["dbt's naming", "own naming"])
def test_everything_equals_what_dbt_compiles(project, probe, dbt, naming):
    folder = project(FILES | {"macros/naming.sql": naming})
    ours = probe("nodes", cwd=folder)
    done = dbt("compile", "--no-populate-cache", cwd=folder)
    assert done.returncode == 0, done.stdout
    manifest = json.loads((folder / "target/manifest.json").read_text())
    theirs = manifest["nodes"] | manifest["sources"] | manifest["exposures"]

    assert {name for name, node in ours.items() if node["enabled"]} == set(theirs)
    assert set(ours) - set(theirs) == set(manifest["disabled"])
    for name, node in theirs.items():
        assert sorted(ours[name]["parents"]) == sorted(manifest["parent_map"][name]), name
        assert not ours[name]["unknown_refs"], name
        if node["resource_type"] == "model":
            assert ours[name]["materialized"] == node["config"]["materialized"], name
        if node.get("relation_name") and node["resource_type"] != "source":
            assert ours[name]["relation"] == node["relation_name"], name
        if node.get("compiled_code") and "declined" not in ours[name]:
            assert ours[name]["sql"] == node["compiled_code"], name
    declined = {name for name, node in theirs.items() if node.get("compiled_code")}
    declined = {name for name in declined if "declined" in ours[name]}
    assert declined == {"model.p.scored", "model.p.stamped", "model.p.introspects"}

    compiled = theirs["model.p.introspects"]["compiled_code"]
    (aligned,) = probe("align", [{"source": MODELS["introspects"], "compiled": compiled}])
    lines = dict(zip(compiled.split("\n"), aligned["lines"], strict=True))
    assert [lines[text] for text in ("    b,", "  1 as last_one", "where true")] == [3, 4, 6]
    assert [line for text, line in lines.items() if text.endswith("-- last")] == [0]


NUMBERED = """

{{ config(tags=['a']) }}
{% set names = ['a',
                'b'] %}
select -- line 6
    {%- for name in names %}
    {{ name }}_total, -- line 8
    {#- a comment
        of two lines #}
    {%- endfor %}
    {{ columns(names) }}, -- line 12
    misspelt -- line 13
from {{ ref('inner') }} -- line 14
where true -- line 15
"""


def test_each_line_of_sql_leads_to_its_line_of_the_file(project, probe):
    folder = project(FILES | {"models/numbered.sql": NUMBERED})
    native = probe("nodes", cwd=folder)["model.p.numbered"]
    (aligned,) = probe("align", [{"source": NUMBERED, "compiled": native["sql"]}])
    for answer in (native, aligned):
        pairs = zip(answer["sql"].split("\n"), answer["lines"], strict=True)
        marked = [(re.search(r"^[^)].*-- line (\d+)", text), line) for text, line in pairs]
        found = [(int(mark[1]), line) for mark, line in marked if mark]
        assert found == [(number, number) for number in (8, 8, 12, 13, 14, 15)]


@pytest.mark.parametrize(
    ("output", "relation"),
    [
        ("{type: postgres, dbname: db, schema: s}", '"db"."s"."m"'),
        ("{type: snowflake, database: db, schema: s}", "db.s.m"),
        ("{type: bigquery, project: db, dataset: s}", "`db`.`s`.`m`"),
        ("{type: spark, schema: s}", "s.m"),
        ("{type: duckdb, path: data/my.file.duckdb}", '"my"."main"."m"'),
        ("{type: duckdb}", '"memory"."main"."m"'),
        ("{type: unheard_of, schema: s}", None),
    ],
)
def test_each_adapter_quotes_in_its_way_or_is_declined(project, probe, output, relation):
    folder = project({"profiles.yml": f"p: {{outputs: {{dev: {output}}}}}", "models/m.sql": ""})
    assert probe("nodes", cwd=folder)["model.p.m"].get("relation") == relation


@pytest.mark.parametrize(
    "model",
    [
        "{{ config(schema=modules.re.sub('a', 'b', 'c')) }}",
        "{% if flags.WHICH == 'run' %}{{ config(alias='x') }}{% endif %}",
        "{{ choose() }}",
    ],
)
def test_a_name_that_only_dbt_can_work_out_is_not_guessed(project, probe, model):
    macro = "{% macro choose() %}{{ config(alias=invocation_id) }}{% endmacro %}"
    files = {"models/m.sql": model, "models/child.sql": "{{ ref('m') }}", "macros/m.sql": macro}
    nodes = probe("nodes", cwd=project(files))
    assert "relation" not in nodes["model.p.m"]
    assert "only dbt can name the table of m" in nodes["model.p.child"]["declined"]


@pytest.mark.parametrize(
    ("path", "old", "new", "changed"),
    [
        ("models/plain.sql", "2 as b", "3 as b", {"plain"}),
        ("macros/all.sql", "prefix ~ name", "name ~ prefix", {"macros", "introspects"}),
        ("macros/all.sql", "is ignored", "is still ignored", set()),
        ("dbt_project.yml", "2020-01-31", "2021-01-31", {"hooked"}),
        ("dbt_project.yml", "'money'", "'cash'", {"revenue", "off_by_project"}),
        ("seeds/rows.csv", "1", "2", {"rows"}),
    ],
)
def test_a_fingerprint_changes_with_what_is_built(project, probe, path, old, new, changed):
    before = probe("nodes", cwd=project(FILES))
    after = probe("nodes", cwd=project(FILES | {path: FILES[path].replace(old, new)}))
    differing = [
        name for name in before if before[name]["fingerprint"] != after[name]["fingerprint"]
    ]
    assert {name.split(".")[2] for name in differing} == changed


def test_yaml_of_the_wrong_shape_never_crashes(project, wire):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    chance = random.Random(3)
    odd = [None, 7, True, "", "{{", "{{ x }}", "{{ [] }}", [], [None], [[1]], {}, {"name": None}]
    folder = project(FILES)
    server = wire(folder)
    for _ in range(60):
        for path in ("dbt_project.yml", "models/properties.yml"):
            document = yaml.safe_load(FILES[path])
            for owner, key in chance.sample(list(places(document))[2:], 5):
                owner[key] = chance.choice(odd)
            (folder / path).write_text(yaml.safe_dump(document))
        assert server.call("project_overview")["counts"]["models"] > 10
        for name in ("lake", "versions", "packaged"):
            assert server.call("discovery_model_details", model_name=name)["content"]
