"""Twenty mixed checks, of which four fail, as whole processes against Soda and Great Expectations.

Each peer reads what suits it best, and plumbline reads the same: for Soda a DuckDB table, for Great
Expectations a Parquet file in pandas. No time counts unless the tool finds the same four failures.
`python bench/checks.py ROWS` gives plumbline's time and peak memory on that many rows.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from harness import PLUMBLINE, Command, Row, environment, median_seconds, python_env

TABLE = """
SELECT i AS id, hash(i, 1) % 50000 + 1 AS customer_id,
    CASE WHEN hash(i, 2) % 1000 > 0
        THEN 'user' || hash(i, 3) % 900000 || '@example.com' END AS email,
    CASE WHEN hash(i, 4) % 20000 = 0 THEN 'lost'
        ELSE ['placed', 'paid', 'shipped', 'returned'][(hash(i, 5) % 4)::INT + 1] END AS status,
    ['DE', 'FR', 'GB', 'JP', 'US'][(hash(i, 6) % 5)::INT + 1] AS country,
    CASE WHEN i = {rows} - 7 THEN -1 ELSE hash(i, 7) % 100000 / 100 END AS amount,
    (hash(i, 8) % 10 + 1)::INT AS quantity,
    CASE WHEN hash(i, 9) % 5000 = 0 THEN 'none' ELSE 'SKU-' || hash(i, 10) % 9000 + 1000 END AS sku,
    TIMESTAMP '2024-01-01' + to_seconds(hash(i, 11) % 30000000) AS ordered_at
FROM range(1, {rows} + 1) AS numbers(i)
"""
STATUSES = ["placed", "paid", "shipped", "returned"]
COUNTRIES = ["DE", "FR", "GB", "JP", "US"]
FAILING = 4
Check = tuple[str, dict[str, Any], dict[str, Any]]  # a type and its config, and Soda's spelling


def invalid(**rule: object) -> dict[str, Any]:
    return {"invalid": rule}


def figure(column: str, name: str, function: str, least: int, most: int) -> Check:
    threshold = {"must_be_between": {"greater_than_or_equal": least, "less_than_or_equal": most}}
    config = {"column": column, "min_value": least, "max_value": most}
    soda = {"aggregate": {"function": function, "threshold": threshold, "qualifier": function}}
    return f"{name}_to_be_between", config, soda


def between(column: str, least: int, most: int) -> Check:
    config = {"column": column, "min_value": least, "max_value": most}
    return "values_to_be_between", config, invalid(valid_min=least, valid_max=most)


def in_set(column: str, values: list[str]) -> Check:
    config = {"column": column, "value_set": values}
    return "values_to_be_in_set", config, invalid(valid_values=values)


def matches(column: str, regex: str) -> Check:
    rule = invalid(valid_format={"name": column, "regex": regex})
    return "values_to_match_regex", {"column": column, "regex": regex}, rule


CHECKS: list[Check] = [
    *(
        ("values_to_not_be_null", {"column": column}, {"missing": {}})
        for column in ("id", "customer_id", "email", "status", "amount", "ordered_at")
    ),
    ("values_to_be_unique", {"column": "id"}, {"duplicate": {}}),
    in_set("status", STATUSES),
    in_set("country", COUNTRIES),
    between("amount", 0, 1000),
    between("quantity", 1, 10),
    between("customer_id", 1, 50000),
    matches("email", r"^[^@]+@[^@]+\.[a-z]+$"),
    matches("sku", r"^SKU-[0-9]+$"),
    (
        "value_lengths_to_be_between",
        {"column": "country", "min_value": 2, "max_value": 2},
        invalid(valid_min_length=2, valid_max_length=2, qualifier="length"),
    ),
    figure("amount", "mean", "avg", 400, 600),
    figure("amount", "max", "max", 900, 1000),
    figure("quantity", "min", "min", 1, 2),
    figure("quantity", "sum", "sum", 1, 10**10),
]

GX_BATCH = """
asset = context.data_sources.add_pandas("files").add_dataframe_asset("orders")
batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
    {"dataframe": pandas.read_parquet("orders.parquet")})
