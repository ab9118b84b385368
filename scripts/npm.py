"""The npm packages that a folder's package-lock.json pins, installed once in the user's cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plumbline-build"


def installed(folder: Path) -> Path:
    digest = hashlib.sha256((folder / "package-lock.json").read_bytes()).hexdigest()
    home = CACHE / f"node-{digest[:12]}"
    home.mkdir(parents=True, exist_ok=True)
    with open(f"{home}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            for name in ("package.json", "package-lock.json"):
                shutil.copy(folder / name, home)
            command = ["npm", "ci", "--loglevel=error", "--ignore-scripts", "--no-audit"]
            subprocess.run(command, cwd=home, check=True, stdout=subprocess.DEVNULL)
            (home / "ready").touch()
    return home / "node_modules"


if __name__ == "__main__":
    print(installed(Path(sys.argv[1])))
