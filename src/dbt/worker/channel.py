"""Lines of JSON to and from plumbline. dbt's own output shares stdout with them."""

import json
import os
import select
from typing import Any


class Channel:
    def __init__(self) -> None:
        # Whatever dbt runs must find its stdin empty.
        self.input = os.dup(0)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)

    def send(self, kind: str, **fields: object) -> None:
        # The first newline ends any line that a dying command left open.
        line = f"\n{json.dumps({'plumbline': kind, **fields})}\n".encode()
        while line:
            line = line[os.write(1, line) :]

    def receive(self) -> Any:
        """The next message, or None once plumbline has gone. It sends one at a time."""
        line = bytearray()
        while not line.endswith(b"\n"):
            piece = os.read(self.input, 1 << 16)
            if not piece:
                return None
            line += piece
        return json.loads(line)

    def has_message(self, within: float = 0) -> bool:
        return bool(select.select([self.input], [], [], within)[0])
