"""The outer leave-one-out, the removal of outliers, and the stability of the chosen genes."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.mfmw._settings import Settings, checked_problem, footprint, require_within_limits
from labelsift.runtime._progress import Progress
from labelsift.runtime._threads import Runtime, cores

#: The paper gives no cut-off. A gene is stable when at least half of the folds choose it.
STABLE_FREQUENCY = 0.5
#: One core's time, for each pair of samples, to try one candidate gene in one fold. Most
#: candidates are dismissed before any pair is looked at.
SECONDS_PER_PAIR = 2e-10
#: Levels of selection in a fold, as in generated studies of some hundreds of samples.
TYPICAL_LEVELS = 12
#: The median of the passes that the paper reports.
TYPICAL_PASSES = 3
HOUR = 3600


@dataclass(frozen=True, eq=False)
class Pass:
    """One outer leave-one-out. Each sample was judged by a model that never saw it.

    Attributes
    ----------
    samples : ndarray of shape (folds,)
        The rows that were held out.
    genes : tuple of list of int
        The genes that each fold chose.
    decisions : ndarray of shape (folds, wrappers)
        As in :func:`decision_values`.
    errors : ndarray of shape (folds, wrappers)
        Whether that wrapper got the held-out sample wrong.
    abstained : ndarray of shape (folds, wrappers)
        Whether its vote was too weak to be right or wrong. Only weighted voting abstains.
    """

    samples: NDArray[np.int64]
    genes: tuple[list[int], ...]
    decisions: NDArray[np.float64]
    errors: NDArray[np.bool_]
    abstained: NDArray[np.bool_]

    @property
    def right(self) -> NDArray[np.bool_]:
        """Whether every wrapper got each held-out sample right."""
        return np.asarray(~(self.errors | self.abstained).any(axis=1))

    @property
    def outliers(self) -> list[int]:
        """The samples that every wrapper got wrong."""
        return [int(sample) for sample in self.samples[self.errors.all(axis=1)]]

    @property
    def accuracy(self) -> float:
        """The share of samples that every wrapper got right. An undecided one is not right."""
        return float(self.right.mean())


@dataclass(frozen=True, eq=False)
class Removal:
    """The passes of MFMW-outlier. Every one but the last removed its outliers."""

    passes: tuple[Pass, ...]

    @property
    def outliers(self) -> list[int]:
        """The samples that were removed, pass by pass."""
        return [sample for folds in self.passes[:-1] for sample in folds.outliers]

    @property
    def stopped_early(self) -> bool:
        """Whether the last pass's outliers stayed, because a class would have fallen below two."""
        return bool(self.passes[-1].outliers)

    @property
    def accuracy(self) -> float:
        """That of the last pass. It is optimistic, since the hard samples are gone."""
        return self.passes[-1].accuracy

    @property
    def gene_frequencies(self) -> dict[int, float]:
        """:func:`frequency_of_occurrence` over the folds of the last pass."""
        return frequency_of_occurrence(self.passes[-1].genes)

    @property
    def stable_genes(self) -> list[int]:
        """The genes that at least half of those folds chose, the most frequent first."""
        return [gene for gene, share in self.gene_frequencies.items() if share >= STABLE_FREQUENCY]


def frequency_of_occurrence(gene_sets: Iterable[Iterable[Any]]) -> dict[Any, float]:
    """The share of the sets that hold each gene: the most frequent first, then as first met."""
    sets = [list(dict.fromkeys(genes)) for genes in gene_sets]
    counts = Counter(gene for genes in sets for gene in genes)
    return {gene: count / len(sets) for gene, count in counts.most_common()}


def leave_one_out(
    X: Any,
    y: Any,
    settings: Settings | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Pass:
    """For each sample, choose genes and train the wrappers without it, and let them judge it.

    By default a long run shows its ``progress`` on a terminal.
    """
    x, signs, _ = checked_problem(X, y)
    settings = settings or Settings()
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("Leaving samples out")
        require_within_limits(x, footprint(x, runtime).mfmw_pass(settings))
        warn_if_long(x.shape, settings, runtime, passes=1)
        return _as_pass(_core.mfmw_leave_one_out(x, signs, settings, runtime))


def remove_outliers(
    X: Any,
    y: Any,
    settings: Settings | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Removal:
    """Repeat :func:`leave_one_out`, removing each pass's outliers, until a pass finds none.

    It also stops where a removal would leave a class with fewer than two samples.
    """
    x, signs, _ = checked_problem(X, y)
    settings = settings or Settings()
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("Removing outliers")
        require_within_limits(x, footprint(x, runtime).mfmw_pass(settings))
        warn_if_long(x.shape, settings, runtime, passes=TYPICAL_PASSES)
        return run_removal(x, signs, settings, runtime)


def run_removal(
    x: NDArray[np.float64], signs: NDArray[np.float64], settings: Settings, runtime: Runtime
) -> Removal:
    """:func:`remove_outliers` on checked input."""
    passes = _core.mfmw_remove_outliers(x, signs, settings, runtime)
    return Removal(tuple(map(_as_pass, passes)))


def warn_if_long(shape: tuple[int, ...], settings: Settings, runtime: Runtime, passes: int) -> None:
    """Warn of a study that will take an hour or more."""
    samples, genes = shape
    advice = 'The default method, "posterior", is made for studies of this size.'
    # The filters' lists overlap, so their union is about one and a half lists long.
    levels = max(TYPICAL_LEVELS, settings.min_genes) if settings.variant == "paper" else 1
    trials = passes * samples * levels * min(1.5 * settings.genes_per_filter, genes)
    threads = runtime.threads or cores()
    hours = trials * samples**2 * SECONDS_PER_PAIR / threads / HOUR
    if hours >= 1:
        message = f"MFMW on {samples:,} samples may take hours (roughly {hours:.0f}). {advice}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def _as_pass(found: _core.MfmwPass) -> Pass:
    return Pass(found.samples, tuple(found.genes), found.decisions, found.errors, found.abstained)
