"""A credential on stdin, however the caller wired it."""

import signal
import socket
import subprocess

import pytest

from harness import PLUMBLINE

CREATE = [PLUMBLINE, "create_connection", "--name", "w", "--type", "postgres", "--env", "dev"]
CREATE += ["--config", '{"host": "localhost", "user": "u"}', "--secret-stdin"]


def test_a_socket_serves_as_well_as_a_pipe(environment, tmp_path):
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(b"synthetic-credential")
    with theirs:
        done = subprocess.run(
            CREATE, stdin=theirs, cwd=tmp_path, env=environment, capture_output=True
        )
    assert b"has_secret: true" in done.stdout, done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_one_signal_ends_the_wait(environment, tmp_path, number):
    with subprocess.Popen(CREATE, stdin=subprocess.PIPE, cwd=tmp_path, env=environment) as waiting:
        waiting.stdin.write(b"x" * (1 << 20))  # more than a pipe holds, so the reading has begun
        waiting.stdin.flush()
        waiting.send_signal(number)
        assert waiting.wait(30) == -number
