"""Column lineage of whole projects: against compiled sqlglot, and as they grow."""

import gzip
import json
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from generate import generate_project
from harness import (
    PLUMBLINE,
    ROOT,
    SHARED,
    Row,
    Server,
    environment,
    median_seconds,
    python_env,
    seconds,
)


def trace_all(folder: Path, env: dict[str, str], *flags: str | Path) -> bytes:
    """A whole process, from nothing cached to every edge as JSON."""
    command = [PLUMBLINE, "column_lineage", "*", "--json", *flags]
    return subprocess.check_output(command, cwd=folder, env=env)


def against_sqlglot(scratch: Path, env: dict[str, str]) -> Iterator[Row]:
    """sqlglot's time leaves out starting Python and importing it."""
    packed = list((SHARED / "artifacts/shopify-postgres-v12").glob("*.gz"))
    if not packed:
        return
    for path in packed:
        (scratch / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    ours = partial(trace_all, scratch, env, "--target", scratch)
    if gaps := json.loads(ours())["unresolved"]:
        raise RuntimeError(f"the lineage is not whole: {gaps[0]}")
    peer = [python_env("peer-sqlglot") / "bin/python", ROOT / "bench/lineage_peer.py", scratch]
    theirs = [json.loads(subprocess.check_output(peer, env=env))["seconds"] for _ in range(3)]
    work = "Column lineage of the shopify set (120 models), whole process"
    yield Row(
        work, median_seconds(ours, runs=21), "sqlglot, compiled", statistics.median(theirs), goal=20
    )


def as_projects_grow(scratch: Path, env: dict[str, str]) -> Iterator[Row]:
    each = {}
    for models in (500, 5000):
        folder = scratch / f"project_{models}"
        files = generate_project(folder, models)
        whole = median_seconds(partial(trace_all, folder, env), runs=3)
        each[models] = whole / models
        yield Row(f"Column lineage of {models:,} models from their files, whole process", whole)
    yield Row(
        "Time for each of 5,000 models over each of 500", each[5000] / each[500], goal=1.5, unit="x"
    )
    with Server([PLUMBLINE, "mcp"], folder, env) as server:
        ask = partial(
            server.call,
            "column_lineage",
            model=files[0].stem,
            column="amount",
            direction="downstream",
        )
        ask()
        times = []
        for factor in range(5):
            files[0].write_text(files[0].read_text().replace("amount *", f"amount * {factor} *"))
            times.append(seconds(ask))
    yield Row("Edit one of 5,000 models and trace a column downstream", statistics.median(times))


def run(scratch: Path) -> Iterator[Row]:
    env = environment(scratch)
    yield from against_sqlglot(scratch, env)
    yield from as_projects_grow(scratch, env)
