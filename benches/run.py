"""Runs the speed benchmarks, prints their tables and writes them into docs/benchmarks.md.

    python benches/run.py [--quick] [NAME ...]

Each runs alone in a process of its own. Leave the machine idle meanwhile.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import DOCS, write_section

NAMES = ["posterior", "features", "scaling", "loopc", "mfmw", "reading", "checks", "interfaces"]
#: The rows that are repeated in the README: a job, and the start of its input.
GLANCE = [
    ("detect, counts", "24 x"),
    ("detect, counts", "70 x"),
    ("detect, counts", "230 x"),
    ("detect, counts", "4,000 x"),
    ("LOOPC", "colon"),
]


def glance() -> str:
    """The rows that matter most, without their notes."""
    lines = (DOCS / "benchmarks.md").read_text("utf-8").splitlines()
    starts = ["| job |", "|---", *(f"| {job} | {case}" for job, case in GLANCE)]
    rows = (next(line for line in lines if line.startswith(start)) for start in starts)
    return "\n".join("|".join(row.split("|")[:7]) + "|" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="small inputs; write nothing")
    options = parser.parse_args()
    for name in options.names or NAMES:
        command = [sys.executable, str(Path(__file__).with_name(f"{name}.py"))]
        command += ["--quick"] * options.quick
        table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"\n{name}\n\n{table}", flush=True)
        if not options.quick:
            write_section("benchmarks.md", name, table)
    if not options.quick:
        write_section("../README.md", "glance", glance())


if __name__ == "__main__":
    main()
