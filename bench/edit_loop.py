"""From an edit to the finished command, beside the other dbt servers.

Each server has a built copy of its own, and each is warmed by two commands before it is timed.
"""

import itertools
import random
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import PLUMBLINE, Row, Server, copy_demo, environment, median_seconds, python_env
from peers import dbt_core_mcp, dbt_mcp

VERBS = ("run", "test", "compile", "build")
PEER_TOOLS = {"run": "run_models", "test": "test_models", "build": "build_models"}
edits = itertools.count()


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def generate(folder: Path, models: int, package_macros: int = 0) -> Path:
    """Views that join two earlier ones, each documented and tested. m2 reads only m0 and m1."""
    choose = random.Random(models).randrange
    write(folder / "dbt_project.yml", "name: generated\nprofile: generated\n")
    target = "{type: duckdb, path: generated.duckdb, threads: 4}"
    write(folder / "profiles.yml", f"generated: {{target: dev, outputs: {{dev: {target}}}}}\n")
    total = "{{ helpers.add_0('a.amount', 'b.amount') }}" if package_macros else "a.amount + 1"
    for start in range(0, models, 20):
        group, entries = folder / f"models/group_{start}", ""
        for number in range(start, min(start + 20, models)):
            sql = "select 1 as id, 2 as amount"
            if number >= 2:
                left, right = (f"{{{{ ref('m{choose(number)}') }}}}" for _ in range(2))
                sql = f"select id, {total} as amount from {left} a join {right} b using (id)"
            write(group / f"m{number}.sql", sql + "\n")
            entries += f"  - name: m{number}\n    description: Model {number}.\n"
            entries += "    columns: [{name: id, data_tests: [not_null]}, {name: amount}]\n"
        write(group / "schema.yml", f"version: 2\nmodels:\n{entries}")
    if package_macros:
        write(folder / "packages.yml", "packages: [{local: helpers}]\n")
        package = folder / "dbt_packages/helpers"
        write(package / "dbt_project.yml", "name: helpers\n")
        for number in range(package_macros):
            macro = f"{{% macro add_{number}(a, b) %}}{{{{ a }}}} + {{{{ b }}}}{{% endmacro %}}\n"
            write(package / f"macros/add_{number}.sql", macro)
    return folder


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
    project: Path, scratch: Path, verbs: tuple[str, ...], runs: int
) -> dict[str, float]:
    with dbt_core_mcp(project, scratch) as server:

        def timed(tool: str) -> float:
            return time_edits(project, "m2", lambda: server.call(tool, select="m2"), runs)

        return {verb: timed(PEER_TOOLS[verb]) for verb in verbs if verb in PEER_TOOLS}


def of_dbt_mcp(project: Path, scratch: Path, verb: str) -> float:
    """It starts dbt afresh each time, so there is nothing to warm."""
    with dbt_mcp(project, scratch) as server:
        return time_edits(project, "m2", lambda: server.call(verb, node_selection="m2"), 3, 0)


def small(scratch: Path) -> Iterator[Row]:
    project = build(generate(scratch / "small", 5), scratch)
    theirs = of_dbt_core_mcp(copy(project, "core"), scratch, VERBS, 7)
    compiling = of_dbt_mcp(copy(project, "mcp"), scratch, "compile")
    for verb, seconds in ours(project, scratch, "m2", VERBS).items():
        work = f"Edit a model and {verb} it; 5 models"
        if verb in theirs:
            yield Row(work, seconds, "dbt-core-mcp", theirs[verb], 2 if verb == "run" else None)
        else:
            yield Row(work, seconds, "dbt-mcp", compiling)


def large(scratch: Path) -> Iterator[Row]:
    project = build(generate(scratch / "large", 1000), scratch, "--select", "+m2")
    peers = {
        "dbt-core-mcp": of_dbt_core_mcp(copy(project, "core"), scratch, ("run",), 3)["run"],
        "dbt-mcp": of_dbt_mcp(copy(project, "mcp"), scratch, "run"),
    }
    best = min(peers, key=peers.__getitem__)
    for verb, seconds in ours(project, scratch, "m2", VERBS).items():
        work = f"Edit a model and {verb} it; 1,000 models"
        yield Row(work, seconds, best, peers[best], 5) if verb == "run" else Row(work, seconds)


def with_package(scratch: Path) -> Iterator[Row]:
    project = build(generate(scratch / "macros", 50, 1000), scratch, "--select", "+m2")
    theirs = of_dbt_core_mcp(copy(project, "core"), scratch, ("run",), 3)["run"]
    seconds = ours(project, scratch, "m2", ("run",))["run"]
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
