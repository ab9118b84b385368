"""PostgreSQL, the Snowflake emulator and a Spark cluster, on loopback. The benchmark uses them too."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from harness import CACHE, free_port, python_env, wait_for
from services.programs import running

HOST = "127.0.0.1"
PASSWORD = "synthetic it's \\ 0001"
ICEBERG = "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0"
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch_json(url, body=None, headers=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers or {})
    with LOOPBACK.open(request) as reply:
        return json.load(reply)


class Postgres:
    """The user `owner` may do anything, with PASSWORD."""

    def __init__(self, folder, programs):
        self.folder, self.programs, self.port = folder, programs, free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses root
        (folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(folder, self.user)
        command = [programs / "initdb", "-D", "data", "--no-sync", "-A", "scram-sha-256"]
        command += ["-U", "owner", "--pwfile=password", "-E", "UTF8", "--locale=C.UTF-8"]
        # As on most servers, the order of text is not that of its bytes.
        command += ["--locale-provider=icu", "--icu-locale=en"]
        subprocess.run(command, cwd=folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        command = [self.programs / "postgres", "-D", "data", "-h", HOST, "-p", str(self.port)]
        command += ["-k", "", "-c", "fsync=off", "-c", "timezone=Asia/Tokyo"]
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, user=self.user, stderr=log)

        def ready():
            said = (self.folder / "log").read_text()
            assert self.process.poll() is None, said
            return "ready to accept connections" in said

        wait_for(ready)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def execute(self, sql, database="postgres"):
        command = [self.programs / "psql", "-qAtX", "-v", "ON_ERROR_STOP=1", "-h", HOST]
        command += ["-p", str(self.port), "-U", "owner", database]
        env = {"PGPASSWORD": PASSWORD, "PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(command, input=sql, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


@contextlib.contextmanager
def postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("needs Debian's package postgresql")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        server = Postgres(Path(folder), found[-1].parent)
        server.start()
        try:
            yield server
        finally:
            server.stop()


class Snowflake:
    def __init__(self, port):
        self.port, self.url = port, f"http://{HOST}:{port}"
        login = f"{self.url}/session/v1/login-request?databaseName=db&schemaName=main"
        self.token = fetch_json(login, {"data": {"SESSION_PARAMETERS": {}}})["data"]["token"]

    def execute(self, sql):
        headers = {"Authorization": f'Snowflake Token="{self.token}"'}
        reply = fetch_json(f"{self.url}/queries/v1/query-request", {"sqlText": sql}, headers)
        assert reply["success"], reply


@contextlib.contextmanager
def snowflake_emulator(folder):
    port, python = free_port(), python_env("fakesnow") / "bin/python"
    command = [python, "-m", "uvicorn", "fakesnow.server:app", "--host", HOST, "--port", port]
    with running([*command, "--no-access-log"], folder, port):
        yield Snowflake(port)


# Runs each line's statement through the driver, with no guard in between.
SPARK_CLIENT = """
import json, sys, adbc_driver_manager as manager, adbc_driver_spark
connection = manager.AdbcConnection(adbc_driver_spark.connect(sys.argv[1]))
for line in sys.stdin:
    try:
        with manager.AdbcStatement(connection) as statement:
            statement.set_sql_query(json.loads(line))
            statement.execute_update()
        print("null", flush=True)
    except manager.Error as error:
        print(json.dumps(str(error)), flush=True)
"""


class Spark:
    def __init__(self, port, ui_port):
        self.port, self.ui_port, self.address = port, ui_port, f"sc://{HOST}:{port}"
        command = [python_env("engines") / "bin/python", "-c", SPARK_CLIENT, self.address]
        pipe = subprocess.PIPE
        self.client = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self.execute("SET spark.sql.variable.substitute = false")

    def execute(self, sql):
        print(json.dumps(sql), file=self.client.stdin, flush=True)
        complaint = json.loads(self.client.stdout.readline())
        assert complaint is None, complaint

    def status(self, path):
        url = f"http://{HOST}:{self.ui_port}/api/v1/applications"
        return fetch_json(f"{url}/{fetch_json(url)[0]['id']}/{path}")

    def tasks_by_worker(self):
        return {
            it["id"]: it["totalTasks"] for it in self.status("executors") if it["id"] != "driver"
        }

    def close(self):
        self.client.communicate()


def iceberg_jar():
    jar = CACHE / "jars" / f"{'-'.join(ICEBERG.split(':')[1:])}.jar"
    with open(CACHE / "jars.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jar.exists():
            options = [f"-Dartifact={ICEBERG}", f"-DoutputDirectory={jar.parent}"]
            subprocess.run(["mvn", "-q", "-B", "dependency:copy", *options], cwd=CACHE, check=True)
    return jar


@contextlib.contextmanager
def spark_cluster(folder, quick_start=True):
    """A master, two workers and Spark Connect. The catalog `lake` is Iceberg's."""
    if not shutil.which("java") or not shutil.which("mvn"):
        pytest.skip("needs Java 17 and Maven")
    (home,) = python_env("spark").glob("lib/*/site-packages/pyspark")
    env = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_DIRS": str(folder)}
    env |= {"SPARK_LOCAL_IP": HOST, "SPARK_LOCAL_HOSTNAME": HOST, "SPARK_DAEMON_MEMORY": "256m"}
    env |= {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    # Short of the optimising compiler, many small queries take half the time.
    tiers = " -XX:TieredStopAtLevel=1" if quick_start else ""
    env |= {"JAVA_TOOL_OPTIONS": f"-XX:+UseSerialGC{tiers}"}
    master_port, port, ui_port = free_port(), free_port(), free_port()
    master = f"spark://{HOST}:{master_port}"
    settings = {
        "connect.grpc.binding.address": HOST,
        "connect.grpc.binding.port": port,
        "ui.port": ui_port,
        "ui.liveUpdate.period": 0,
        "driver.extraClassPath": iceberg_jar(),
        "executor.extraClassPath": iceberg_jar(),
        "executor.memory": "2g",
        "sql.shuffle.partitions": 2,
        "sql.session.timeZone": "Asia/Tokyo",
        "sql.warehouse.dir": folder / "warehouse",
        "sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "sql.catalog.lake.type": "hadoop",
        "sql.catalog.lake.warehouse": folder / "lake",
    }
    if quick_start:
        settings |= {"sql.adaptive.enabled": "false", "sql.codegen.wholeStage": "false"}
        settings |= {"sql.codegen.factoryMode": "NO_CODEGEN"}

    with contextlib.ExitStack() as stack:

        def start(name, own_port, main, *words):
            (folder / name).mkdir()
            command = ["bash", home / "bin/spark-class", f"org.apache.spark.deploy.{main}", *words]
            stack.enter_context(running(command, folder / name, own_port, env))

        def start_daemon(name, own_port, main, *words):
            place = ("--host", HOST, "--port", own_port, "--webui-port", free_port())
            start(name, own_port, main, *place, *words)

        start_daemon("master", master_port, "master.Master")
        for name in ("first", "second"):
            size = ("--cores", 1, "--memory", "2g", "--work-dir", folder / name)
            start_daemon(name, free_port(), "worker.Worker", *size, master)
        options = [word for key in settings for word in ("--conf", f"spark.{key}={settings[key]}")]
        server = "org.apache.spark.sql.connect.service.SparkConnectServer"
        start("connect", port, "SparkSubmit", "--master", master, *options, "--class", server)
        spark = stack.enter_context(contextlib.closing(Spark(port, ui_port)))
        wait_for(lambda: len(spark.tasks_by_worker()) == 2)
        yield spark
