"""Checks of replies against MCP's schemas and the tools' own."""

import functools
import json
import os
from pathlib import Path

import jsonschema

import declarations
from harness.support import SHARED

RESULT_TYPES = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "completion/complete": "CompleteResult",
}


@functools.cache
def mcp_validator(revision, type_name):
    path = SHARED / "mcp-schema" / f"{revision}.json"
    if not path.exists():
        return jsonschema.Draft7Validator({})
    schema = json.loads(path.read_text())
    section = "$defs" if "$defs" in schema else "definitions"
    schema["$ref"] = f"#/{section}/{type_name}"
    return jsonschema.validators.validator_for(schema)(schema)


@functools.cache
def output_validators():
    return {
        entry.name: jsonschema.Draft202012Validator(entry.body["outputSchema"])
        for entry in declarations.entries()
        if entry.kind == "tool"
    }


def check_tool_result(tool, result):
    """Also records that the tool has been seen to work."""
    if tool not in output_validators():
        return
    output_validators()[tool].validate(result)
    if folder := os.environ.get("PLUMBLINE_TOOLS_SEEN"):
        (Path(folder) / tool).touch()


def check_message(message, revision, request):
    """`request` is the one that the message answers, if any."""
    if "error" in message and message.get("id") is None:
        return  # the older schemas have no form for a reply to unreadable input
    mcp_validator(revision, "JSONRPCMessage").validate(message)
    if "method" in message:
        mcp_validator(revision, "ServerNotification").validate(message)
    elif "result" in message:
        result = message["result"]
        if result.get("resultType") == "task":
            return  # an extension, which the schemas do not cover
        mcp_validator(revision, RESULT_TYPES.get(request["method"], "Result")).validate(result)
        if request["method"] == "tools/call":
            structured = not result["isError"] and revision >= "2025-06-18"
            assert ("structuredContent" in result) == structured
            if structured:
                check_tool_result(request["params"]["name"], result["structuredContent"])
