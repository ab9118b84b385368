"""Column lineage by sqlglot: the peer of bench/lineage.py, and the oracle of tests/sql.

`python lineage_peer.py FOLDER` prints the seconds that it takes on that folder's artifacts.
"""

import graphlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage

EPHEMERAL = "__dbt__cte__"
# By column: each table, as an id or else as written, with its column in lower case. Where sqlglot
# loses the trail, at UNNEST or at a name that it cannot place, the table is LOST.
Origins = dict[str, set[tuple[str, str]]]
LOST = "?"


def table_names(node: dict[str, Any]) -> list[str]:
    name = node.get("alias") or node.get("identifier") or node["name"]
    names = [f"{node.get('schema')}.{name}", f".{EPHEMERAL}{name}"]
    file = (node.get("relation_name") or "").strip("'")  # dbt-duckdb's external sources
    return [name.lower() for name in (*names, f".{file}")]


def origins_of(
    sql: str, dialect: str, parents: dict[str, str], columns: dict[str, list[str]]
) -> Origins:
    """`parents` gives ids by table name. An inlined ephemeral model counts as a table."""
    query: Any = sqlglot.parse_one(sql, dialect=dialect)
    for cte in [cte for cte in query.find_all(exp.CTE) if cte.alias.startswith(EPHEMERAL)]:
        clause = cte.parent
        cte.pop()
        if not clause.expressions:
            clause.pop()
    ids: dict[str, str] = {}
    for table in query.find_all(exp.Table):
        if parent := parents.get(f"{table.db}.{table.name}".lower()):
            stand_in = f"parent_{list(parents.values()).index(parent)}"
            ids[stand_in] = parent
            if not table.alias:
                table.set("alias", exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.to_identifier(stand_in))
            table.set("db", None)
            table.set("catalog", None)
    schema = {t: dict.fromkeys(columns[p], "unknown") for t, p in ids.items() if columns.get(p)}
    traced = lineage(None, query, schema, dialect=dialect, trim_selects=False, copy=False)
    found: Origins = {}
    for name, root in traced.items():
        found[name] = set()
        for leaf in root.walk():
            column, table = leaf.name.split(".")[-1].strip('"`').lower(), leaf.expression
            if isinstance(table, exp.Table):
                written = ".".join(part.name for part in table.parts)
                found[name].add((ids.get(table.name.lower(), written), column))
            elif not leaf.downstream and (
                isinstance(table, exp.Placeholder) or table.find(exp.Unnest)
            ):
                found[name].add((LOST, column))
    return found


def project_origins(folder: Path, columns: dict[str, list[str]]) -> dict[str, Origins]:
    """By model. Those that sqlglot fails on are left out. Fills `columns`, by id."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    path = folder / "catalog.json"
    catalog = json.loads(path.read_bytes()) if path.exists() else {"nodes": {}, "sources": {}}
    columns |= {
        key: [name for name in entry["columns"] if "." not in name]
        for key, entry in (catalog["nodes"] | catalog["sources"]).items()
    }
    nodes = manifest["nodes"] | manifest["sources"]
    graph = {key: node.get("depends_on", {}).get("nodes", []) for key, node in nodes.items()}
    dialect = manifest["metadata"]["adapter_type"]
    models: dict[str, Origins] = {}
    for key in graphlib.TopologicalSorter(graph).static_order():
        node = nodes.get(key, {})
        sql = node.get("compiled_code") or node.get("compiled_sql")
        if not sql or node["resource_type"] != "model":
            continue
        parents = {name: p for p in graph[key] if p in nodes for name in table_names(nodes[p])}
        try:
            models[key] = origins_of(sql, dialect, parents, columns)
        except sqlglot.errors.SqlglotError:
            continue
        if "*" not in models[key]:
            columns[key] = list(models[key])
    return models


if __name__ == "__main__":
    start = time.perf_counter()
    traced_models = project_origins(Path(sys.argv[1]), {})
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "columns": sum(map(len, traced_models.values()))}))
