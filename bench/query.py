"""A small query with ref(), and the review of an edit."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import PLUMBLINE, Row, Server, copy_demo, environment, median_seconds
from peers import dbt_core_mcp

SQL = "select status, count(*) as orders from {{ ref('orders') }} group by status"
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]


def run(scratch: Path) -> Iterator[Row]:
    project, env = copy_demo(scratch / "shop"), environment(scratch)
    for command in (
        [*GIT, "init"],
        [*GIT, "add", "."],
        [*GIT, "commit", "--message", "Start"],
        ["dbt", "build"],
    ):
        subprocess.run(command, cwd=project, env=env, check=True, capture_output=True)

    with dbt_core_mcp(project, scratch) as peer:

        def ask_peer() -> None:
            assert "returned" in str(peer.call("query_database", sql=SQL))

        theirs = median_seconds(ask_peer, runs=9, warm_ups=2)

    with Server([PLUMBLINE, "mcp", "--toolsets", "query"], project, env) as server:

        def ask() -> None:
            assert "returned" in str(server.call("remote_query_database", sql=SQL))

        yield Row(
            "A small query with ref()", median_seconds(ask, runs=51), "dbt-core-mcp", theirs, 50
        )

        macro = project / "macros/cents_to_amount.sql"
        macro.write_text(macro.read_text().replace("/ 100", "/ 10"))

        def review() -> None:
            assert len(server.call("review_changes", data=True)["data"]) == 4

        yield Row("Review an edit, with the data of 4 models", median_seconds(review))

    def whole_process() -> None:
        command = [str(PLUMBLINE), "remote_query_database", SQL]
        subprocess.run(command, cwd=project, env=env, check=True, capture_output=True)

    yield Row("That query as a whole process", median_seconds(whole_process), goal=0.2)
