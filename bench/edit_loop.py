"""From an edit to the finished command, beside the other dbt servers.

Each server has a built copy of its own, and each is warmed by two commands before it is timed.
"""

import itertools
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from generate import generate_project
from harness import PLUMBLINE, Row, Server, copy_demo, environment, median_seconds, python_env
from peers import dbt_core_mcp, dbt_mcp

VERBS = ("run", "test", "compile", "build")
PEER_TOOLS = {"run": "run_models", "test": "test_models", "build": "build_models"}
edits = itertools.count()


def add_package(project: Path, macros: int) -> Path:
    package = project / "dbt_packages/helpers"
    (package / "macros").mkdir(parents=True)
    (project / "packages.yml").write_text("packages: [{local: helpers}]\n")
    (package / "dbt_project.yml").write_text("name: helpers\n")
    for number in range(macros):
        macro = f"{{% macro add_{number}(a, b) %}}{{{{ a }}}} + {{{{ b }}}}{{% endmacro %}}\n"
        (package / f"macros/add_{number}.sql").write_text(macro)
    return project


def generate(folder: Path, models: int) -> tuple[Path, str]:
    """The project, and the model to edit: one from its middle, with parents and children."""
    return folder, generate_project(folder, models)[models // 2].stem


def build(project: Path, scratch: Path, *selection: str) -> Path:
    command = [str(python_env("dbt") / "bin/dbt"), "build", *selection]
    subprocess.run(command, cwd=project, env=environment(scratch), check=True, capture_output=True)
    return project


def copy(project: Path, suffix: str) -> Path:
    return Path(shutil.copytree(project, project.with_name(f"{project.name}-{suffix}")))


def time_edits(
    project: Path, model: str, command: Callable[[], object], runs: int, warm_ups: int = 2
) -> float:
    """Fails unless each command has compiled the edit and left no failure."""
    file = next(project.glob(f"models/**/{model}.sql"))
    original = file.read_text()

    def edit_and_run() -> None:
        mark = f"-- edit {next(edits)}\n"
        file.write_text(original + mark)
        command()
        marks.append(mark)

    marks: list[str] = []
    seconds = median_seconds(edit_and_run, runs, warm_ups)
    results = (project / "target/run_results.json").read_text()
    assert '"status": "error"' not in results and '"status": "' in results, results
    assert marks[-1].strip() in (project / "target/manifest.json").read_text()
    return seconds


def ours(project: Path, scratch: Path, model: str, verbs: tuple[str, ...]) -> dict[str, float]:
    with Server([PLUMBLINE, "mcp"], project, environment(scratch)) as server:

        def timed(verb: str) -> float:
            return time_edits(project, model, lambda: server.call(f"dbt_{verb}", models=model), 7)

        return {verb: timed(verb) for verb in verbs}


def of_dbt_core_mcp(
    project: Path, scratch: Path, model: str, verbs: tuple[str, ...], runs: int
) -> dict[str, float]:
    with dbt_core_mcp(project, scratch) as server:

        def timed(tool: str) -> float:
            return time_edits(project, model, lambda: server.call(tool, select=model), runs)

        return {verb: timed(PEER_TOOLS[verb]) for verb in verbs if verb in PEER_TOOLS}


def of_dbt_mcp(project: Path, scratch: Path, model: str, verb: str) -> float:
    """It starts dbt afresh each time, so there is nothing to warm."""
    with dbt_mcp(project, scratch) as server:
        return time_edits(project, model, lambda: server.call(verb, node_selection=model), 3, 0)


def small(scratch: Path) -> Iterator[Row]:
    project, model = generate(scratch / "small", 5)
    build(project, scratch)
    theirs = of_dbt_core_mcp(copy(project, "core"), scratch, model, VERBS, 7)
    compiling = of_dbt_mcp(copy(project, "mcp"), scratch, model, "compile")
    for verb, seconds in ours(project, scratch, model, VERBS).items():
        work = f"Edit a model and {verb} it; 5 models"
        if verb in theirs:
            yield Row(work, seconds, "dbt-core-mcp", theirs[verb], 2 if verb == "run" else None)
        else:
            yield Row(work, seconds, "dbt-mcp", compiling)


def large(scratch: Path) -> Iterator[Row]:
    project, model = generate(scratch / "large", 1000)
    build(project, scratch, "--select", f"+{model}")
    peers = {
        "dbt-core-mcp": of_dbt_core_mcp(copy(project, "core"), scratch, model, ("run",), 3)["run"],
        "dbt-mcp": of_dbt_mcp(copy(project, "mcp"), scratch, model, "run"),
    }
    best = min(peers, key=peers.__getitem__)
    for verb, seconds in ours(project, scratch, model, VERBS).items():
        work = f"Edit a model and {verb} it; 1,000 models"
        yield Row(work, seconds, best, peers[best], 5) if verb == "run" else Row(work, seconds)


def with_package(scratch: Path) -> Iterator[Row]:
    project, model = generate(scratch / "macros", 50)
    build(add_package(project, 1000), scratch, "--select", f"+{model}")
    theirs = of_dbt_core_mcp(copy(project, "core"), scratch, model, ("run",), 3)["run"]
    seconds = ours(project, scratch, model, ("run",))["run"]
    work = "Edit a model and run it; 50 models, a package of 1,000 macros"
    yield Row(work, seconds, "dbt-core-mcp", theirs)


def demo(scratch: Path) -> Iterator[Row]:
    project = build(copy_demo(scratch / "shop"), scratch)
    with Server([PLUMBLINE, "mcp"], project, environment(scratch)) as server:
        compiling = median_seconds(lambda: server.call("dbt_compile"), 3)
        yield Row("Compile the demo project", compiling, goal=2)
        yield Row("Run the demo project", median_seconds(lambda: server.call("dbt_run"), 3), goal=5)


def run(scratch: Path) -> Iterator[Row]:
    for part in (small, large, with_package, demo):
        yield from part(scratch)
