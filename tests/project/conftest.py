import json
import subprocess

import pytest

from harness import PLUMBLINE, write_files
from harness.support import assert_sound, with_changes

SETTINGS = {
    "dbt_project.yml": "name: p\nprofile: p\n",
    "profiles.yml": "p:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: p.duckdb}\n",
}


@pytest.fixture
def project(tmp_path):
    """Writes a project named p, on DuckDB unless the files say otherwise."""
    return lambda files: write_files(tmp_path / "p", SETTINGS | files)


@pytest.fixture
def probe(environment, tmp_path):
    def run(mode, items=(), cwd=tmp_path, env=None):
        done = subprocess.run(
            [PLUMBLINE.parent / "project_probe", mode],
            input=json.dumps(list(items)),
            cwd=cwd,
            env=with_changes(environment, env),
            capture_output=True,
            text=True,
        )
        assert_sound(done.returncode, done.stderr)
        assert done.returncode == 0, done.stderr
        answers = json.loads(done.stdout)
        return {node["id"]: node for node in answers} if mode == "nodes" else answers

    return run
