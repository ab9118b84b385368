"""A program in dbt's place, for what the real one cannot be made to do on cue."""

import json
import sys
import textwrap
from pathlib import Path

from harness.support import write_files

PRELUDE = """
import json, os, signal, subprocess, sys, time
from pathlib import Path

notes = Path(__file__).parent
with open(notes / "calls", "a") as calls:
    print(json.dumps({"args": sys.argv[1:], "env": dict(os.environ)}), file=calls)

def event(name, message, level="info", **data):
    info = {"name": name, "msg": message, "level": level, "invocation_id": str(os.getpid())}
    print(json.dumps({"info": info, "data": data}), flush=True)

def finished(name, status="success"):
    node = {"unique_id": f"model.shop.{name}", "node_name": name, "node_status": status}
    event("LogModelResult", f"{name} is done", node_info=node)

def results(*nodes, invocation=None):
    entries = [{"unique_id": id, "status": status} for id, status in nodes]
    document = {"metadata": {"invocation_id": invocation or str(os.getpid())}, "results": entries}
    os.makedirs("target", exist_ok=True)
    Path("target/run_results.json").write_text(json.dumps(document))

def hang():
    child = subprocess.Popen(["sleep", "600"])
    (notes / "draft").write_text(f"{os.getpid()} {child.pid}")
    os.rename(notes / "draft", notes / "pids")
    while not (notes / "go").exists():
        time.sleep(0.02)
    child.kill()
"""


class StandIn:
    """`script` may call event, finished, results and hang, which waits for `release`."""

    def __init__(self, folder, script):
        self.folder = Path(folder) / "stand-in"
        text = f"#!{sys.executable}{PRELUDE}{textwrap.dedent(script)}\n"
        self.env = {"DBT_PATH": write_files(self.folder, {"dbt": text}) / "dbt"}

    def calls(self):
        file = self.folder / "calls"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def pids(self):
        """Its own and its child's, once it hangs."""
        file = self.folder / "pids"
        return [int(pid) for pid in file.read_text().split()] if file.exists() else []

    def release(self):
        (self.folder / "go").touch()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(") ")[2].split()[:2]
        except (FileNotFoundError, ProcessLookupError):
            continue
        if int(parent) == pid and state != "Z":
            found.append(int(stat.parent.name))
    return found


def worker_of(server):
    """The pid of a wire's warm worker, or None."""
    for pid in children_of(server.process.pid):
        if b"plumbline_worker" in Path(f"/proc/{pid}/cmdline").read_bytes():
            return pid
    return None
