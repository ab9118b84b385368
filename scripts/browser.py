"""The system's Chromium under Playwright, for the page's tests and its benchmark."""

import contextlib
import importlib
import shutil
import site
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def playwright() -> Any:
    """Its sync_api. It has an environment of its own, since nothing else needs it."""
    command = [Path(__file__).with_name("env.sh"), "browser"]
    folder = Path(subprocess.check_output([str(word) for word in command], text=True).strip())
    site.addsitedir(str(next(folder.glob("lib/*/site-packages"))))
    return importlib.import_module("playwright.sync_api")


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    program = shutil.which("chromium")
    if not program:
        raise SystemExit("The browser tests need chromium on PATH.")
    with playwright().sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS)
