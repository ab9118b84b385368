"""remote_query_database and remote_describe_table on DuckDB."""

import os
import subprocess
import sys

import duckdb
import pytest

from harness import wait_for, write_files

QUERY = "remote_query_database"
DESCRIBE = "remote_describe_table"
ENDLESS = "with recursive r(n) as (select 1 union all select n + 1 from r) select count(*) from r"


def rows(server, sql, **more):
    return server.call(QUERY, sql=sql, **more)["rows"]


def test_the_text_is_the_contracts(connect, depot):
    client = connect(
        depot("create table staff as from (values (1, 'One'), (2, null)) v(id, label)")
    )
    reply = client.reply(QUERY, sql="SELECT * FROM main.staff", limit=10)
    assert reply.texts == [
        "Query: SELECT * FROM main.staff LIMIT 10\n\nid | label\n1 | One\n2 | NULL\n\n"
        "Rows returned: 2"
    ]
    assert reply.structured["rows"] == [[1, "One"], [2, None]]
    assert client.error(QUERY, sql="from nope").startswith("Error: SQL Error: ")
    assert client.error(QUERY).startswith("Error: sql is required")


def test_a_cell_cannot_pass_for_a_row(wire, depot):
    reply = wire(depot()).reply(QUERY, sql="select 'a | b' || chr(10) || 'c' as x, 1 as x")
    assert "x | x\na \\| b\\nc | 1\n" in reply.text
    assert reply.structured["rows"] == [["a | b\nc", 1]]


def test_the_smaller_cap_holds(wire, depot):
    server = wire(depot())
    assert rows(server, "select 1 limit 5; -- note") == [[1]]
    for sql, limit, count, truncated in [
        ("from t limit 5; -- note", 3, 3, True),
        ("from t limit 3", 5, 3, False),
        ("from t -- all", 10, 10, False),
        ("from t", 9, 9, True),
        ("from t", 0, 0, True),
        ("from (from t limit 8)", 7, 7, True),
        ("from range(1000000000000) limit 999999999999", 2, 2, True),
    ]:
        result = server.call(QUERY, sql=sql, limit=limit)
        assert (result["row_count"], result["truncated"]) == (count, truncated), sql
    assert len(rows(server, "from range(5000)")) == 100
    assert "1000" in server.error(QUERY, sql="from t", limit=1001)


def test_a_cut_result_shows_the_way_on(wire, depot):
    server = wire(depot())
    reply = server.reply(QUERY, sql="from range(9000) order by 1", limit=2, offset=4095)
    assert reply.structured["rows"] == [[4095], [4096]]
    assert "offset 4097" in reply.texts[1]


def test_long_cells_and_wide_results_are_cut_and_say_so(wire, depot):
    server = wire(depot())
    result = server.call(QUERY, sql="select repeat('é', 10000), repeat('é', 10001), range(9000)")
    whole, cut, listed = result["rows"][0]
    assert (whole, cut, result["cells_cut"]) == ("é" * 10000, "é" * 10000 + "…", 2)
    assert listed.startswith("[0,1,2") and len(listed) == 10001
    wide = server.call(QUERY, sql="select repeat('x', 9000) from range(1000)", limit=1000)
    assert wide["truncated"] and 100 < wide["row_count"] < 200


def test_no_lock_is_held_when_idle(wire, depot):
    folder = depot()
    server = wire(folder)
    for count in (10, 11, 12):
        assert rows(server, "select count(*) from t") == [[count]]
        server.error(QUERY, sql="select nope from t")
        with duckdb.connect(folder / "depot.duckdb") as writer:
            writer.execute("insert into t values (0)")


@pytest.mark.slow
def test_dbt_builds_beside_a_server_that_has_queried(wire, built_shop, dbt):
    server = wire(built_shop)
    rows(server, "from orders")
    write_files(built_shop, {"models/fresh.sql": "select 42 as answer"})
    assert dbt("build", "--select", "fresh", cwd=built_shop).returncode == 0
    assert rows(server, "from fresh") == [[42]]


def test_a_writer_is_named(wire, depot):
    folder = depot()
    server = wire(folder)
    with duckdb.connect(folder / "depot.duckdb"):
        text = server.error(QUERY, sql="from t")
    assert "locked by" in text and f"PID {os.getpid()}" in text
    assert len(rows(server, "from t")) == 10


def can_write(path):
    program = f"import duckdb; duckdb.connect({str(path)!r})"
    return subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def start_endless(server):
    return server.send("tools/call", {"name": QUERY, "arguments": {"sql": ENDLESS}})


def test_a_running_query_keeps_its_lock_and_can_be_cancelled(wire, depot):
    folder = depot()
    server = wire(folder)
    endless = start_endless(server)
    inode = f":{(folder / 'depot.duckdb').stat().st_ino} "
    with open("/proc/locks") as locks:
        wait_for(lambda: locks.seek(0) or inode in locks.read())
    assert server.request("ping") == {}
    assert rows(server, "select count(*) from t") == [[10]]  # it opens and closes the same file
    assert not can_write(folder / "depot.duckdb")
    server.notify("notifications/cancelled", {"requestId": endless})
    wait_for(lambda: can_write(folder / "depot.duckdb"))
    assert rows(server, "select 1") == [[1]]


