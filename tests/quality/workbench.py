"""Suites on small files, through an MCP client."""

import sqlite3
from contextlib import closing
from pathlib import Path

from harness import wait_for

LOCAL = "00000000-0000-4000-8000-000000000001"
NOBODY = "00000000-0000-4000-8000-00000000dead"
ORDERS = (
    "order_id,email,amount,status\n1,,5,open\n2,b@example.com,70,open\n3,c@example.com,9,lost\n"
)
MENDED = ORDERS.replace("1,,5", "1,a@example.com,5").replace(",70,", ",7,")
# Reads no file, and runs until it is stopped.
ENDLESS = (
    "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n where i < 0"
)


def check(expectation_type, name=None, **config):
    """As in a suite document."""
    thresholds = {
        f"{tier}_threshold": config.pop(tier, None) for tier in ("warn", "fail", "critical")
    }
    return thresholds | {
        "name": name or expectation_type,
        "kind": None,
        "expectation_type": expectation_type,
        "config": config,
    }


def not_null(column, **more):
    return check("expect_column_values_to_not_be_null", f"{column} is set", column=column, **more)


def at_most(column, most, **more):
    name = f"{column} is small"
    return check("expect_column_values_to_be_between", name, column=column, max_value=most, **more)


def query(sql):
    return check("unexpected_rows_expectation", "query", unexpected_rows_query=sql)


class Suite:
    def __init__(self, client, checks, target, name="orders", connection=LOCAL):
        self.client = client
        made = client.call("import_suite", connection_id=connection, name=name, checks=checks)
        self.id = made["id"]
        self.call("set_column_policy", pii_columns=[])  # or one arrives in the background
        self.call("update_suite", target=target)
        self.check_ids = [check["id"] for check in self.call("list_checks")["checks"]]

    def call(self, tool, **arguments):
        return self.client.call(tool, suite_id=self.id, **arguments)

    def error(self, tool, **arguments):
        return self.client.error(tool, suite_id=self.id, **arguments)

    def start(self, **arguments):
        return self.call("trigger_suite_run", **arguments)["run_id"]

    def run(self, **arguments):
        run_id = self.start(**arguments)
        await_status(self.client, run_id, "succeeded", "failed")
        return self.client.call("get_run_results", run_id=run_id)

    def statuses(self, **arguments):
        return [result["status"] for result in self.run(**arguments)["checks"]]

    def incidents(self, **arguments):
        return self.call("list_incidents", **arguments)["incidents"]


def await_status(client, run_id, *statuses):
    def reached():
        progress = client.call("get_run_status", run_id=run_id)
        return progress["status"] in statuses and progress

    return wait_for(reached)


def in_store(environment, sql, *values):
    """For what no tool can do, such as moving a run into the past."""
    path = Path(environment["PLUMBLINE_HOME"]) / "store.db"
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as store:
        return store.execute(sql, values).fetchall()
