"""Places, and small aids that any test may use."""

import functools
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plumbline-build"
PLUMBLINE = Path(os.environ.get("PLUMBLINE", ROOT / "build/release/bin/plumbline")).resolve()
PATIENCE = 240  # seconds; only a hang should ever use them up

# Nothing that a test starts may report home or look for a cloud's metadata server.
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
}


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs the public test files in ../shared/{path}")
    return SHARED / path


@functools.cache
def python_env(name):
    """The folder of the environment that requirements/NAME.txt locks, installed if need be."""
    return Path(subprocess.check_output([ROOT / "scripts/env.sh", name], text=True).strip())


def with_changes(environment, changes):
    merged = environment | (changes or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def write_files(folder, files):
    """Text that starts with #! becomes a program."""
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)
    return Path(folder)


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def assert_sound(returncode, stderr):
    report = re.search(r"\wSanitizer|\.[ch]:\d+:\d+: runtime error|internal fault", stderr)
    assert not report, stderr[-6000:]
    assert returncode not in (-6, -7, -11), f"crashed with signal {-returncode}\n{stderr[-6000:]}"
