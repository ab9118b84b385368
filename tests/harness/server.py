"""`plumbline serve`, and its clients."""

import json
import re
import signal
import subprocess
import tempfile

import httpx

from harness.contracts import check_tool_result
from harness.support import PATIENCE, assert_sound, wait_for


class Server:
    def __init__(self, command, cwd, env):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (closed with the server)
        words = [str(word) for word in command]
        self.process = subprocess.Popen(words, cwd=cwd, env=env, stdout=self._log, stderr=self._log)
        self.url = wait_for(self._announced_url)
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=False)

    def _announced_url(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"https?://127\.0\.0\.1:\d+", self.log)
        return found and found[0]

    @property
    def log(self):
        with open(self._log.name, errors="replace") as log:
            return log.read()

    def post(self, operation, token=None, /, **arguments):
        """The HTTP response of a REST operation."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = self.http.post(f"/api/v1/{operation}", json=arguments, headers=headers)
        if response.status_code == 200:
            check_tool_result(operation, response.json())
        return response

    def call(self, operation, token=None, /, **arguments):
        response = self.post(operation, token, **arguments)
        assert response.status_code == 200, response.text
        return response.json()

    def log_records(self):
        return [json.loads(line) for line in self.log.splitlines()]

    def close(self):
        """Returns the exit status. Closing twice is harmless."""
        if not self._log.closed:
            self.http.close()
            self.process.send_signal(signal.SIGTERM)
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
                log = self.log
                self._log.close()
            assert_sound(self.process.returncode, log)
        return self.process.returncode
