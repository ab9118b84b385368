"""Every tool over every public set, against an oracle that reads the same files."""

import functools
import json
from collections import Counter

import pytest

from artifacts.samples import PUBLIC_SETS, ids, unpack

VERTEX_SECTIONS = [
    *("nodes", "sources", "macros", "exposures", "metrics"),
    *("semantic_models", "unit_tests", "saved_queries", "functions"),
]


class Oracle:
    def __init__(self, folder):
        def read(name):
            path = folder / f"{name}.json"
            return json.loads(path.read_text()) if path.exists() else {}

        manifest, catalog = read("manifest"), read("catalog")
        self.results = read("run_results").get("results", [])
        self.tables = catalog.get("nodes", {}) | catalog.get("sources", {})
        self.nodes = {k: v for s in VERTEX_SECTIONS for k, v in (manifest.get(s) or {}).items()}
        edges = [(p, c) for c, parents in manifest["parent_map"].items() for p in parents]
        for key, entry in self.nodes.items():
            needs = entry.get("depends_on", {}) if entry["resource_type"] != "macro" else {}
            edges += [(p, key) for p in needs.get("nodes", []) + needs.get("macros", [])]
        self.next = {way: {key: [] for key in self.nodes} for way in ("upstream", "downstream")}
        for parent, child in dict.fromkeys(edges):
            if parent in self.nodes and child in self.nodes:
                self.next["upstream"][child].append(parent)
                self.next["downstream"][parent].append(child)

    def lineage(self, start, direction):
        found = [(start, 0)]
        for key, depth in found:
            seen = dict(found)
            found += [
                (other, depth + 1) for other in self.next[direction][key] if other not in seen
            ]
        return found[1:]

    def critical_path(self):
        seconds = {result["unique_id"]: result["execution_time"] for result in self.results}

        @functools.cache
        def ending_at(key):
            total, path = max(map(ending_at, self.next["upstream"][key]), default=(0, ()))
            return (total + seconds[key], (*path, key)) if key in seconds else (total, path)

        return max(map(ending_at, sorted(self.nodes)), key=lambda chain: chain[0])

    def search(self, term):
        def points(key):
            entry = self.nodes[key]
            names = [entry["name"].lower(), key.lower()]
            rules = [
                (10, term in names),
                (5, any(term in name for name in names)),
                (2, term in entry["package_name"].lower() or term in entry["path"].lower()),
                (3, any(term in tag.lower() for tag in entry.get("tags", []))),
            ]
            return next((earned for earned, holds in rules if holds), 0)

        return sorted(filter(points, self.nodes), key=lambda key: (-points(key), key))


def check_search(client, oracle):
    for kind, count in Counter(entry["resource_type"] for entry in oracle.nodes.values()).items():
        assert client.call("dbt_tools_search_resources", type=kind, limit=1)["total"] == count
    for term in ["orders", "customers", "staging", "model", "e"]:
        expected = oracle.search(term)
        if expected:
            found = client.call("dbt_tools_search_resources", query=term.upper(), limit=60)
            assert (found["total"], ids(found["results"])) == (len(expected), expected[:60])


def check_node(client, oracle, key):
    entry = oracle.nodes[key]
    resource = client.call("dbt_tools_get_resource", uniqueId=key, includeCode=True)["resource"]
    assert (resource["name"], resource["resourceType"]) == (entry["name"], entry["resource_type"])
    assert resource["description"] == (entry.get("description") or None)
    assert resource["rawCode"] == (entry.get("raw_code") or entry.get("macro_sql") or None)
    columns = len(oracle.tables[key]["columns"]) if key in oracle.tables else None
    assert resource.get("catalogStats", {}).get("columnCount") == columns
    for direction in ("upstream", "downstream"):
        answer = client.call(
            "dbt_tools_query_dependencies", uniqueId=key, direction=direction, limit=1000
        )
        found = [(item["unique_id"], item["depth"]) for item in answer["dependencies"]]
        assert found == oracle.lineage(key, direction)
        assert answer["count"] == len(found)


def check_build_order(client, oracle):
    key = max(oracle.nodes, key=lambda key: len(oracle.lineage(key, "upstream")))
    answer = client.call("dbt_tools_query_dependencies", uniqueId=key, buildOrder=True, limit=1000)
    order = ids(answer["dependencies"])
    assert sorted(order) == sorted(dict(oracle.lineage(key, "upstream")))
    for place, member in enumerate(order):
        assert set(oracle.next["upstream"][member]) <= set(order[:place])


