"""What every benchmark shares: timing, the rows it returns, and the public studies."""

import argparse
import os
import re
import sys
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

#: The folder of public studies, laid out as docs/studies.md says.
PUBLIC = Path(os.environ.get("LABELSIFT_DATA", Path(__file__).resolve().parents[2] / "shared"))
DATA = PUBLIC / "data"
DOCS = Path(__file__).resolve().parents[1] / "docs"


@dataclass(frozen=True)
class Row:
    """One job on one input, timed for labelsift and for a peer in the same run."""

    job: str
    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def best_time(work: Callable[[], object], *, repeats: int = 7, budget: float = 2.0) -> float:
    """The fastest of up to ``repeats`` calls, or of as many as fit in about ``budget`` seconds."""
    timer = timeit.Timer(work)
    first = timer.timeit(1)
    return min([first, *timer.repeat(min(repeats - 1, int(budget / first)), 1)])


def duration(seconds: float) -> str:
    """Three significant digits, in a unit that suits them."""
    units = [(3600, "h"), (60, "min"), (1, "s")]
    size, unit = next((each for each in units if seconds >= 2 * each[0]), (1, "s"))
    if seconds < 1:
        size, unit = 0.001, "ms"
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def markdown(rows: list[Row]) -> str:
    """The rows as a table. A ratio below 1 is a loss."""
    lines = ["| job | input | labelsift | peer | peer's time | ratio | note |", "|---" * 7 + "|"]
    for row in rows:
        peer_time = ratio = ""
        if row.peer_seconds is not None:
            times = row.peer_seconds / row.seconds
            peer_time = duration(row.peer_seconds)
            ratio = f"{times:,.0f}" if times >= 20 else f"{times:.1f}"
        cells = [row.job, row.case, duration(row.seconds), row.peer, peer_time, ratio, row.note]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def write_section(page: str, name: str, text: str) -> None:
    """Put new text between a section's two markers in a page of the manual."""
    pattern = re.compile(f"(<!-- begin {name} -->\n).*?(<!-- end {name} -->)", re.DOTALL)
    old = (DOCS / page).read_text("utf-8")
    new, found = pattern.subn(lambda at: f"{at[1]}\n{text.strip()}\n\n{at[2]}", old)
    if found != 1:
        sys.exit(f"{page} must hold the markers of {name} once")
    (DOCS / page).write_text(new, "utf-8")


def main(run: Callable[[bool], list[Row]]) -> None:
    """Run one benchmark from the command line and print its table."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    print(markdown(run(parser.parse_args().quick)))
