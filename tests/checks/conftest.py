"""Scratch tables and files, and a short way to run checks on them."""

import duckdb
import pytest


class Data:
    """A DuckDB file, and a server that has it as its database."""

    def __init__(self, folder, wire):
        self.folder = folder
        self.path = folder / "data.duckdb"
        self.execute("select 1")
        self.server = wire(folder, env={"DUCKDB_PATH": str(self.path)})

    def execute(self, sql, *values):
        with duckdb.connect(self.path) as database:
            return database.execute(sql, *values).fetchall()

    def column(self, kind, *values):
        """Makes the table t, with the one column x."""
        self.execute(f"create or replace table t as select unnest(?)::{kind} as x", [list(values)])

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, checks, table="t", **arguments):
        return self.server.call(
            "quality_check", table=table, checks=checks, limit=5000, **arguments
        )

    def one(self, kind, table="t", thresholds=None, **config):
        return self.run([self.check(kind, **config) | (thresholds or {})], table)["checks"][0]

    @staticmethod
    def check(kind, **config):
        whole = ":" in kind or kind.startswith(("expect_", "unexpected_"))
        return {"expectation_type": kind if whole else f"expect_column_{kind}", "config": config}


@pytest.fixture
def data(tmp_path, wire):
    return Data(tmp_path, wire)
