"""The quality read tools over a store that holds a million results."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from harness import PLUMBLINE, Row, Server, environment, median_seconds

LOCAL = "00000000-0000-4000-8000-000000000001"
SUITES, CHECKS, RUNS_EACH, DAYS = 50, 20, 1000, 90
NOT_NULL = {
    "name": "is set",
    "kind": None,
    "expectation_type": "expect_column_values_to_not_be_null",
} | dict.fromkeys(["warn_threshold", "fail_threshold", "critical_threshold"])
# Each suite's one real run is copied into the past with its results, and every fifth copy with its
# incidents, resolved.
COPY_INTO_THE_PAST = f"""
BEGIN;
WITH RECURSIVE step (n) AS (SELECT {RUNS_EACH - 1} UNION ALL SELECT n - 1 FROM step WHERE n > 1)
INSERT INTO run (id, suite_id, asset_id, status, triggered_by, created_at, started_at, finished_at,
                 passed, failed)
SELECT printf('%08x-0000-4000-8000-%012x', n, seq), suite_id, asset_id, status, seq, at, at, at,
       passed, failed
FROM (SELECT *, strftime('%Y-%m-%dT%H:%M:%f000+00:00', created_at,
                         (-n * {DAYS / RUNS_EACH}) || ' days') AS at FROM step, run) ORDER BY at;
INSERT INTO result
SELECT run.seq, check_seq, version_no, result.status, metric_value, observed_value, expected_value,
       sample_failures, NULL, sampling, duration_ms
FROM run CROSS JOIN result ON run_seq = CAST(triggered_by AS INTEGER) WHERE run.seq > {SUITES};
INSERT INTO incident (id, asset_id, check_id, suite_id, status, check_name, latest_severity,
                      created_at, last_seen_at, evidence)
SELECT run.id || i.seq, i.asset_id, check_id, suite_id, 'resolved', check_name, latest_severity,
       run.created_at, run.created_at, evidence
FROM run CROSS JOIN incident i USING (suite_id)
WHERE run.seq > {SUITES} AND run.seq / {SUITES} % 5 = 0;
COMMIT;
"""


def add_suite(server: Server, scratch: Path, number: int) -> str:
    columns = [f"amount_{n}" for n in range(CHECKS)]
    path = scratch / f"table_{number}.csv"
    path.write_text(",".join(columns) + "\n" + (",," + ",".join("1" * (CHECKS - 2)) + "\n") * 30)
    checks = [NOT_NULL | {"config": {"column": column}} for column in columns]
    suite = server.call("import_suite", connection_id=LOCAL, name=path.stem, checks=checks)["id"]
    server.call("set_column_policy", suite_id=suite, pii_columns=[])
    server.call("update_suite", suite_id=suite, target={"path": str(path)})
    run_id = server.call("trigger_suite_run", suite_id=suite)["run_id"]
    while (status := server.call("get_run_status", run_id=run_id)["status"]) != "succeeded":
        assert status in ("queued", "running")
        time.sleep(0.01)
    return str(suite)


def reads(server: Server, suite_id: str) -> list[tuple[str, dict[str, Any]]]:
    suite = {"suite_id": suite_id}
    incident = server.call("list_incidents", status="open", **suite)["incidents"][0]
    check = suite | {"check_id": incident["check_id"]}
    run_id = {"run_id": server.call("list_runs", offset=500, **suite)["runs"][0]["id"]}
    plain = (
        "list_suites list_runs get_suite_performance list_connections list_assets list_incidents"
    )
    of_suite = "get_suite_results list_runs list_checks get_column_policy export_suite"
    return [
        *((tool, {}) for tool in plain.split()),
        *((tool, suite) for tool in of_suite.split()),
        *((tool, check) for tool in ("get_check", "get_check_history", "list_check_versions")),
        *((tool, run_id) for tool in ("get_run_results", "get_run_status")),
        ("list_incidents", {"status": "unresolved"}),
        ("get_health_score", {"window_days": DAYS}),
        ("get_asset", {"asset_id": incident["asset_id"]}),
        ("get_incident", {"incident_id": incident["id"]}),
    ]


def run(scratch: Path) -> Iterator[Row]:
    env = environment(scratch)
    with Server([PLUMBLINE, "mcp"], scratch, env) as server:
        suites = [add_suite(server, scratch, number) for number in range(SUITES)]
    with closing(sqlite3.connect(scratch / "store/store.db", isolation_level=None)) as store:
        store.executescript(COPY_INTO_THE_PAST)
        assert store.execute("SELECT count(*) FROM result").fetchone() == (1_000_000,)
    with Server([PLUMBLINE, "mcp"], scratch, env) as server:
        times = sorted(
            (median_seconds(partial(server.call, tool, **arguments), runs=21), tool)
            for tool, arguments in reads(server, suites[SUITES // 2])
        )
    among = f"of {len(times)} quality reads, with a million stored results"
    yield Row(f"The median {among}", times[len(times) // 2][0], goal=0.01)
    yield Row(f"The slowest {among} ({times[-1][1]})", times[-1][0], goal=0.01)
