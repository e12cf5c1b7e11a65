"""The default detector beside cleanlab, on whole sheets, and on two assays beside assignment.

Both sides start from the values as published, so each pays for its own preparation.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import peers
from harness import Row, best_time, main
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import labelsift as ls
from labelsift import synthetic
from labelsift.synthetic import Synthetic

#: Samples, genes and classes.
SIZES = [(24, 2000, 2), (70, 2500, 2), (230, 18_000, 2), (1000, 20_000, 2), (4000, 20_000, 10)]
PEERS = ("cleanlab", "cleanlab-100")
#: With more cells than this, the recipe on all genes is by far the slower one, and is left out.
LARGE = 3e7
ERROR_RATE = 0.05

Accuser = Callable[[Synthetic], NDArray[np.bool_]]


def study(samples: int, genes: int, classes: int, **options: float) -> Synthetic:
    """Counts with one label in twenty wrong."""
    flips = round(ERROR_RATE * samples)
    return synthetic.realistic(samples, genes, classes=classes, flips=flips, seed=7, **options)


def describe(made: Synthetic) -> str:
    """The size of a study."""
    samples, genes = made.values.shape
    return f"{samples:,} x {genes:,}, {made.true_labels.max() + 1} classes"


def by_labelsift(made: Synthetic, **options: object) -> NDArray[np.bool_]:
    """The samples that ``detect`` names."""
    table = ls.detect(made.values, made.labels, **options).table
    return (table["verdict"] == "mislabelled").to_numpy()


def trial(accuse: Accuser, made: Synthetic, budget: float = 1.5) -> tuple[float, float]:
    """The best time, and the missed and falsely named samples for each planted error."""
    wrong, answers = made.labels != made.true_labels, []
    seconds = best_time(lambda: answers.append(accuse(made)), repeats=30, budget=budget)
    return seconds, (answers[0] != wrong).sum() / max(wrong.sum(), 1)


def peer_row(made: Synthetic, job: str = "counts", **options: object) -> Row:
    """``detect`` on every core, beside the faster recipe on the BLAS threads that suit it."""
    trials, is_large = [], made.values.size > LARGE
    for name in PEERS[is_large:]:
        for threads in (1,) if is_large else (1, None):
            with threadpool_limits(threads):
                timed = trial(
                    lambda each, name=name: peers.cleanlab(name, each.values, each.labels)[0],
                    made,
                    0.7,
                )
            trials.append((*timed, f"{name}, {'one thread' if threads else 'all threads'}"))
    (seconds, mistakes), (theirs, their_mistakes, peer) = (
        trial(partial(by_labelsift, **options), made),
        min(trials),
    )
    note = f"mistakes: {mistakes:.2f} against {their_mistakes:.2f}"
    return Row(f"detect, {job}", describe(made), seconds, peer, theirs, note)


def variant_rows(samples: int, genes: int) -> list[Row]:
    """Intensities, a weak signal, and further columns, which cleanlab cannot use."""
    made, batched = study(samples, genes, 2), study(samples, genes, 2, batches=3)
    intensities = (made.values + 20) * np.random.default_rng(0).lognormal(0, 0.1, made.values.shape)
    return [
        peer_row(replace(made, values=intensities), "intensities"),
        peer_row(study(samples, genes, 2, signal=0.3), "weak signal"),
        peer_row(batched, "with a batch", batch=batched.batches),
        peer_row(made, "with subjects", subject=np.arange(samples) % (samples // 2)),
    ]


def thread_row(made: Synthetic) -> Row:
    """Two threads against one, and the cores that one thread really keeps busy."""
    two = best_time(partial(by_labelsift, made, n_jobs=2))
    wall, cpu = time.perf_counter(), time.process_time()
    one = best_time(partial(by_labelsift, made, n_jobs=1))
    cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
    note = f"n_jobs=1 used {cores:.2f} cores"
    return Row("detect, two threads", describe(made), two, "one thread", one, note)


def sheet_row() -> Row:
    """Thirty columns of the kinds that sheets hold, against the label alone."""
    made, rng = (
        synthetic.realistic(200, 20_000, batches=3, swaps=1, seed=7),
        np.random.default_rng(0),
    )
    kinds = {
        "trait": lambda: rng.choice(list("abc"), 200),
        "measure": lambda: rng.normal(50, 10, 200).round(1),
        "date": lambda: rng.choice([f"2021-03-{day:02}" for day in range(1, 9)], 200),
        "file": lambda: [f"{each}.fq.gz" for each in rng.permutation(200)],
    }
    others = {f"{name} {at}": make() for at in range(7) for name, make in kinds.items()}
    sheet = pd.DataFrame({"condition": made.labels, "batch": made.batches, **others})
    whole = partial(ls.detect, ls.Study(made.values, pd.RangeIndex(20_000), sheet, ()))
    one = best_time(partial(by_labelsift, made))
    return Row("detect, 30 columns", describe(made), best_time(whole), "one label", one)


def assay_row(job: str, prefix: str) -> Row:
    """Logs of 20,000 and 10,000 features in 500 samples, which share their names or do not."""
    rng, counts = np.random.default_rng(0), synthetic.realistic(500, 20_000, seed=7).values
    first = pd.DataFrame(np.log2(counts + 4)).add_prefix("g").rename(index="s{}".format)
    second = (first.iloc[:, :10_000] + rng.normal(0, 0.8, (500, 10_000))).add_prefix(prefix)
    seconds = best_time(partial(ls.detect, first, assays={"second": second}))
    theirs = best_time(partial(peers.assignment, first, second))
    return Row(job, "500 x 20,000 and 10,000", seconds, "correlation and assignment", theirs)


def run(quick: bool) -> list[Row]:
    rows = [peer_row(study(*size)) for size in SIZES[: 2 if quick else None]]
    rows += variant_rows(*SIZES[1][:2])
    if quick:
        return rows
    rows += [*variant_rows(*SIZES[2][:2]), thread_row(study(*SIZES[3])), sheet_row()]
    return [
        *rows,
        assay_row("two assays, shared names", ""),
        assay_row("two assays, no shared names", "p"),
    ]


if __name__ == "__main__":
    main(run)
