"""Read the JSON declarations under src/, with their shared shapes filled in."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TOOLSET_ORDER = ["discovery", "dbt", "query", "artifacts", "quality", "admin"]
NOT_OPERATIONS = {"toolset.json", "shapes.json", "settings.json"}
PAGING = {
    "limit": {"type": "integer", "minimum": 1, "description": "Most items to return."},
    "offset": {"type": "integer", "minimum": 0, "description": "Items to skip."},
}


@dataclass(frozen=True)
class Declaration:
    kind: str
    name: str
    toolset: str | None
    body: dict[str, Any]


def read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except ValueError as error:
        raise SystemExit(f"{path}: {error}") from None


def gathered(pattern: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path in sorted(ROOT.glob(pattern)):
        for name, value in read(path).items():
            if name in found:
                raise SystemExit(f"{path}: {name} is declared twice")
            found[name] = value
    return found


def merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), value) for key, value in over.items()}
    if isinstance(under, list) and isinstance(over, list):
        return under + [item for item in over if item not in under]
    return over


def expanded(value: Any, shapes: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [expanded(item, shapes) for item in value]
    if not isinstance(value, dict):
        return value
    names = value.get("$shape", [])
    result: Any = {}
    for name in [names] if isinstance(names, str) else names:
        result = merged(result, expanded(shapes[name], shapes))
    return merged(result, {k: expanded(v, shapes) for k, v in value.items() if k != "$shape"})


def settings() -> dict[str, Any]:
    return gathered("src/**/settings.json")


def toolsets() -> dict[str, dict[str, Any]]:
    paths = {name: ROOT / "src/tools" / name / "toolset.json" for name in TOOLSET_ORDER}
    return {name: read(path) for name, path in paths.items() if path.exists()}


def entry(path: Path, toolset: str | None, shapes: dict[str, Any]) -> Declaration:
    name, _, kind = path.stem.partition(".")
    kind = kind or ("tool" if toolset else "command")
    body = expanded(read(path), shapes)
    if kind != "resource":
        if body["name"] != name:
            raise SystemExit(f"{path}: its name must be {name}")
        schema = body.setdefault("inputSchema", {"type": "object"})
        properties = schema.setdefault("properties", {})
        for key, paging in PAGING.items() if body.get("paged") else ():
            properties.setdefault(key, paging)
    return Declaration(kind, name, toolset, body)


def entries() -> list[Declaration]:
    shapes = gathered("src/**/shapes.json")
    shapes["doc_page"] = {"enum": sorted(path.stem for path in ROOT.glob("docs/*.md"))}
    folders: dict[str | None, Path] = {name: ROOT / "src/tools" / name for name in toolsets()}
    folders[None] = ROOT / "src/app"
    return [
        entry(path, toolset, shapes)
        for toolset, folder in folders.items()
        for path in sorted(folder.rglob("*.json"), key=lambda path: path.name)
        if path.name not in NOT_OPERATIONS
    ]
