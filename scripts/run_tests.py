"""Run the tests on the builds that `make` has made, and end with one line that counts them."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import declarations
from declarations import ROOT


def count_report(report: Path, status: int, tally: Counter[str]) -> None:
    found: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        tags = {child.tag for child in case}
        verdict = "skipped" if "skipped" in tags else "passed"
        found["failed" if tags & {"failure", "error"} else verdict] += 1
    if status and not found["failed"]:  # it crashed, leaked or could not start
        found["failed"] += 1
    tally.update(found)


def run_unit_tests(build: Path, scratch: Path, tally: Counter[str]) -> None:
    for source in sorted(ROOT.glob("tests/unit/*.c")):
        program, report = build / "bin" / source.stem, scratch / f"{source.stem}.xml"
        env = os.environ | {"CMOCKA_MESSAGE_OUTPUT": "xml", "CMOCKA_XML_FILE": str(report)}
        status = subprocess.run([program], env=env, cwd=ROOT).returncode
        print(f"{source.stem}: {'FAILED' if status else 'ok'}", flush=True)
        if status and report.exists():
            print(report.read_text())
        count_report(report, status, tally)


def run_pytest(build: Path, scratch: Path, options: list[str], tally: Counter[str]) -> None:
    report = scratch / "pytest.xml"
    env = os.environ | {"PLUMBLINE": f"{build}/bin/plumbline", "PLUMBLINE_TOOLS_SEEN": str(scratch)}
    command = [sys.executable, "-m", "pytest", "-q", "--numprocesses=logical", "--dist=worksteal"]
    status = subprocess.run([*command, f"--junitxml={report}", *options], env=env, cwd=ROOT)
    count_report(report, status.returncode, tally)


def main() -> None:
    quick = "--quick" in sys.argv
    build = ROOT / "build" / ("release" if quick else "sanitized")
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run_unit_tests(build, scratch, tally)
        run_pytest(build, scratch, ["-m", "not slow"] if quick else ["--durations=15"], tally)
        for entry in [] if quick else declarations.entries():
            if entry.kind == "tool" and not (scratch / entry.name).exists():
                print(f"No test called {entry.name} with success.")
                tally["failed"] += 1
    if os.environ.get("CI") and tally["skipped"]:
        print("A skipped test is a failure in CI.")
        tally["failed"] += tally.pop("skipped")
    skipped = f", {tally['skipped']} skipped" if tally["skipped"] else ""
    print(f"{tally['passed']} passed, {tally['failed']} failed{skipped}")
    sys.exit(1 if tally["failed"] or not tally["passed"] else 0)


if __name__ == "__main__":
    main()
