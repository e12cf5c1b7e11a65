"""The default detector beside cleanlab, on one thread and two, and the Gram product beside BLAS.

Both sides start from counts, so each pays for its own preparation.
"""

import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from harness import SHARED, Row, best_time, main
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import labelsift as ls
from labelsift import _core, synthetic
from labelsift.runtime._threads import Runtime
from labelsift.synthetic import Synthetic

#: Samples, genes and classes.
SIZES = [(62, 2000, 2), (200, 20_000, 2), (1000, 20_000, 2), (4000, 20_000, 10)]
PEERS = ("cleanlab", "cleanlab-100")
#: A peer that takes longer than this on one BLAS thread is not tried on all of them too.
RETRY_SECONDS = 10
#: A peer is stopped after this many seconds, and the ratio is then a lower bound.
PATIENCE = 40
ERROR_RATE = 0.05
#: Signals at which the classes of 2,000 samples overlap, so that mistakes occur.
WEAK_SIGNALS = (0.08, 0.1, 0.12)

Accuser = Callable[[Synthetic], NDArray[np.bool_]]


def study(samples: int, genes: int, classes: int, effect: float = 1.0, seed: int = 7) -> Synthetic:
    """Counts with one label in twenty wrong."""
    flips = round(ERROR_RATE * samples)
    return synthetic.realistic(
        samples, genes, classes=classes, signal=effect, flips=flips, seed=seed
    )


def describe(made: Synthetic) -> str:
    """The size of a study."""
    samples, genes = made.values.shape
    return f"{samples:,} x {genes:,}, {made.true_labels.max() + 1} classes"


def by_labelsift(made: Synthetic, **options: object) -> NDArray[np.bool_]:
    """The samples that ``detect`` accuses."""
    table = ls.detect(made.values, made.labels, **options).table
    return (table["verdict"] == "mislabelled").to_numpy()


def peer(name: str) -> Accuser | None:
    """One of the scorecard's detectors, unless the scorecard or cleanlab is absent."""
    sys.path.append(str(SHARED / "yardstick"))
    try:
        import scorecard
    except ImportError:
        return None

    def accuse(made: Synthetic) -> NDArray[np.bool_]:
        with warnings.catch_warnings(action="ignore"):
            prepared = scorecard.prepare(made.values)
            return scorecard.DETECTORS[name](made.values, prepared, made.labels)[0]

    return accuse


def trial(accuse: Accuser, made: Synthetic, budget: float = 2.0) -> tuple[float, float]:
    """The best time, and the missed and falsely accused samples for each planted error."""
    wrong, answers = made.labels != made.true_labels, []
    seconds = best_time(lambda: answers.append(accuse(made)), repeats=30, budget=budget)
    return seconds, (answers[0] != wrong).sum() / max(wrong.sum(), 1)


@contextmanager
def time_limit(seconds: int) -> Iterator[None]:
    """Raises ``TimeoutError`` in the block once the time is up."""

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def peer_trial(accuse: Accuser, made: Synthetic) -> tuple[float, str]:
    """A peer's time on the number of BLAS threads that suits it, and a note on its mistakes."""
    try:
        with threadpool_limits(1), time_limit(PATIENCE):
            seconds, mistakes = trial(accuse, made, budget=1)
    except TimeoutError:
        return PATIENCE, "; the peer, on one BLAS thread, was stopped: the ratio is a lower bound"
    if seconds > RETRY_SECONDS:
        return seconds, f" against {mistakes:.3f}; the peer ran on one BLAS thread"
    return min(seconds, trial(accuse, made, budget=1)[0]), f" against {mistakes:.3f}"


def peer_rows(made: Synthetic, names: tuple[str, ...] = PEERS) -> list[Row]:
    """``detect`` on every core, beside each peer."""
    seconds, mistakes = trial(by_labelsift, made, budget=4)
    note = f"mistakes per planted error: {mistakes:.3f}"
    rows = []
    for name in names:
        if (accuse := peer(name)) is None:
            return [Row("detect", describe(made), seconds, note=f"{note}; cleanlab is absent")]
        peer_seconds, more = peer_trial(accuse, made)
        rows.append(Row("detect", describe(made), seconds, name, peer_seconds, note + more))
    return rows


def thread_row(made: Synthetic) -> Row:
    """Two threads against one, and the cores that one thread really keeps busy."""
    two = best_time(partial(by_labelsift, made, n_jobs=2), budget=4)
    wall, cpu = time.perf_counter(), time.process_time()
    one = best_time(partial(by_labelsift, made, n_jobs=1), budget=4)
    cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
    note = f"n_jobs=1 used {cores:.2f} cores"
    return Row("detect, two threads", describe(made), two, "one thread", one, note)


def other_path_rows() -> list[Row]:
    """Small studies and labels without signal, which take paths of their own."""
    rows = []
    for each in (3, 9):
        made = synthetic.realistic([each, each], 20_000, signal=2, swaps=1, seed=7)
        seconds = best_time(partial(by_labelsift, made))
        rows.append(Row("detect, small study", f"{each} against {each} x 20,000", seconds))
    made = study(200, 20_000, 2, effect=0)
    seconds, note = best_time(partial(by_labelsift, made)), f"{by_labelsift(made).sum()} accused"
    return [*rows, Row("detect, no signal", describe(made), seconds, note=note)]


def approximation_row() -> Row:
    """The default beside the exact path, which keeps the view on all genes at every size."""
    exact = partial(by_labelsift, method=ls.Posterior(all_genes_up_to=2000))
    studies = (study(2000, 20_000, 5, effect, seed) for seed, effect in enumerate(WEAK_SIGNALS))
    trials = [[trial(each, made, budget=0.1) for each in (by_labelsift, exact)] for made in studies]
    (seconds, mistakes), (exact_seconds, exact_mistakes) = np.mean(trials, axis=0)
    note = f"mistakes per planted error: {mistakes:.3f} against {exact_mistakes:.3f}"
    case = f"2,000 x 20,000, 5 classes, mean of {len(trials)} weak signals"
    return Row("detect", case, seconds, "exact path", exact_seconds, note)


def gram_row(samples: int, genes: int, threads: int) -> Row:
    """``X Xᵀ`` in double precision. NumPy also computes one triangle only."""
    x = np.random.default_rng(7).standard_normal((samples, genes))
    seconds = best_time(partial(_core.gram, x, Runtime(threads)), budget=1)
    with threadpool_limits(threads):
        blas = best_time(lambda: x @ x.T, budget=1)
    case = f"{samples:,} x {genes:,}, n_jobs={threads}"
    return Row("Gram product", case, seconds, "NumPy's BLAS", blas)


def run(quick: bool) -> list[Row]:
    rows = []
    for samples, genes, classes in SIZES[:2] if quick else SIZES:
        made = study(samples, genes, classes)
        rows += peer_rows(made)
        if samples >= 1000:
            rows.append(thread_row(made))
    rows += other_path_rows()
    if not quick:
        rows.append(approximation_row())
    sizes = [200] if quick else [200, 2000]
    return rows + [gram_row(samples, 20_000, threads) for samples in sizes for threads in (1, 2)]


if __name__ == "__main__":
    main(run)
