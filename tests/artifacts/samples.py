"""Small artifacts written by hand, and the public sets."""

import gzip
import json

from harness import shared

PUBLIC_SETS = [
    "jaffle-bigquery-v7",
    "mdsbox-duckdb-v8",
    "cosmos-databricks-v9",
    "brooklyn-snowflake-v10",
    "metabase-postgres-v11",
    "jaffle-duckdb-v12",
    "shopify-postgres-v12",
    "failed-tests-snowflake-v12",
    "colibri-starrocks-v12",
]
SECTIONS = {"source": "sources", "macro": "macros", "exposure": "exposures", "metric": "metrics"}


def unpack(name, parent):
    folder = parent / name
    folder.mkdir()
    for packed in shared(f"artifacts/{name}").glob("*.gz"):
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


def metadata(schema, **more):
    return {"dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json"} | more


def node(key, *parents, **fields):
    kind, package, *_, name = key.split(".")
    identity = {"unique_id": key, "resource_type": kind, "package_name": package, "name": name}
    return identity | {"depends_on": {"nodes": list(parents)}} | fields


def manifest(*nodes, version=12, adapter="duckdb", **sections):
    content = {"metadata": metadata(f"manifest/v{version}", adapter_type=adapter), "nodes": {}}
    for entry in nodes:
        section = SECTIONS.get(entry["resource_type"], "nodes")
        content.setdefault(section, {})[entry["unique_id"]] = entry
    return content | sections


def result(key, status="success", seconds=1, **fields):
    return {"unique_id": key, "status": status, "execution_time": seconds} | fields


def run_results(*results, which="build"):
    return {"metadata": metadata("run-results/v6"), "results": results, "args": {"which": which}}


def write_root(folder, manifest, **others):
    """The others are run_results, catalog and sources."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in ({"manifest": manifest} | others).items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def models(*names):
    return manifest(*(node(f"model.shop.{name}") for name in names))


def ids(items):
    return [item["unique_id"] for item in items]
