import duckdb
import pytest

from harness import write_files

PROFILE = "depot: {target: dev, outputs: {dev: {type: duckdb, path: depot.duckdb%s}}}\n"


@pytest.fixture
def depot(tmp_path, monkeypatch):
    """Makes a project without dbt: its files, and a database in which `sql` has run."""

    def make(sql="create table t as select range as n from range(10)", files=None, profile=""):
        folder = tmp_path / "depot"
        basics = {"dbt_project.yml": "name: depot\nprofile: depot\n"}
        write_files(folder, basics | {"profiles.yml": PROFILE % profile} | (files or {}))
        with monkeypatch.context() as patch:
            patch.chdir(folder)  # as dbt does its work
            with duckdb.connect("depot.duckdb") as database:
                database.execute(sql)
        return folder

    return make
