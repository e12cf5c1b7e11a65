"""How the default detector's time and memory grow, up to a study the size of TCGA."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import anndata
import pandas as pd
from harness import Row, main
from posterior import by_labelsift, describe, peer_row, study, trial

from labelsift.synthetic import Synthetic

SAMPLES = (1000, 2000, 5000, 10_000)
GENES, CLASSES = 20_000, 33
#: Runs the command, then prints the most memory that the whole process ever held, in kilobytes.
PEAK = """
import sys
from labelsift.cli import main
main(sys.argv[1:], standalone_mode=False)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


def file_row(made: Synthetic, folder: Path) -> Row:
    """The command in a new interpreter, on single precision, which leaves it the least room."""
    path = folder / "study.h5ad"
    names = [f"s{number}" for number in range(len(made.labels))]
    anndata.AnnData(made.values, pd.DataFrame({"label": made.labels}, names)).write_h5ad(path)
    options = ["detect", path, "--label", "label", "--out", folder / "out"]
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", PEAK, *options], check=True, capture_output=True)
    seconds, peak = time.perf_counter() - start, 1024 * int(done.stdout.split()[-1])
    note = f"peak {peak / 1e6:,.0f} MB, {peak / made.values.nbytes:.2f} times the float32 matrix"
    return Row("h5ad file to report", describe(made), seconds, note=note)


def growth_rows(made: Synthetic, beside_peers: bool) -> list[Row]:
    """``detect`` with its time for each thousand samples, which is constant if growth is linear."""
    if beside_peers:
        row = peer_row(made)
    else:
        seconds, mistakes = trial(by_labelsift, made)
        row = Row("detect, counts", describe(made), seconds, note=f"mistakes: {mistakes:.2f}")
    pace = f"{1000 * row.seconds / len(made.labels):.2f} s for each 1,000 samples"
    return [replace(row, note=f"{pace}; {row.note}")]


def run(quick: bool) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for samples in SAMPLES[:1] if quick else SAMPLES:
            made = study(samples, GENES, CLASSES)
            rows += growth_rows(made, beside_peers=samples == SAMPLES[-1])
            if sys.platform == "linux":
                rows.append(file_row(made, Path(folder)))
    return rows


if __name__ == "__main__":
    main(run)
