"""Run the named benchmarks, or all of them, and print one Markdown table."""

import importlib
import sys
import tempfile
from pathlib import Path


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    every = [path.stem for path in modules if "\ndef run(scratch" in path.read_text()]
    print_row(["Work", "plumbline", "Peer", "Ratio", "Goal"])
    print_row(["---"] * 5)
    for name in sys.argv[1:] or every:
        with tempfile.TemporaryDirectory(prefix=f"bench-{name}-") as scratch:
            for row in importlib.import_module(name).run(Path(scratch)):
                print_row(row.cells())


if __name__ == "__main__":
    main()
