"""Raw JSON-RPC on a server's stdio, with every message checked."""

import itertools
import json
import subprocess
import tempfile
import threading
from dataclasses import dataclass

from harness.contracts import check_message
from harness.support import PATIENCE, assert_sound

MODERN = "2026-07-28"
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN]
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
MODERN_META = {VERSION_KEY: MODERN, "io.modelcontextprotocol/clientCapabilities": {}}


class RpcError(Exception):
    def __init__(self, code, message, data=None):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.data = code, message, data


@dataclass
class Reply:
    is_error: bool
    texts: list
    structured: dict | None

    @classmethod
    def of(cls, result):
        texts = [block["text"] for block in result["content"]]
        return cls(result["isError"], texts, result.get("structuredContent"))

    @property
    def text(self):
        return self.texts[0]


class ToolCaller:
    """For a class that has `reply`."""

    def call(self, tool, /, **arguments):
        reply = self.reply(tool, **arguments)
        assert not reply.is_error, reply.text
        return reply.structured

    def error(self, tool, /, **arguments):
        reply = self.reply(tool, **arguments)
        assert reply.is_error, f"{tool} succeeded: {reply.text[:2000]}"
        return reply.text


def not_json(constant):
    raise ValueError(f"{constant} is not JSON")


class Wire(ToolCaller):
    def __init__(self, command, cwd, env):
        self.revision = "2025-03-26"
        self.modern = False
        self.messages, self.notifications, self.faults = [], [], []
        self.forward = lambda message: None
        self._requests, self._replies = {}, {}
        self._ids = itertools.count()
        self._arrived = threading.Condition()
        self._ended = False
        self._stderr = tempfile.NamedTemporaryFile()  # noqa: SIM115 (closed with the wire)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=self._stderr
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def stderr(self):
        with open(self._stderr.name, errors="replace") as log:
            return log.read()

    def _take(self, message):
        request = self._requests.get(message.get("id")) if "method" not in message else None
        if request and request["method"] == "initialize" and "result" in message:
            self.revision = message["result"]["protocolVersion"]
        modern = VERSION_KEY in str(request.get("params")) if request else self.modern
        try:
            check_message(message, MODERN if modern else self.revision, request)
        except Exception as fault:
            self.faults.append(fault)
        if "method" in message:
            self.notifications.append(message)
        else:
            self._replies[message.get("id")] = message
        self.forward(message)

    def _read(self):
        try:
            for line in self.process.stdout:
                message = json.loads(line.decode(), parse_constant=not_json)
                with self._arrived:
                    self.messages.append(message)
                    for part in message if isinstance(message, list) else [message]:
                        self._take(part)
                    self._arrived.notify_all()
        except ValueError as fault:
            self.faults.append(fault)
        with self._arrived:
            self._ended = True
            self._arrived.notify_all()
        self.forward(None)

    def raise_faults(self):
        if self.faults:
            raise self.faults.pop()

    def _await(self, found):
        with self._arrived:
            self._arrived.wait_for(lambda: found() or self._ended, PATIENCE)
        self.raise_faults()
        assert found(), f"the server fell silent\n{self.stderr[-6000:]}"
        return found()

    def write(self, message):
        """A message, a batch, or a line of bytes."""
        for part in message if isinstance(message, list) else [message]:
            if isinstance(part, dict) and isinstance(part.get("id"), str | int):
                self._requests[part["id"]] = part
                self.modern = VERSION_KEY in str(part.get("params"))
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def open(self, revision):
        if revision == MODERN:
            self.revision = MODERN
            return self.request("server/discover")
        info = {"name": "tests", "version": "0"}
        result = self.request(
            "initialize", {"protocolVersion": revision, "capabilities": {}, "clientInfo": info}
        )
        self.notify("notifications/initialized")
        return result

    def notify(self, method, params=None):
        self.write({"jsonrpc": "2.0", "method": method, "params": params or {}})

    def send(self, method, params=None):
        """Returns the request's id without waiting."""
        params = dict(params or {})
        if self.revision == MODERN:
            params["_meta"] = MODERN_META | params.get("_meta", {})
        request_id = next(self._ids)
        self.write({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def answered(self, request_id):
        return request_id in self._replies

    def reply_to(self, request_id):
        self._await(lambda: self.answered(request_id))
        message = self._replies.pop(request_id)
        if "error" in message:
            raise RpcError(**message["error"])
        return message["result"]

    def request(self, method, params=None):
        return self.reply_to(self.send(method, params))

    def notification(self, method):
        """Waits for the first of that method, and returns its parameters."""
        matches = self._await(lambda: [n for n in self.notifications if n["method"] == method])
        return matches[0]["params"]

    def reply(self, tool, /, **arguments):
        return Reply.of(self.request("tools/call", {"name": tool, "arguments": arguments}))

    def close(self):
        """Returns the exit status. Closing twice is harmless."""
        if self._stderr.closed:
            return self.process.returncode
        try:
            self.process.stdin.close()
            self.process.wait(60)
        finally:
            self.process.kill()
            self._reader.join(10)
            stderr = self.stderr
            self._stderr.close()
        assert_sound(self.process.returncode, stderr)
        self.raise_faults()
        return self.process.returncode
