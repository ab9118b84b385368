"""Run every linter and type checker: on the files named, or on the whole repository."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import npm
import page_types

ROOT = Path(__file__).resolve().parent.parent
# A room may include only itself and those before it.
ROOMS = [
    *("base", "sql", "objects", "store", "warehouse", "artifacts", "project", "dbt", "auth"),
    *("quality", "automation", "analysis", "registry", "tools", "mcp", "app"),
]


def passes(*command: str) -> bool:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr, sep="", end="", flush=True)
    return done.returncode == 0


def includes_point_down(path: str) -> bool:
    if not path.startswith("src/"):
        return True
    room = path.split("/")[1]
    barred = set(ROOMS[ROOMS.index(room) + 1 :]) | ({"tools"} if room == "mcp" else set())
    wrong = barred & set(re.findall(r'#include "(\w+)/', Path(path).read_text()))
    for other in sorted(wrong):
        print(f"{path}: src/{room} may not include src/{other}")
    return not wrong


def main() -> None:
    os.chdir(ROOT)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *sys.argv[1:]]
    files = [
        f for f in subprocess.check_output(listing, text=True).splitlines() if Path(f).exists()
    ]
    c_files = [f for f in files if f.endswith((".c", ".h"))]
    python = [f for f in files if f.endswith(".py")]
    commands = [
        ["clang-tidy", "--quiet", "-p", "build/release", f] for f in c_files if f[-1] == "c"
    ]
    if c_files:
        commands.append(["clang-format", "--dry-run", "--Werror", *c_files])
    if python:
        commands.append([sys.executable, "-m", "ruff", "check", *python])
        commands.append([sys.executable, "-m", "ruff", "format", "--check", *python])
    for folder in ("scripts/", "src/", "bench/"):
        if typed := [f for f in python if f.startswith(folder)]:
            cache = f"--cache-dir=build/mypy/{folder}"
            commands.append([sys.executable, "-m", "mypy", cache, *typed])
    if any(f.startswith(("web/", "src/tools/")) for f in files):
        page_types.prepare()
        tools = npm.installed(ROOT / "web/tools") / ".bin"
        commands.append([f"{tools}/tsc", "-p", "web"])
        commands.append([f"{tools}/biome", "check", "--error-on-warnings", "web/src"])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda command: passes(*command), commands))
    verdicts += map(includes_point_down, c_files)
    sys.exit(0 if all(verdicts) else "The linters found the faults above.")


if __name__ == "__main__":
    main()
