"""dbt's graph, by quicker ways to the same result."""

from typing import Any

import networkx
from dbt.compilation import Linker


def summarize(linker: Any, manifest: Any) -> dict[int, dict[str, Any]]:
    """dbt serializes each node here only to read its type."""
    numbers = {name: number for number, name in enumerate(linker.graph)}
    summary = {}
    for name, number in numbers.items():
        summary[number] = {"name": name, "type": manifest.expect(name).resource_type.value}
        if successors := [numbers[child] for child in linker.graph.successors(name)]:
            summary[number]["succ"] = successors
    return summary


def install() -> None:
    find_cycles = Linker.find_cycles

    def find_cycles_if_any(linker: Any) -> Any:
        return None if networkx.is_directed_acyclic_graph(linker.graph) else find_cycles(linker)

    Linker.find_cycles = find_cycles_if_any
    Linker.get_graph_summary = summarize
