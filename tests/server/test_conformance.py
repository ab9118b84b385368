"""The official conformance suite, on a program that has its fixtures."""

import json
import subprocess

import pytest

from harness import PLUMBLINE, free_port
from harness.node import node_modules
from harness.support import PATIENCE, assert_sound
from server.conformance_fixtures import FIXTURES
from services.programs import conda_package, running


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_every_scored_scenario_passes(revision, environment, tmp_path):
    node = conda_package("nodejs", "22.22.3") / "bin/node"
    suite = node_modules() / "@modelcontextprotocol/conformance/dist/index.js"
    script, port = tmp_path / "fixtures.json", free_port()
    script.write_text(json.dumps(FIXTURES))
    command = [PLUMBLINE.parent / "conformance_server", script, f"127.0.0.1:{port}"]
    open_door = {"ENVIRONMENT": "dev", "AUTH_DEV_BYPASS": "true", "PLUMBLINE_RATE_LIMIT": "off"}
    with running(command, tmp_path, port, environment | open_door) as server:
        url = f"http://127.0.0.1:{port}/mcp"
        run = subprocess.run(
            [node, suite, "server", "--url", url, "--requirements", revision],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        server.terminate()
        assert_sound(server.wait(), (tmp_path / "server.log").read_text())
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr[-2000:]
    assert "tools-call-simple-text" in run.stdout