def test_a_query_times_out(wire, depot):
    server = wire(depot(), "--query-timeout", "1")
    assert "timed out after 1 second" in server.error(QUERY, sql=ENDLESS)


def test_an_error_late_in_the_rows_is_not_a_short_result(wire, depot):
    sql = "select if(range = 300000, error('late'), range) from range(400000) limit 400000"
    assert "late" in wire(depot()).error(QUERY, sql=sql, offset=350000)


def test_many_queries_at_once(wire, depot):
    server = wire(depot())
    sent = [
        server.send(
            "tools/call", {"name": QUERY, "arguments": {"sql": f"select {i} + max(n) from t"}}
        )
        for i in range(12)
    ]
    answers = [server.reply_to(request)["structuredContent"]["rows"] for request in sent]
    assert answers == [[[i + 9]] for i in range(12)]


def test_a_missing_or_broken_database(wire, depot):
    folder = depot()
    server = wire(folder)
    (folder / "depot.duckdb").unlink()
    text = server.error(QUERY, sql="select 1")
    assert "depot.duckdb does not exist" in text and "dbt_build" in text
    assert not (folder / "depot.duckdb").exists()
    (folder / "depot.duckdb").write_text("not a database\n" * 1000)
    assert "not a valid DuckDB database" in server.error(QUERY, sql="select 1")


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ("depot: [", "profiles.yml"),
        ("other: {}", "depot"),
        (
            "depot: {target: dev, outputs: {dev: {type: duckdb, path: \"{{ env_var('NO') }}\"}}}",
            "NO",
        ),
        (
            "depot: {target: dev, outputs: {dev: {type: duckdb, path: 'md:a?token=hush-hush'}}}",
            "md:",
        ),
    ],
)
def test_a_bad_profile_is_explained(wire, depot, profile, words):
    server = wire(depot(files={"profiles.yml": profile}))
    text = server.error(QUERY, sql="select 1")
    assert words in text and "hush-hush" not in text + server.stderr


def test_the_profile_gives_schema_settings_and_attachments(wire, depot):
    folder = depot(
        "create schema mart; create table mart.m as select 7; attach 'more.duckdb';"
        "create table more.extra as select 8",
        profile=", schema: mart, settings: {TimeZone: Asia/Tokyo, enable_external_access: true},"
        " attach: [{path: more.duckdb, alias: side}, {path: 's3://bucket/x.duckdb'}]",
    )
    server = wire(folder)
    sql = "select *, hour('2024-01-01 00:00+00'::timestamptz) from m, side.extra"
    assert rows(server, sql) == [[7, 8, 9]]
    assert rows(server, "select current_setting('enable_external_access')") == [[False]]
    assert server.call(DESCRIBE, table_name="extra")["database"] == "side"


def test_a_database_needs_no_project(cli, depot, tmp_path):
    env = {"DUCKDB_PATH": str(depot() / "depot.duckdb")}
    run = cli(QUERY, "select n, 'é' || chr(27) as mark from t limit 2", env=env)
    lines = run.stdout.splitlines()
    assert lines[0].split() == ["n", "mark"] and lines[-1] == "2 rows"
    assert "\x1b" not in run.stdout


def test_the_switch_hides_the_toolset(wire, depot):
    for value, listed in [("true", True), ("false", False)]:
        server = wire(depot("select 1"), env={"DBT_MCP_ENABLE_REMOTE_TOOLS": value})
        assert (QUERY in [tool["name"] for tool in server.request("tools/list")["tools"]]) == listed


def test_describe(wire, depot):
    server = wire(
        depot(
            'create table "Odd.Name" (id int not null, "a""b" decimal(9, 2), tags text[]);'
            "create schema a; create schema b; create view a.only_here as select 1 as x;"
            "create table a.twice (x int); create table b.twice (y int);"
            "create table a.thrice (x int); create table main.thrice (z int)"
        )
    )
    reply = server.reply(DESCRIBE, table_name='"odd.name"', schema="main")
    assert reply.structured["columns"] == [
        {"name": "id", "type": "INTEGER", "nullable": False},
        {"name": 'a"b', "type": "DECIMAL(9,2)", "nullable": True},
        {"name": "tags", "type": "VARCHAR[]", "nullable": True},
    ]
    assert reply.text.startswith("Table: main.Odd.Name\n\nname | type | nullable\nid | INTEGER")
    assert server.call(DESCRIBE, table_name="ONLY_HERE")["kind"] == "view"
    assert server.call(DESCRIBE, table_name="thrice")["schema"] == "main"
    assert server.call(DESCRIBE, table_name="depot.b.twice")["columns"][0]["name"] == "y"
    assert "depot.a.twice, depot.b.twice" in server.error(DESCRIBE, table_name="twice")
    assert "only_here" in server.error(DESCRIBE, table_name="only_her")
    assert "a.only_here" in server.error(DESCRIBE, table_name="only_here", schema="main")
    assert "not found" in server.error(DESCRIBE, table_name="t'; drop table t; --")
    for name in ["a..b", '"open', "a.b.c.d", '"a"b']:
        assert "not the name of a table" in server.error(DESCRIBE, table_name=name)
