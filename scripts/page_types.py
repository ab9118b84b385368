"""Make web/ ready for tsc and for editors: link its packages, and give each operation's types."""

import json
from typing import Any

import declarations
import npm

WEB = declarations.ROOT / "web"
PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}


def object_type(schema: dict[str, Any], is_input: bool) -> str:
    if "properties" not in schema:
        return "Loose"
    members = [
        f"{json.dumps(name)}{'' if name in schema.get('required', []) else '?'}: "
        + type_of(member, is_input)
        for name, member in schema["properties"].items()
    ]
    return f"{{{'; '.join(members)}}}"


def type_of(schema: dict[str, Any], is_input: bool) -> str:
    if "enum" in schema and not is_input:
        return " | ".join(map(json.dumps, schema["enum"]))
    named = schema.get("type", "any")
    alternatives = []
    for name in [named] if isinstance(named, str) else named:
        if name == "object":
            alternatives.append(object_type(schema, is_input))
        elif name == "array":
            alternatives.append(f"Array<{type_of(schema.get('items', {}), is_input)}>")
        else:
            alternatives.append(PLAIN.get(name, name))
    return " | ".join(alternatives)


def prepare() -> None:
    operations = "".join(
        f"  {entry.name}: {{input: {type_of(entry.body['inputSchema'], True)};"
        f" output: {type_of(entry.body['outputSchema'], False)}}};\n"
        for entry in declarations.entries()
        if entry.kind == "tool"
    )
    (WEB / "operations.d.ts").write_text(
        f"type Loose = Record<string, any>;\ninterface Operations {{\n{operations}}}\n"
    )
    (WEB / "node_modules").unlink(missing_ok=True)
    (WEB / "node_modules").symlink_to(npm.installed(WEB))


if __name__ == "__main__":
    prepare()
