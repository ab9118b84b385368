"""Turn declarations and embedded files into C. See src/registry/README.md.

Usage: embed.py OUTPUT_FOLDER FILE_TO_EMBED...
"""

import json
import sys
from pathlib import Path
from typing import Any

import declarations
from declarations import ROOT, Declaration

HOOKS = {
    "available": "bool {}(Arena *arena);",
    "start": "void {}(Door door);",
    "stop": "void {}(void);",
}


def literal(value: str | bytes | None) -> str:
    if value is None:
        return "NULL"
    data = value.encode() if isinstance(value, str) else value
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(plain)}"'


def table(definition: str, rows: list[list[str]]) -> str:
    body = "".join(f"    {{{', '.join(row)}}},\n" for row in rows)
    return f"{definition}[] = {{\n{body}    {{0}},\n}};\n"


def toolset_row(name: str, toolset: dict[str, Any], prototypes: list[str]) -> list[str]:
    hooks = {hook: f"toolset_{name}_{hook}" for hook in toolset.get("hooks", [])}
    prototypes += [HOOKS[hook].format(function) for hook, function in hooks.items()]
    truths = [toolset.get("mcp", True), toolset.get("http", True), toolset.get("errors") == "json"]
    return [
        *map(literal, [name, toolset["description"], toolset.get("switch")]),
        *map(json.dumps, truths),
        *(hooks.get(hook, "NULL") for hook in HOOKS),
    ]


def declared_row(entry: Declaration, toolsets: list[str], prototypes: list[str]) -> list[str]:
    handler = "NULL" if entry.kind == "prompt" else f"{entry.kind}_{entry.name}"
    if entry.kind != "prompt":
        prototypes.append(f"MUST_USE Error *{handler}(Call *call, Json **out);")
    toolset = f"&toolsets[{toolsets.index(entry.toolset)}]" if entry.toolset else "NULL"
    text = json.dumps(entry.body, separators=(",", ":"))
    return [literal(entry.name), toolset, literal(text), handler]


def registry_sources() -> dict[str, str]:
    prototypes: list[str] = []
    toolsets, entries = declarations.toolsets(), declarations.entries()
    rows = [toolset_row(name, toolset, prototypes) for name, toolset in toolsets.items()]
    tables = [table("const Toolset toolsets", rows)]
    for kind in ("tool", "command", "resource", "prompt"):
        rows = [declared_row(e, list(toolsets), prototypes) for e in entries if e.kind == kind]
        tables.append(table(f"const Declared declared_{kind}s", rows))
    sources = sorted({s for entry in entries for s in entry.body.get("complete", {}).values()})
    prototypes += [f"MUST_USE Error *complete_{s}(Call *call, Strings *out);" for s in sources]
    rows = [[literal(source), f"complete_{source}"] for source in sources]
    tables.append(table("const Completer completers", rows))
    includes = '#include "generated/handlers.h"\n#include "registry/declared.h"\n'
    return {
        "handlers.h": '#pragma once\n#include "base/call.h"\n' + "\n".join(prototypes) + "\n",
        "declared.c": includes + "".join(tables),
    }


def settings_source() -> str:
    rows = []
    for name, entry in declarations.settings().items():
        default = entry.get("default")
        fallback = default if default is None or isinstance(default, str) else json.dumps(default)
        sources = [entry.get(key) for key in ("flag", "preferred", "variable")]
        texts = [name, *sources, fallback, entry["description"]]
        rows.append([*map(literal, texts), f"SETTING_{entry['type'].upper()}", "NULL"])
    return '#include "base/setting.h"\n' + table("Setting settings", rows)


def files_source(paths: list[str], build_folder: Path) -> str:
    """A file that the build made goes by its path from the build folder."""
    named = {path.removeprefix(f"{build_folder}/"): ROOT / path for path in paths}
    contents = {name: named[name].read_bytes() for name in sorted(named)}
    rows = [[literal(path), literal(data), str(len(data))] for path, data in contents.items()]
    return '#include "base/embedded.h"\n' + table("const EmbeddedFile embedded_files", rows)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    sources = registry_sources()
    sources |= {
        "settings.c": settings_source(),
        "files.c": files_source(sys.argv[2:], folder.parent),
    }
    for name, text in sources.items():
        path = folder / name
        if not path.exists() or path.read_text() != text:  # an untouched file is not recompiled
            path.write_text(text)


if __name__ == "__main__":
    main()
