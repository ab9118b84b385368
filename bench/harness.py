"""What the benchmarks share: timing, a bare MCP client, and the table of results.

A benchmark is a module of this folder with `def run(scratch: Path) -> Iterator[Row]`.
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
PLUMBLINE = Path(os.environ.get("PLUMBLINE", ROOT / "build/release/bin/plumbline")).resolve()
Command = Sequence[str | Path]


@dataclass
class Row:
    """Against a peer, the goal is a least ratio; alone, it is a most."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    goal: float | None = None
    unit: str = "s"  # or MB; anything else is shown as it is, and less is better

    def shown(self, value: float) -> str:
        if self.unit != "s":
            return f"{value:,.{0 if value >= 100 else 1}f} {self.unit}"
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"

    def cells(self) -> list[str]:
        if self.theirs is None:
            goal = "" if self.goal is None else f"under {self.shown(self.goal)}"
            against, met = ["", ""], self.goal is None or self.ours < self.goal
        else:
            ratio = self.theirs / self.ours
            goal = "" if self.goal is None else f"{self.goal:g}x"
            against = [f"{self.peer}: {self.shown(self.theirs)}", f"{ratio:,.1f}x"]
            met = self.goal is None or ratio >= self.goal
        return [self.work, self.shown(self.ours), *against, goal + ("" if met else ", missed")]


def python_env(name: str) -> Path:
    script = ROOT / "scripts/env.sh"
    return Path(subprocess.check_output([script, name], text=True).strip())


def environment(scratch: Path, **more: str) -> dict[str, str]:
    """A scratch home and store, the real dbt on PATH, and no telemetry."""
    return {
        "HOME": str(scratch),
        "PLUMBLINE_HOME": str(scratch / "store"),
        "PATH": f"{python_env('dbt') / 'bin'}:{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
    } | more


def copy_demo(folder: Path) -> Path:
    ignore = shutil.ignore_patterns("target", "logs", "*.duckdb")
    return Path(shutil.copytree(ROOT / "demo", folder, ignore=ignore))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], runs: int = 5, warm_ups: int = 1) -> float:
    times = [seconds(work) for _ in range(warm_ups + runs)]
    return statistics.median(times[warm_ups:])


class Server:
    """An MCP server on stdio, after `initialize`. Any failure raises, so no error is ever timed."""

    def __init__(self, command: Command, cwd: Path, env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self.last_id = 0
        info = {"name": "bench", "version": "0"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=info)
        self.write({"method": "notifications/initialized"})

    def write(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, **params: Any) -> Any:
        assert self.process.stdout
        self.last_id += 1
        self.write({"id": self.last_id, "method": method, "params": params})
        for line in self.process.stdout:
            message = json.loads(line) if line.startswith(b"{") else {}
            if "method" in message and "id" in message:
                self.write({"id": message["id"], "error": {"code": -32601, "message": "no"}})
            elif message.get("id") == self.last_id:
                if "error" in message or message["result"].get("isError"):
                    raise RuntimeError(f"{method} failed: {line[:2000]!r}")
                return message["result"]
        raise RuntimeError(f"the server ended during {method}")

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The structured result, or else the text."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        return result.get("structuredContent") or result["content"][0]["text"]

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()
