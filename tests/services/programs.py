"""Installing and running server programs."""

import contextlib
import fcntl
import os
import shutil
import socket
import subprocess

import pytest

from harness import CACHE, wait_for
from harness.support import OFFLINE


def conda_package(name, version):
    """The folder of a package from conda-forge, installed if need be."""
    folder = CACHE / f"{name}-{version}"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"needs micromamba, to install {name} from conda-forge")
            shutil.rmtree(folder, ignore_errors=True)
            command = ["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge"]
            subprocess.run([*command, f"{name}={version}"], check=True)
            (folder / "ready").touch()
    return folder


@contextlib.contextmanager
def running(command, folder, port, env=None):
    """The program, from when it accepts connections on that port."""
    env = OFFLINE | {"HOME": str(folder), "PATH": os.environ["PATH"]} | (env or {})
    with open(folder / "server.log", "w") as log:
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=folder, env=env, stdout=log, stderr=log)

    def listening():
        assert process.poll() is None, (folder / "server.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(listening)
        yield process
    finally:
        process.kill()
        process.wait()
