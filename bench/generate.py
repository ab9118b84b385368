"""A seeded dbt project of any size that builds on DuckDB, for benchmarks."""

import random
from pathlib import Path

MODELS_PER_FOLDER = 50
COLUMNS = ["id", "customer_id", "status", "amount", "quantity", "created_on"]

SETTINGS = {
    "dbt_project.yml": """name: generated
profile: generated
flags: {send_anonymous_usage_stats: false}
vars: {statuses: [open, paid, void]}
models:
  generated:
    +materialized: view
    marts: {+materialized: table}
""",
    "profiles.yml": """generated:
  target: dev
  outputs:
    dev: {type: duckdb, path: generated.duckdb, threads: 1}
""",
    "macros/rounded.sql": """{% macro rounded(value, places=2) -%}
round({{ value }}, {{ places }})
{%- endmacro %}
""",
    "seeds/raw_events.csv": ",".join(COLUMNS)
    + "".join(f"\n{n},{n % 7},paid,{n}.5,{n % 3},2025-01-{n:02}" for n in range(1, 21)),
}

STAGING = """select
    id,
    customer_id,
    lower(status) as status,
    {{ rounded('amount * FACTOR') }} as amount,
    quantity,
    cast(created_on as date) as created_on
from {{ ref('raw_events') }}
"""

JOINED = """with earlier as (
    select * from {{ ref('LEFT') }}
),

other as (
    select id, amount from {{ ref('RIGHT') }}
)

select
    earlier.id,
    earlier.customer_id,
    earlier.status,
    earlier.amount + coalesce(other.amount, 0) / FACTOR as amount,
    earlier.quantity,
    earlier.created_on
from earlier
left join other on other.id = earlier.id
"""

MART = """{{ config(tags=['reporting']) }}

select
    min(id) as id,
    customer_id,
    max(status) as status,
    {%- for status in var('statuses') %}
    sum(case when status = '{{ status }}' then amount end) as {{ status }}_amount,
    {%- endfor %}
    {{ rounded('sum(amount) * FACTOR') }} as amount,
    sum(quantity) as quantity,
    min(created_on) as created_on
from {{ ref('LEFT') }}
group by customer_id
"""

LAYERS = [("staging", "stg", STAGING), ("intermediate", "int", JOINED), ("marts", "fct", MART)]


def properties(name: str, tested: bool) -> str:
    tests = "        data_tests: [unique, not_null]\n" if tested else ""
    return (
        f"  - name: {name}\n    description: One row for each event of {name}.\n    columns:\n"
        f"      - name: id\n        description: The key.\n{tests}"
        "      - name: amount\n        description: In euros.\n"
    )


def generate_project(folder: Path, models: int, tests: bool = True, seed: int = 1) -> list[Path]:
    """Writes the project, a third of it in each layer, and gives the models' files, parents first.

    A file's stem is its model's name. With `tests`, each model has two.
    """
    chance = random.Random(seed)
    files = dict(SETTINGS)
    paths: list[Path] = []
    parents: list[str] = []
    for number in range(models):
        layer, prefix, sql = LAYERS[number * len(LAYERS) // models]
        name, home = f"{prefix}_{number:04}", f"models/{layer}/area_{number // MODELS_PER_FOLDER}"
        sql = sql.replace("FACTOR", str(chance.randint(2, 99)))
        for hole in ("LEFT", "RIGHT") if parents else ():
            sql = sql.replace(hole, chance.choice(parents))
        files[f"{home}/{name}.sql"] = sql
        files.setdefault(f"{home}/schema.yml", "version: 2\n\nmodels:\n")
        files[f"{home}/schema.yml"] += properties(name, tests)
        paths.append(folder / home / f"{name}.sql")
        parents += [name] if layer != "marts" else []
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return paths