"""
GX_SCRIPT = """
import json, sys
import great_expectations as gx, pandas
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
checks = json.load(open("suite.json"))
context = gx.get_context(mode="ephemeral")
{batch}
suite = gx.ExpectationSuite("orders", [
    ExpectationConfiguration(type=c["expectation_type"], kwargs=c["config"]).to_domain_obj()
    for c in checks])
counts = batch.validate(suite, result_format="BASIC").statistics
print(counts["successful_expectations"], "pass,", counts["unsuccessful_expectations"], "fail")
"""
SODA_SCRIPT = """
from soda_core.contracts import verify_contract_locally
result = verify_contract_locally(
    data_source_file_path="source.yml", contract_file_path="contract.yml")
print(result.number_of_checks_passed, "pass,", result.number_of_checks_failed, "fail")
"""


def write_suites(folder: Path) -> None:
    suite = [
        {"expectation_type": f"expect_column_{t}", "config": config} for t, config, _ in CHECKS
    ]
    suite.append(
        {"expectation_type": "expect_table_row_count_to_be_between", "config": {"min_value": 1}}
    )
    (folder / "suite.json").write_text(json.dumps(suite))
    columns: dict[str, list[dict[str, Any]]] = {}
    for _, config, soda in CHECKS:
        columns.setdefault(config["column"], []).append(soda)
    contract = {
        "dataset": "shop/main/orders",
        "columns": [{"name": name, "checks": checks} for name, checks in columns.items()],
        "checks": [{"row_count": {}}],
    }
    source = {"type": "duckdb", "name": "shop", "connection": {"database": "shop.duckdb"}}
    (folder / "contract.yml").write_text(json.dumps(contract))
    (folder / "source.yml").write_text(json.dumps(source))


def write_data(folder: Path, rows: int, as_table: bool = True) -> None:
    folder.mkdir(exist_ok=True)
    write_suites(folder)
    with duckdb.connect(folder / "shop.duckdb") as database:
        kind = "TABLE" if as_table else "VIEW"
        database.execute(f"CREATE {kind} orders AS {TABLE.format(rows=rows)}")
        database.execute("COPY orders TO ?", [str(folder / "orders.parquet")])


def check(command: Command, folder: Path, env: dict[str, str]) -> None:
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if f"{len(CHECKS) + 1 - FAILING} pass, {FAILING} fail" not in done.stdout:
        raise RuntimeError(f"{command[0]} gave other verdicts:\n{done.stdout}{done.stderr}")


def ours(target: str) -> Command:
    return [PLUMBLINE, "check", target, "--suite", "suite.json"]


def run(scratch: Path) -> Iterator[Row]:
    env = environment(scratch, SODA_CORE_TELEMETRY_ENABLED="false", GX_ANALYTICS_ENABLED="false")
    soda: Command = [python_env("peer-soda") / "bin/python", "-c", SODA_SCRIPT]
    gx: Command = [python_env("peer-gx") / "bin/python", "-c", GX_SCRIPT.format(batch=GX_BATCH)]
    for rows, soda_goal in ((100_000, 5), (10_000_000, 2)):
        folder = scratch / str(rows)
        write_data(folder, rows)
        env["DUCKDB_PATH"] = str(folder / "shop.duckdb")
        for kind, target, peer, command, goal, runs in (
            ("table", "orders", "Soda", soda, soda_goal, 3),
            ("Parquet file", "orders.parquet", "Great Expectations", gx, 10, 1),
        ):
            theirs = median_seconds(partial(check, command, folder, env), runs, int(rows < 10**6))
            own = median_seconds(partial(check, ours(target), folder, env))
            yield Row(f"20 checks on a {kind} of {rows:,} rows", own, peer, theirs, goal)


def measure_memory(rows: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_data(folder, rows, as_table=False)
        env = environment(folder)
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(ours("orders.parquet"), cwd=folder, env=env)
        while process.poll() is None:  # rusage would count this process's own peak
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.01)
        print(f"{rows:,} rows: {time.perf_counter() - start:.1f} s, {peak / 1024:.0f} MiB at most")


if __name__ == "__main__":
    measure_memory(int(sys.argv[1]))