def check_run(client, oracle):
    answer = client.call("dbt_tools_get_run_summary")
    summary, results = answer["summary"], oracle.results
    assert summary["nodes_by_status"] == Counter(result["status"] for result in results)
    assert summary["total_execution_time"] == pytest.approx(
        sum(result["execution_time"] for result in results)
    )
    slowest = ids(sorted(results, key=lambda result: -result["execution_time"]))
    rows = client.call("dbt_tools_query_executions", limit=50)
    expected = [key for key in slowest if key.split(".")[0] in ("model", "test", "unit_test")]
    assert (rows["total_matched"], ids(rows["rows"])) == (len(expected), expected[:50])
    if not results:
        assert "no run_results.json" in answer["notes"][0] and rows["notes"]
        return
    assert ids(answer["bottlenecks"]["nodes"]) == slowest[:5]
    total, path = oracle.critical_path()
    assert summary["critical_path"] == {"path": list(path), "total_time": pytest.approx(total)}


@pytest.mark.parametrize("name", PUBLIC_SETS)
def test_every_tool_agrees_with_the_oracle(wire, tmp_path, name):
    oracle, client = Oracle(unpack(name, tmp_path)), wire(tmp_path)
    loaded = client.call("dbt_tools_set_target", target=name)
    assert client.call("dbt_tools_refresh") == client.call("dbt_tools_status") == loaded
    check_search(client, oracle)
    by_type = {}
    for key, entry in oracle.nodes.items():
        by_type.setdefault(entry["resource_type"], []).append(key)
    for keys in by_type.values():
        for key in keys[:: len(keys) // 8 + 1]:
            check_node(client, oracle, key)
    check_build_order(client, oracle)
    check_run(client, oracle)
    assert client.call("dbt_tools_clear_cached_targets")["stale"]
    assert client.call("dbt_tools_unset_target")["target"] is None


def test_a_long_list_is_a_bounded_page_with_its_total_and_a_way_on(connect, tmp_path):
    folder = unpack("shopify-postgres-v12", tmp_path)
    oracle, client = Oracle(folder), connect(tmp_path, "--dbt-target", str(folder))
    everything = client.reply("dbt_tools_search_resources")
    assert everything.structured["total"] == len(oracle.nodes)
    assert len(everything.text) < 25_000 and "offset 20" in everything.texts[1]

    key = max(oracle.nodes, key=lambda key: len(oracle.lineage(key, "downstream")))
    expected, found, pages = list(dict(oracle.lineage(key, "downstream"))), [], 0
    while len(found) < len(expected):
        page = client.reply(
            "dbt_tools_query_dependencies", uniqueId=key, direction="downstream", offset=len(found)
        )
        found += ids(page.structured["dependencies"])
        pages += 1
        assert len(page.text) < 25_000 and page.structured["count"] == len(expected)
        assert len(found) == len(expected) or f"offset {len(found)}" in page.texts[1]
    assert found == expected and pages > 1


def test_results_of_docs_generate_are_said_to_be_only_compiled(wire, tmp_path):
    client = wire(tmp_path, "--dbt-target", str(unpack("jaffle-duckdb-v12", tmp_path)))
    assert "only compiled" in client.call("dbt_tools_get_run_summary")["summary"]["caveat"]
    reply = client.reply("dbt_tools_query_executions")
    assert "only compiled" in reply.structured["notes"][0]
    assert "only compiled" in reply.texts[1]
    orders = client.call("dbt_tools_get_resource", uniqueId="model.jaffle_shop.orders")
    assert "only compiled" in orders["resource"]["statusCaveat"]


def test_metrics_and_semantic_models_have_definitions(wire, tmp_path):
    client = wire(tmp_path, "--dbt-target", str(unpack("colibri-starrocks-v12", tmp_path)))

    def definition(kind, name):
        (key,) = ids(
            client.call("dbt_tools_search_resources", query=name, type=kind, limit=1)["results"]
        )
        return client.call("dbt_tools_get_resource", uniqueId=key)["resource"]["definition"]

    metric = definition("metric", "large_orders")
    assert (metric["metricType"], metric["measures"]) == ("simple", ["order_count"])
    assert ">= 20" in metric["filters"][0]
    model = definition("semantic_model", "orders")
    assert model["defaultTimeDimension"] == "ordered_at" and "order_count" in model["measures"]
