"""A query changes nothing, and reads no file but the project's data."""

import pytest

from harness import write_files

QUERY = "remote_query_database"
SECRET = "not-for-queries"
DATA = {
    "data/a.csv": "n\n1\n",
    "data/parts/p1.csv": "n\n10\n",
    "data/events.json": '[{"n": 3}]',
    "../landing/b.csv": "n\n2\n",
}
PRIVATE = dict.fromkeys(
    [".env", "key.json", "data/notes.yml", ".hidden/x.csv", "../outside.csv", "../outside.txt"],
    f"word\n{SECRET}\n",
)
VIEWS = """
    create table t as select 1 as n;
    create view plain as from read_csv('data/a.csv');
    create view bare as from './data/a.csv';
    create view parts as from read_csv('data/parts/*.csv');
    create view events as from read_json('data/events.json');
    create view landed as from read_csv('../landing/b.csv');
    create view computed as from read_csv('data/' || 'a' || '.c' || 'sv');
    copy (select 4 as n, 'x' as k) to 'lake' (format parquet, partition_by k);
    create view lake as select n from read_parquet('lake/**/*.parquet');
"""


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()}


def test_nothing_that_writes_is_run(wire, depot):
    folder = depot(VIEWS, DATA)
    before = snapshot(folder)
    server = wire(folder)
    for sql in [
        "copy (select 1) to 'out.csv'",
        "copy (select 1) to 'depot.duckdb'",
        "select 1; copy (select 1) to 'data/a.csv'",
        "select 1) ; copy (select 1) to 'depot.duckdb'; (select 1",
        "select 1 -- \r; copy (select 1) to 'depot.duckdb'",
        "select $a$'$a$; copy (select 1) to 'depot.duckdb'; --'",
        "select e'\\''; copy (select 1) to 'depot.duckdb'; --'",
        "commit; delete from t",
        "with gone as (delete from t returning *) from gone",
        "explain analyze delete from t",
        "explain analyze copy (select 1) to 'depot.duckdb'",
        "set memory_limit='99GB'",
        "pragma enable_profiling",
        "attach 'other.duckdb'",
        "create temp table x as select 1",
        "export database 'dump'",
        "from query('select 1')",
        "from enable_logging(storage='file', storage_path='depot.duckdb')",
        "from enable_profiling(save_location='depot.duckdb')",
    ]:
        server.error(QUERY, sql=sql)
    assert snapshot(folder) == before
    assert server.call(QUERY, sql="from t")["rows"] == [[1]]


def test_statements_that_only_read_are_run(wire, depot):
    server = wire(depot("create table t as from (values ('a', 1), ('b', 2)) v(k, n)"))
    assert server.call(QUERY, sql="pivot t on k using sum(n)")["rows"] == [[1, 2]]
    for sql in [
        "explain from t",
        "describe t",
        "summarize t",
        "show tables",
        "from t where k <> 'drop'",
    ]:
        assert server.call(QUERY, sql=sql)["rows"], sql


@pytest.mark.parametrize("start", ["depot", "depot/data", "."])
def test_views_over_data_files_work_from_any_folder(wire, depot, tmp_path, start):
    folder = depot(VIEWS, DATA)
    server = wire(tmp_path / start, "--project-dir", str(folder))
    expected = {
        "plain": 1,
        "bare": 1,
        "parts": 10,
        "events": 3,
        "landed": 2,
        "computed": 1,
        "lake": 4,
    }
    for view, n in expected.items():
        assert server.call(QUERY, sql=f"from {view}")["rows"] == [[n]], view
    write_files(folder, {"data/parts/p2.csv": "n\n20\n", "new.csv": "n\n5\n"})
    assert server.call(QUERY, sql="select sum(n) from parts")["rows"] == [[30]]
    assert server.call(QUERY, sql="from 'new.csv', plain")["rows"] == [[5, 1]]
    assert server.call("remote_describe_table", table_name="landed")["total"] == 1


def test_a_file_of_the_same_name_is_never_read_instead(wire, depot, tmp_path):
    folder = depot(VIEWS, DATA | {"../data/a.csv": "n\n666\n", "../data/parts/p1.csv": "n\n666\n"})
    server = wire(tmp_path, "--project-dir", str(folder))
    assert f"Start plumbline in {folder}" in server.error(QUERY, sql="from plain")
    assert server.call(QUERY, sql="from parts")["rows"] == [[10]]


def test_other_files_stay_unreadable(wire, depot):
    folder = depot(VIEWS, DATA | PRIVATE)
    (folder / "link.csv").symlink_to(folder / ".env")
    (folder / "away").symlink_to(folder.parent)
    server = wire(folder)
    for path in [
        *PRIVATE,
        *("profiles.yml", "data/../profiles.yml", folder.parent / "outside.csv"),
        *("link.csv", "away/outside.csv", "*", "data/*", "../*.csv", "**/*.yml", ".e*"),
    ]:
        for sql in [f"from read_text('{path}')", f"from plain, read_csv('{path}')"]:
            text = server.error(QUERY, sql=sql)
            assert SECRET not in text and "may not read" in text, sql


def test_a_missing_data_file_is_called_missing(wire, depot):
    assert "No files found" in wire(depot()).error(QUERY, sql="from read_csv('nope.csv')")


@pytest.mark.parametrize(
    "reader",
    [
        "read_blob('depot.duckdb')",
        "read_blob(['depot.duckdb'])",
        "read_blob('depot.duck' || 'db')",
        "read_blob('depot.duck*')",
        "read_blob('depot.duckdb/')",
        "read_blob('depot.duckdb/.')",
        "read_blob('depot.duck'\n'db')",
        "main.read_text('depot.duckdb.wal')",
        "read_csv('depot.duckdb', encoding = 'latin-1', ignore_errors = true)",
    ],
)
def test_the_database_file_is_not_read_as_bytes(depot, wire, reader):
    assert "Code: " in wire(depot()).error(QUERY, sql=f"select count(*) from {reader}")
