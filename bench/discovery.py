"""Discovery on 5,000 models: from a cold start, when nothing changed, and after an edit."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from generate import generate_project
from harness import PLUMBLINE, Row, Server, environment, median_seconds, seconds

GOAL = 0.1


def run(scratch: Path) -> Iterator[Row]:
    project, env = scratch / "project", environment(scratch)
    models = generate_project(project, 5000)
    calls: dict[str, dict[str, str]] = {
        "discovery_list_models": {},
        "discovery_model_details": {"model_name": models[-1].stem},
        "discovery_lineage": {"model_name": models[0].stem},
    }
    for tool, arguments in calls.items():
        first = []
        for _ in range(5):
            with Server([PLUMBLINE, "mcp", "--toolsets", "discovery"], project, env) as server:
                first.append(seconds(partial(server.call, tool, **arguments)))
        yield Row(f"{tool}, 5,000 models: first call", statistics.median(first), goal=GOAL)
    with Server([PLUMBLINE, "mcp", "--toolsets", "discovery"], project, env) as server:
        for tool, arguments in calls.items():
            call = partial(server.call, tool, **arguments)
            yield Row(f"{tool}: a later call", median_seconds(call), goal=GOAL)
            edited = []
            for model in models[:5]:
                model.write_text(model.read_text() + "-- edited\n")
                edited.append(seconds(call))
            yield Row(f"{tool}: after an edit", statistics.median(edited), goal=GOAL)
        yield Row("Discovery's memory, 5,000 models", server.peak_megabytes(), unit="MB")
