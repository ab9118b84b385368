"""From starting the process to its answer to `initialize`."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import PLUMBLINE, Row, Server, copy_demo, environment
from peers import dbt_core_mcp


def start_seconds(start: Callable[[], Server], runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        began = time.perf_counter()
        with start():
            times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def run(scratch: Path) -> Iterator[Row]:
    project, env = copy_demo(scratch / "shop"), environment(scratch)
    ours = start_seconds(lambda: Server([PLUMBLINE, "mcp"], project, env), 20)
    theirs = start_seconds(lambda: dbt_core_mcp(project, scratch), 5)
    yield Row("Start and answer `initialize`", ours, "dbt-core-mcp", theirs, 100)
