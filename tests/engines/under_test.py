"""Each engine as the target of a scratch dbt project, with a way to make tables behind its back."""

import json
import re
import secrets

import duckdb

from checks.conftest import Data
from harness import python_env, write_files
from services import engines as services
from services.engines import HOST, PASSWORD

QUERY = "remote_query_database"


def with_drivers():
    return {"DBT_PATH": python_env("engines") / "bin/dbt"}


def write_profile(folder, output, name="scratch"):
    profile = {name: {"target": "dev", "outputs": {"dev": output}}}
    write_files(folder, {"profiles.yml": json.dumps(profile)})


class Engine:
    """Tables are written in DuckDB's SQL, and copied."""

    TYPES = ()  # DuckDB's name for a type, and this engine's
    QUOTE = '"'
    FLAGS = ()
    ENDLESS = None

    def __init__(self, folder, wire, service):
        self.folder, self.wire, self.service = folder, wire, service
        self.schema = f"s_{secrets.token_hex(4)}"
        self.output = self.prepare()
        write_files(folder, {"dbt_project.yml": "name: scratch\nprofile: scratch\n"})
        self.server = self.start()

    def start(self, *flags, env=None, **changes):
        write_profile(self.folder, self.output | changes)
        return self.wire(self.folder, *self.FLAGS, *flags, env=with_drivers() | (env or {}))

    def execute(self, sql):
        return self.service.execute(sql)

    def name(self, text):
        return self.QUOTE + text.replace(self.QUOTE, self.QUOTE * 2) + self.QUOTE

    def literal(self, text):
        return "'" + text.replace("'", "''") + "'"

    def select(self, relation):
        """The rows of a DuckDB relation as a query of this engine."""
        types = [dict(self.TYPES).get(str(kind), str(kind)) for kind in relation.types]
        texts = ", ".join(f"#{i + 1}::varchar" for i in range(len(types)))
        rows = relation.project(texts).fetchall()
        values = ", ".join(
            f"({', '.join('NULL' if cell is None else self.literal(cell) for cell in row)})"
            for row in rows or [[None] * len(types)]
        )
        columns = ", ".join(
            f"CAST(c{i} AS {kind}) AS {self.name(name)}"
            for i, (name, kind) in enumerate(zip(relation.columns, types, strict=True))
        )
        slots = ", ".join(f"c{i}" for i in range(len(types)))
        return f"SELECT {columns} FROM (VALUES {values}) AS v({slots}) WHERE {bool(rows)}"

    def copy(self, name, relation, stored=False):
        self.execute(f"CREATE TABLE {self.schema}.{name} AS {self.select(relation)}")

    def table(self, name, sql, stored=False):
        self.copy(name, duckdb.sql(sql), stored)

    def rows(self, sql):
        return self.server.call(QUERY, sql=sql)["rows"]

    def run(self, table, *checks, **arguments):
        """Each check is its type and its config."""
        listed = [Data.check(kind, **config) for kind, config in checks]
        done = self.server.call(
            "quality_check", table=table, checks=listed, limit=5000, **arguments
        )
        return done["checks"]

    def statuses(self, table, *checks):
        return [result["status"] for result in self.run(table, *checks)]

    def is_busy(self):
        """None where the engine does not tell."""
        return None


class DuckDB(Engine):
    ENDLESS = "select count(*) from range(100000000000) t(i) where i % 7 = 8"

    def prepare(self):
        self.execute(f"CREATE SCHEMA {self.schema}")
        return {"type": "duckdb", "path": "scratch.duckdb", "schema": self.schema}

    def execute(self, sql):
        with duckdb.connect(self.folder / "scratch.duckdb") as database:
            database.execute(sql)


class Postgres(Engine):
    TYPES = (("DOUBLE", "DOUBLE PRECISION"), ("FLOAT", "REAL"), ("TINYINT", "SMALLINT"))
    ENDLESS = "select pg_sleep(1000)"

    def prepare(self):
        self.execute(f"CREATE SCHEMA {self.schema}")
        place = {"host": HOST, "port": self.service.port, "dbname": "postgres"}
        return place | {
            "type": "postgres",
            "user": "owner",
            "pass": PASSWORD,
            "schema": self.schema,
        }

    def is_busy(self):
        return (
            self.execute("select count(*) from pg_stat_activity where wait_event = 'PgSleep'")
            != "0"
        )


class ThroughDbt(Postgres):
    FLAGS = ("--query-through-dbt",)


class WithBackslashes(Engine):
    def literal(self, text):
        return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


class Snowflake(WithBackslashes):
    TYPES = (("TIMESTAMP WITH TIME ZONE", "TIMESTAMP_TZ"), ("TINYINT", "INTEGER"))
    ENDLESS = services.Snowflake.ENDLESS

    def prepare(self):
        self.execute(f"CREATE SCHEMA {self.schema}")
        place = {
            "host": HOST,
            "port": self.service.front.server_port,
            "protocol": "http",
            "database": "db",
        }
        person = {"account": "example", "user": "owner", "password": PASSWORD}
        return place | person | {"type": "snowflake", "schema": self.schema}

    def is_busy(self):
        return bool(self.service.running and not self.service.running.is_set())


class Spark(WithBackslashes):
    TYPES = (
        *(
            ("VARCHAR", "STRING"),
            ("BIT", "STRING"),
        ),
        *(("TIMESTAMP", "TIMESTAMP_NTZ"), ("TIMESTAMP WITH TIME ZONE", "TIMESTAMP")),
    )
    QUOTE = "`"
    ENDLESS = "select count(*) from range(10000000000000) where id % 7 = 8"

    def prepare(self):
        self.execute(f"CREATE SCHEMA {self.schema}")
        session = {
            "method": "session",
            "server_side_parameters": {"spark.remote": self.service.address},
        }
        return session | {"type": "spark", "host": "unused", "schema": self.schema}

    def copy(self, name, relation, stored=False):
        """A view, where one will do, saves a job."""
        kind = "TABLE" if stored else "VIEW"
        self.execute(f"CREATE {kind} {self.schema}.{name} AS {self.select(relation)}")

    def is_busy(self):
        return bool(self.service.status("jobs?status=running"))
