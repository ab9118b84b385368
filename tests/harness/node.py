"""The npm packages that a folder's package-lock.json pins, installed in the cache."""

import fcntl
import hashlib
import shutil
import subprocess

from harness.support import CACHE, ROOT


def node_modules(folder=ROOT / "tests/node"):
    digest = hashlib.sha256((folder / "package-lock.json").read_bytes()).hexdigest()
    home = CACHE / f"node-{digest[:12]}"
    with open(f"{home}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            home.mkdir(exist_ok=True)
            for name in ("package.json", "package-lock.json"):
                shutil.copy(folder / name, home)
            subprocess.run(["npm", "ci", "--silent", "--ignore-scripts"], cwd=home, check=True)
            (home / "ready").touch()
    return home / "node_modules"
