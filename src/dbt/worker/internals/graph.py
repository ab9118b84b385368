"""dbt's graph, by quicker ways to the same result."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx
from dbt.compilation import Linker
from dbt.graph.selector_methods import FileSelectorMethod


def summarize(linker: Any, manifest: Any) -> dict[int, dict[str, Any]]:
    """dbt serializes each node here only to read its type."""
    numbers = {name: number for number, name in enumerate(linker.graph)}
    summary = {}
    for name, number in numbers.items():
        summary[number] = {"name": name, "type": manifest.expect(name).resource_type.value}
        if successors := [numbers[child] for child in linker.graph.successors(name)]:
            summary[number]["succ"] = successors
    return summary


def index_files_once() -> None:
    """dbt takes every node's path apart for each `file:` selector; `changed` gives many."""
    search = FileSelectorMethod.search
    searched: list[Any] = []
    by_name: dict[str, list[str]] = {}

    def search_by_name(method: Any, included: set[str], selector: str) -> Iterator[str]:
        if glob.escape(selector) != selector:
            yield from search(method, included, selector)
            return
        if not searched or searched[0] is not method.manifest or searched[1] != included:
            searched[:] = method.manifest, set(included)
            by_name.clear()
            for unique_id, node in method.all_nodes(included):
                path = Path(node.original_file_path)
                for name in {path.name, path.stem}:
                    by_name.setdefault(name, []).append(unique_id)
        yield from by_name.get(selector, ())

    FileSelectorMethod.search = search_by_name


def install() -> None:
    index_files_once()
    find_cycles = Linker.find_cycles

    def find_cycles_if_any(linker: Any) -> Any:
        return None if networkx.is_directed_acyclic_graph(linker.graph) else find_cycles(linker)

    Linker.find_cycles = find_cycles_if_any
    Linker.get_graph_summary = summarize
