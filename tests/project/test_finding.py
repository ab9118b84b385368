"""Finding the project, its profile and its dbt."""

import json

import pytest

from harness import write_files

PROFILE = """
p:
  target: "{{ env_var('STAGE', 'dev') }}"
  outputs:
    dev: &dev
      type: duckdb
      path: "{{ env_var('DATA', 'data') }}/{{ env_var('NAME', 'P') | lower }}.duckdb"
      threads: "{{ env_var('THREADS', '2') | as_number }}"
    ci: {<<: *dev, schema: ci}
    prod: {type: postgres, dbname: db, schema: s, password: "{{ env_var('NEVER_SET') }}"}
"""


@pytest.fixture
def config(wire):
    def read(folder, *flags, env=None):
        reply = wire(folder, *flags, env=env).request(
            "resources/read", {"uri": "dbt://project/config"}
        )
        return json.loads(reply["contents"][0]["text"])

    return read


def test_the_config_resource_is_the_contracts(config, shop):
    found = config(shop, env={"DBT_MCP_ENABLE_CLI_TOOLS": "false"})
    assert found.pop("dbt_version").startswith("1.")
    assert found == {
        "project_name": "shop",
        "profile": "shop",
        "target": "dev",
        "adapter": "duckdb",
        "project_dir": str(shop),
        "profiles_dir": str(shop),
        "database_path": str(shop / "shop.duckdb"),
        "tool_groups": {
            "cli_tools": False,
            "discovery_tools": True,
            "remote_tools": True,
            "semantic_layer_tools": False,
        },
    }


def test_the_project_is_found_from_inside_beside_or_by_name(config, shop, tmp_path):
    assert config(shop / "models/marts")["project_dir"] == str(shop)
    assert config(tmp_path, env={"DBT_PROJECT_DIR": "shop"})["project_dir"] == str(shop)
    named = config(tmp_path, "--project-dir", str(shop), env={"DBT_PROJECT_DIR": "nowhere"})
    assert named["project_dir"] == str(shop)
    moved = shop.rename(tmp_path / "transform")
    assert config(tmp_path)["project_dir"] == str(moved)


def test_without_a_project_the_tools_are_not_listed_and_the_command_says_why(wire, cli, tmp_path):
    names = [tool["name"] for tool in wire(tmp_path).request("tools/list")["tools"]]
    assert "discovery_list_models" not in names
    assert "no dbt project at or above" in cli("discovery_list_models").stderr
    wrong = wire(tmp_path, env={"DBT_PROJECT_DIR": "typo"}).error("discovery_list_models")
    assert "DBT_PROJECT_DIR names" in wrong and "holds no dbt_project.yml" in wrong


def test_the_contracts_layout_needs_no_setting(config, tmp_path):
    profile = "data_stack: {outputs: {dev: {type: duckdb, path: ../data/x.duckdb}}}"
    files = {"dbt_project.yml": "name: data_stack", "profiles/duckdb/profiles.yml": profile}
    write_files(tmp_path / "transform", files)
    found = config(tmp_path)
    assert (found["profile"], found["target"]) == ("data_stack", "dev")
    assert found["database_path"] == str(tmp_path / "data/x.duckdb")


def test_m7_a_home_profile_a_target_path_and_a_virtual_environment(project, cli, environment):
    folder = project({".venv/bin/dbt": "#!/bin/sh\n", "models/m.sql": "select 1"})
    write_files(environment["HOME"], {".dbt/profiles.yml": PROFILE})
    env = {"DBT_PROFILES_DIR": "~/.dbt", "DBT_TARGET_PATH": "out", "PATH": "/nowhere"}
    shown = cli("doctor", cwd=folder, env=env).stdout
    for path in (f"{environment['HOME']}/.dbt", folder / "out", folder / ".venv/bin/dbt"):
        assert str(path) in shown


def test_a_profile_is_rendered_and_only_its_chosen_target(config, project):
    folder = project({"profiles.yml": PROFILE})
    assert config(folder)["database_path"] == str(folder / "data/p.duckdb")
    found = config(folder, env={"STAGE": "ci", "DATA": "/srv", "NAME": "Big"})
    assert (found["target"], found["database_path"]) == ("ci", "/srv/big.duckdb")
    assert config(folder, env={"STAGE": "prod", "DBT_TARGET": "ci"})["target"] == "ci"


@pytest.mark.parametrize(
    ("profile", "env", "words"),
    [
        (PROFILE, {"STAGE": "prod"}, "password: the environment variable NEVER_SET is not set"),
        (PROFILE, {"DBT_TARGET": "dve"}, "has no target named dve"),
        (PROFILE, {"DBT_PROFILE": "q"}, "has no profile named q"),
        (PROFILE, {"DBT_PROFILES_DIR": "/nowhere"}, "no profiles.yml in /nowhere"),
        ("p: {outputs: {dev: {path: x}}}", {}, "gives the target dev no type"),
        ("p:\n  password: hunter2: x", {}, "profiles.yml:2:20: invalid YAML"),
        ("p: {outputs: {dev: {password: 'a{{hunter2}}'}}}", {}, "cannot be rendered"),
        ("p: {outputs: {dev: {path: 'md:x?k={{hunter2}}'}}}", {}, "cannot be rendered"),
    ],
)
def test_a_bad_profile_is_named_and_discovery_goes_on(project, cli, profile, env, words):
    folder = project({"profiles.yml": profile, "models/m.sql": "select 1"})
    done = cli("project_overview", "--json", cwd=folder, env=env)
    assert done.json()["counts"]["models"] == 1
    assert words in done.json()["problems"][0]["detail"]
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "setting", ["password: hunter2", "url: 'pg://u:hunter2@h/d'", "x: [{secret: hunter2}]"]
)
def test_a_profiles_secrets_are_kept_out_of_errors(project, cli, setting):
    folder = project({"profiles.yml": f"p: {{outputs: {{dev: {{type: postgres, {setting}}}}}}}"})
    assert "Model ***** not found" in cli("discovery_model_details", "hunter2", cwd=folder).stderr
