"""Authenticated tools/call over HTTP, under load from wrk."""

import contextlib
import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from harness import PLUMBLINE, Command, Row, environment, python_env

# The peer at its best: no session, no stream, no log, a token in memory, and the same query.
PEER = """
import sqlite3, sys
from fastmcp import FastMCP
from fastmcp.server.auth import StaticTokenVerifier

server = FastMCP("peer", auth=StaticTokenVerifier({sys.argv[2]: {"client_id": "a", "scopes": []}}))
store = sqlite3.connect(":memory:")
store.execute("create table suite (id, name)")

@server.tool
async def list_suites() -> list[dict]:
    return [{"id": id, "name": name} for id, name in store.execute("select * from suite")]

server.run("http", port=int(sys.argv[1]), stateless_http=True, json_response=True,
           log_level="error", show_banner=False)
"""
CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_suites"}}
# Each reply is checked, so that no error is ever counted.
LOAD = """
wrk.method, wrk.body = "POST", [[{body}]]
wrk.headers = {{Authorization = "Bearer {key}", ["Content-Type"] = "application/json",
  Accept = "application/json, text/event-stream", ["MCP-Protocol-Version"] = "2025-11-25"}}
function response(status, headers, body)
  if not body:find('"isError":false', 1, true) then print("BAD " .. body) wrk.thread:stop() end
end
"""


@contextlib.contextmanager
def listening(command: Command, port: int, env: dict[str, str]) -> Iterator[psutil.Process]:
    process = subprocess.Popen(command, cwd=env["HOME"], env=env, stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def seconds_per_call(script: Path, port: int, connections: int, seconds: int = 5) -> float:
    load = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script)]
    report = subprocess.check_output([*load, f"http://127.0.0.1:{port}/mcp"], text=True)
    rate = re.search(r"Requests/sec:\s*([\d.]+)", report)
    if not rate or "BAD" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return 1 / float(rate[1])


def run(scratch: Path) -> Iterator[Row]:
    env = environment(scratch, PLUMBLINE_RATE_LIMIT="off")
    create: Command = [PLUMBLINE, "create_key", "--email", "a@example.com", "--role", "member"]
    key = subprocess.check_output(create, cwd=scratch, env=env, text=True).strip()
    script = scratch / "load.lua"
    script.write_text(LOAD.format(body=json.dumps(CALL), key=key))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

    peer: Command = [python_env("peer-fastmcp") / "bin/python", "-c", PEER, str(port), key]
    with listening(peer, port, env):
        seconds_per_call(script, port, 16, 1)
        theirs = seconds_per_call(script, port, 16)
    with listening([PLUMBLINE, "serve", "--listen", f"127.0.0.1:{port}"], port, env) as server:
        ours = seconds_per_call(script, port, 16)
        yield Row("Authenticated `tools/call` over HTTP, 16 connections", ours, "FastMCP", theirs, 20)
        yield Row("The same at 1,000 connections", seconds_per_call(script, port, 1000))
        before = server.memory_info().rss / 1e6
        yield Row("Memory after 5 s of that", before, unit="MB")
        seconds_per_call(script, port, 1000, 15)
        yield Row("Memory after 20 s of that", server.memory_info().rss / 1e6, unit="MB")
