"""The fixtures that README.md describes."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from harness.contracts import check_tool_result
from harness.support import (
    CACHE,
    OFFLINE,
    PATIENCE,
    PLUMBLINE,
    ROOT,
    assert_sound,
    python_env,
    with_changes,
)
from harness.wire import Wire

BUILD_PRODUCTS = shutil.ignore_patterns("target", "logs", "*.duckdb", ".user.yml")


class Run(subprocess.CompletedProcess):
    def json(self):
        """The result of a run with --json that succeeded."""
        assert self.returncode == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return OFFLINE | {
        "HOME": str(home),
        "PLUMBLINE_HOME": str(home / "store"),
        "PATH": f"{python_env('dbt') / 'bin'}:{os.defpath}",
        "LANG": "C.UTF-8",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def wire(environment, closing):
    def start(folder, *flags, env=None, revision="2025-11-25"):
        """With revision None, nothing is sent."""
        server = Wire([PLUMBLINE, "mcp", *flags], folder, with_changes(environment, env))
        closing.callback(server.close)
        server.greeting = server.open(revision) if revision else None
        return server

    return start


@pytest.fixture
def connect(wire, closing):
    from harness.client import Client, transport_over  # a second of imports that many tests spare

    def start(folder, *flags, env=None, **options):
        server = wire(folder, *flags, env=env, revision=None)
        client = Client(transport_over(server), server, **options)
        closing.callback(client.close)
        return client

    return start


@pytest.fixture
def serve(environment, closing, tmp_path):
    from harness.server import Server

    def start(folder=tmp_path, *flags, env=None):
        listen = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
        env = with_changes(environment | {"PLUMBLINE_RATE_LIMIT": "off"}, env)
        server = Server([PLUMBLINE, "serve", *listen, *flags], folder, env)
        closing.callback(server.close)
        return server

    return start


@pytest.fixture
def new_key(cli):
    def create(role="admin", *flags, email=None):
        email = email or f"{role}@example.com"
        done = cli("create_key", "--email", email, "--role", role, *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return create


@pytest.fixture
def connect_http(closing):
    from harness.client import Client, http_transport

    def start(server, token, **options):
        client = Client(http_transport(f"{server.url}/mcp", token), **options)
        closing.callback(client.close)
        return client

    return start


def run_program(command, cwd, env, stdin=""):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE}
    done = subprocess.run([str(word) for word in command], cwd=cwd, env=env, input=stdin, **options)
    return Run(done.args, done.returncode, done.stdout, done.stderr)


@pytest.fixture
def cli(environment, tmp_path):
    def run(*words, cwd=tmp_path, env=None, input=""):
        done = run_program([PLUMBLINE, *words], cwd, with_changes(environment, env), input)
        assert_sound(done.returncode, done.stderr)
        if done.returncode == 0 and "--json" in words:
            check_tool_result(str(words[0]).replace("-", "_"), done.json())
        return done

    return run


@pytest.fixture
def dbt(environment):
    def run(*words, cwd, env=None):
        program = python_env("dbt") / "bin/dbt"
        return run_program([program, *words], cwd, with_changes(environment, env))

    return run


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(ROOT / "demo", tmp_path / "shop", ignore=BUILD_PRODUCTS)


@pytest.fixture
def built_shop(shop, dbt):
    """One real build serves every test, until the demo or dbt changes."""
    digest = hashlib.sha256(python_env("dbt").name.encode())
    for path in sorted(path for path in shop.rglob("*") if path.is_file()):
        digest.update(bytes(path.relative_to(shop)) + path.read_bytes())
    built = CACHE / f"shop-{digest.hexdigest()[:12]}"
    with open(f"{built}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            draft = shutil.copytree(shop, f"{built}.{os.getpid()}")
            done = dbt("build", cwd=draft)
            assert done.returncode == 0, done.stdout
            os.remove(f"{draft}/target/partial_parse.msgpack")  # it names the folder it was made in
            os.rename(draft, built)
    return shutil.copytree(built, shop, dirs_exist_ok=True)
