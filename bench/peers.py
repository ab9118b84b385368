"""The other dbt MCP servers, each from its own environment, with their telemetry off."""

from pathlib import Path

from harness import Server, environment, python_env


def dbt_core_mcp(project: Path, scratch: Path) -> Server:
    """Its tools: run_models, test_models, build_models (`select`) and query_database (`sql`)."""
    program = python_env("peer-dbt-core-mcp") / "bin/dbt-core-mcp"
    env = environment(scratch, DBT_PROFILES_DIR=str(project))
    return Server([program, "--project-dir", project], project, env)


def dbt_mcp(project: Path, scratch: Path) -> Server:
    """Its tools: run, test, compile and build (`node_selection`). They fail in words alone."""
    env = environment(
        scratch,
        DBT_MCP_ENABLE_DBT_CLI="true",
        DBT_PROJECT_DIR=str(project),
        DBT_PROFILES_DIR=str(project),
        DBT_PATH=str(python_env("dbt") / "bin/dbt"),
        DBT_CLI_TIMEOUT="600",
    )
    return Server([python_env("peer-dbt-mcp") / "bin/dbt-mcp"], project, env)
