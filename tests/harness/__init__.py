from harness.support import (
    CACHE,
    PLUMBLINE,
    ROOT,
    free_port,
    python_env,
    shared,
    wait_for,
    write_files,
)
from harness.wire import RpcError

__all__ = [
    "CACHE",
    "PLUMBLINE",
    "ROOT",
    "RpcError",
    "free_port",
    "python_env",
    "shared",
    "wait_for",
    "write_files",
]
