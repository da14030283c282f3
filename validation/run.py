"""Runs every suite in this folder, or those named, and exits with 1 if any fails.

    python validation/run.py [--require-data] [SUITE...]

A suite is a script. It prints its table, and exits with 0 if it passes and 2 if its data is missing.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from suite import NO_DATA

_TOOLS = ("run", "measure")


def suites(folder: Path) -> dict[str, Path]:
    scripts = (path for path in sorted(folder.glob("*.py")) if path.stem not in _TOOLS)
    return {path.stem: path for path in scripts if "__main__" in path.read_text("utf-8")}


def main(folder: Path = Path(__file__).parent, arguments: list[str] | None = None) -> int:
    known = suites(folder)
    parser = argparse.ArgumentParser(description="Run the validation suites.")
    parser.add_argument("names", nargs="*", metavar="SUITE", help=f"Of {', '.join(known)}. Default: all.")
    parser.add_argument("--require-data", action="store_true", help="Fail if a suite's data is missing.")
    given = parser.parse_args(arguments)
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"there is no suite {unknown[0]}. Choose from {', '.join(known)}.")
    lines, failed = [], False
    for name in given.names or known:
        print(f"\n== {name}", flush=True)
        began = time.monotonic()
        status = subprocess.run([sys.executable, known[name]], check=False).returncode
        outcome = {0: "passed", NO_DATA: "NOT RUN: its data is missing"}.get(status, "FAILED")
        lines.append(f"{name:<{max(map(len, known))}}  {outcome} ({time.monotonic() - began:.0f} s)")
        failed |= status != 0 and (status != NO_DATA or given.require_data)
    print("\n== summary", *lines, sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
