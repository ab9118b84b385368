import json

import pytest

from harness.contracts import check_message
from harness.wire import MODERN, MODERN_META
from services.mail import mailbox  # noqa: F401
from services.web import site, tls  # noqa: F401


class Mcp:
    """Raw requests to /mcp, for what the official client hides."""

    def __init__(self, server, key):
        self.server, self.key = server, key

    def headers(self, more=None):
        usual = {
            "Authorization": f"Bearer {self.key}",
            "Accept": "application/json, text/event-stream",
        }
        return {name: value for name, value in (usual | (more or {})).items() if value}

    def post(self, body, headers=None):
        return self.server.http.post("/mcp", json=body, headers=self.headers(headers))

    def legacy(self, method, params=None, session=None, request_id=1):
        body = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}}
        return self.post(body, {"Mcp-Session-Id": session})

    def session(self, revision="2025-11-25"):
        info = {"name": "tests", "version": "0"}
        params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": info}
        return self.legacy("initialize", params).headers["Mcp-Session-Id"]

    def modern_request(self, method, params=None, headers=None):
        params = dict(params or {})
        params["_meta"] = MODERN_META | params.get("_meta", {})
        name = params.get("name") or params.get("uri") or params.get("taskId")
        routing = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method, "Mcp-Name": name}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return {"json": body, "headers": self.headers(routing | (headers or {}))}

    def modern(self, method, params=None, headers=None):
        request = self.modern_request(method, params, headers)
        response = self.server.http.post("/mcp", **request)
        check_message(response.json(), MODERN, request["json"])
        return response

    @staticmethod
    def events(response):
        return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


@pytest.fixture
def key(new_key):
    return new_key("admin", "--scopes", '["read", "write", "admin", "dbt", "query"]')


@pytest.fixture
def mcp_at(key):
    return lambda server, token=key: Mcp(server, token)
