"""Lineage of public projects, from their artifacts alone, against sqlglot's."""

import collections
import gzip
import json
import runpy

import pytest

from harness import ROOT, shared
from sql.cases import read_gzip

peer = runpy.run_path(str(ROOT / "bench/lineage_peer.py"))

ARTIFACTS = [
    "brooklyn-snowflake-v10",
    "colibri-starrocks-v12",
    "jaffle-bigquery-v7",
    "jaffle-duckdb-v12",
    "mdsbox-duckdb-v8",
    "shopify-postgres-v12",
]
CORPORA = [
    "colibri-bigquery",
    "colibri-databricks",
    "colibri-redshift",
    "flow-snowflake",
    "k12-bigquery",
]


def write_corpus(corpus, folder):
    """As the manifest and catalog that it was cut from."""
    manifest, catalog = {"nodes": {}, "sources": {}}, {"nodes": {}, "sources": {}}
    for relation in corpus["relations"]:
        key = relation["unique_id"]
        kind, package, *names = key.split(".")
        parts = (relation["relation_name"] or f"..{names[0]}").replace("`", "").replace('"', "")
        database, schema, alias = ["", *parts.split(".")][-3:]
        group = "sources" if kind == "source" else "nodes"
        manifest[group][key] = {
            **{"unique_id": key, "resource_type": kind, "package_name": package, "name": names[-1]},
            **{"database": database, "schema": schema, "compiled_code": relation["sql"]},
            **(
                {"source_name": names[0], "identifier": alias}
                if group == "sources"
                else {"alias": alias}
            ),
            "depends_on": {"nodes": relation["depends_on"] or []},
        }
        if relation["columns"]:
            columns = {n: {"name": n, "index": i} for i, n in enumerate(relation["columns"])}
            catalog[group][key] = {"unique_id": key, "columns": columns}
    for name, version, content in [("manifest", 12, manifest), ("catalog", 1, catalog)]:
        schema = f"https://schemas.getdbt.com/dbt/{name}/v{version}.json"
        content["metadata"] = {"dbt_schema_version": schema, "adapter_type": corpus["adapter"]}
        (folder / f"{name}.json").write_text(json.dumps(content))


def unpack(name, folder):
    if name in CORPORA:
        write_corpus(read_gzip(shared(f"sql-corpus/{name}.json.gz")), folder)
    else:
        for path in shared(f"artifacts/{name}").glob("*.gz"):
            (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))


def compare(client, folder):
    """Counts the columns that are equal, and those that we trace past where sqlglot stops."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    nodes = manifest["nodes"] | manifest["sources"]
    counts, differences = collections.Counter(), {}
    known = {}
    for model, expected in peer["project_origins"](folder, known).items():
        found = client.call(
            "column_lineage", model=model, depth=1, limit=100_000, target=str(folder)
        )
        ours = {}
        for edge in found["edges"]:
            if edge["kind"] != "condition":
                column = edge["to"].removeprefix(found["model"] + ".").lower()
                ours.setdefault(column, set()).add(edge["from"].lower())
        for column, origins in expected.items():
            if column == "*" or any(name == "*" for _, name in origins):
                continue
            mine = ours.get(column.lower(), set())
            theirs = {
                f"{label(nodes[table]) if table in nodes else table}.{name}".lower()
                for table, name in origins
                if table not in (peer["LOST"], model) and not is_own_table(nodes[model], table)
            }
            if mine == theirs:
                counts["equal"] += 1
            elif mine > theirs and all(
                is_only_home(nodes, known, model, origin, origins) for origin in mine - theirs
            ):
                counts["further"] += 1
            else:
                differences[f"{found['model']}.{column}"] = (mine - theirs, theirs - mine)
    return counts, differences


def is_only_home(nodes, known, model, origin, origins):
    """sqlglot reached that very name and could not place it, and no other parent can hold it."""
    table, name = origin.rsplit(".", 1)
    homes = {
        label(nodes[parent]).lower()
        for parent in nodes[model]["depends_on"]["nodes"]
        if not known.get(parent) or name in map(str.lower, known[parent])
    }
    return (peer["LOST"], name) in origins and homes == {table}


def is_own_table(node, table):
    return f".{table}".lower().endswith(f".{node['schema']}.{node['alias']}".lower())


def label(node):
    parts = [node.get("source_name"), node["name"], node.get("version") and f"v{node['version']}"]
    return ".".join(filter(None, parts))


# Where we differ, and why we are right.
DIFFERENT = {
    # EXCEPT takes no values from its right side, which we call a condition.
    "flow-snowflake": {
        "silver__get_tx.ACCOUNT_ID",
        "silver__get_tx.TX_ID",
        # sqlglot gives no origin for a column of a table function.
        "silver__indexer_tx._INSERTED_TIMESTAMP",
    },
    "mdsbox-duckdb-v8": {
        # sqlglot takes generate_series() for a table.
        "scenario_gen.scenario_id",
        # Their FROM has results_log and a CTE whose only column is elo_rating.
        "prep_results_log.favored_team",
        "prep_results_log.visiting_team_above_avg",
        "prep_results_log.home_team_above_avg",
    },
    # sqlglot stops at `response`, the alias of UNNEST(google_forms_responses.responses).
    "k12-bigquery": {"google_forms_edfi_survey_question_responses.values"},
}


@pytest.mark.parametrize("name", ARTIFACTS + CORPORA)
def test_origins_are_sqlglots(wire, tmp_path, name):
    unpack(name, tmp_path)
    counts, differences = compare(wire(tmp_path), tmp_path)
    assert set(differences) == DIFFERENT.get(name, set()), differences
    assert counts["equal"] > 9 * counts["further"]
