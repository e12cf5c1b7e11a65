"""How the default detector's time and memory grow, with the samples, pairs, columns and groups."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from harness import Row, best_time, main
from posterior import by_labelsift, describe, peer_row, study, trial

import labelsift as ls
from labelsift.synthetic import Synthetic, realistic

SAMPLES = (1000, 10_000)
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


def tenfold_rows(
    job: str, sizes: tuple[int, ...], call: Callable[[int], Callable[[], object]]
) -> list[Row]:
    """Each size with its time as a multiple of the one before."""
    times = [best_time(call(size), repeats=3) for size in sizes]
    notes = [
        "",
        *(f"{later / earlier:.1f} times the row above" for earlier, later in pairwise(times)),
    ]
    return [
        Row(job, f"{size:,}", *each[:1], note=each[1])
        for size, *each in zip(sizes, times, notes, strict=True)
    ]


def of_samples(samples: int) -> Callable[[], object]:
    made = study(samples, 2000, 4)
    return partial(ls.detect, made.values, made.labels)


def of_pairs(pairs: int) -> Callable[[], object]:
    made = realistic(2 * pairs, 500, swaps=1, seed=7)
    own = np.random.default_rng(0).lognormal(0, 0.4, (pairs, 500))
    subjects = np.arange(2 * pairs) % pairs
    return partial(ls.detect, (made.values * own[subjects]).round(), made.labels, subject=subjects)


def of_columns(columns: int) -> Callable[[], object]:
    made, rng = realistic(100, 2000, swaps=1, seed=7), np.random.default_rng(0)
    sheet = pd.DataFrame(rng.choice(list("abc"), (100, columns))).add_prefix("trait ")
    study = ls.Study(made.values, pd.RangeIndex(2000), sheet.assign(condition=made.labels), ())
    return partial(ls.detect, study)


def groups_row() -> Row:
    """Very many small classes."""
    made = realistic([3] * 300, 2000, signal=2.5, swaps=5, seed=7)
    seconds, mistakes = trial(by_labelsift, made)
    return Row("detect, groups of three", "300", seconds, note=f"mistakes: {mistakes:.2f}")


def run(quick: bool) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for samples in SAMPLES[:1] if quick else SAMPLES:
            made = study(samples, GENES, CLASSES)
            rows += growth_rows(made, beside_peers=samples == SAMPLES[-1])
            if sys.platform == "linux":
                rows.append(file_row(made, Path(folder)))
    sizes = 2 if quick else 3
    rows += tenfold_rows(
        "detect, samples of 2,000 genes", (1000, 10_000, 100_000)[:sizes], of_samples
    )
    rows += tenfold_rows("detect, pairs", (200, 2000, 20_000)[:sizes], of_pairs)
    rows += tenfold_rows("detect, columns", (10, 100, 1000)[:sizes], of_columns)
    return [*rows, groups_row()]


if __name__ == "__main__":
    main(run)
