"""Seeded studies whose wrong labels are known: those of both papers, and a realistic one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelsift._errors import InputError
from labelsift.intake._arrays import whole_number

#: Standard deviations of an informative gene in the two classes of Leung's sets.
CLASS_SPREADS = (1.0, 3.0)
#: Means of +3 and -3. The paper prints both as -3, which would leave no difference in mean.
LEUNG_SEPARATION = 6.0

MEDIAN_COUNT = 100.0
#: SD of log abundance, so that genes run from a few reads to tens of thousands.
ABUNDANCE_SPREAD = 1.6
#: SD of log library size: the deepest of a few dozen libraries is about three times the least.
DEPTH_SPREAD = 0.3
#: A gene's own biological coefficient of variation, as between human donors.
MEDIAN_NOISE = 0.3
#: SD of its logarithm: the noisiest genes vary about three times as much as the quietest.
NOISE_SPREAD = 0.3
#: Each gene follows one module of each layer, which gives broad and narrow correlation.
MODULE_COUNTS = (2, 8, 32)
#: SD of the loadings: modules then hold about 40 % of the biological variance.
MODULE_LOADING = 0.15
#: The log shifts of each level and gene, and each sample's level.
_Effect = tuple[NDArray[np.float64], NDArray[np.int64]]
#: In log2 units. Past a typical 32-fold change, the expected counts can overflow.
MAX_EFFECT = 5.0
#: Counts are drawn a block at a time, so that the matrix is the only large array.
BLOCK_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Synthetic:
    """A generated study.

    Attributes
    ----------
    values : ndarray of shape (samples, genes)
    labels : ndarray of shape (samples,)
        The labels as given, planted errors included.
    true_labels : ndarray of shape (samples,)
    informative : ndarray
        Positions of the genes that differ between classes.
    batches : ndarray of shape (samples,)
        Batch codes from 0.
    """

    values: NDArray[Any]
    labels: NDArray[np.int64]
    true_labels: NDArray[np.int64]
    informative: NDArray[np.int64]
    batches: NDArray[np.int64]

    @property
    def mislabelled(self) -> list[int]:
        """Positions of the samples whose given label is wrong."""
        return [int(row) for row in np.flatnonzero(self.labels != self.true_labels)]


def malossini(
    *,
    samples: int = 30,
    genes: int = 2000,
    informative: int = 20,
    separation: float = LEUNG_SEPARATION,
    flips: int = 3,
    seed: int = 0,
) -> Synthetic:
    """A set of Malossini, Blanzieri and Ng (2006): two equal classes, labelled +1 and -1.

    The paper's means and spreads were not available, so those of :func:`leung` stand in.

    Parameters
    ----------
    informative : int
        Genes that differ between the classes. All others are standard normal.
    separation : float
        Distance between the class means of an informative gene. Its SDs are 1 and 3.
    flips : int
        Samples, drawn from both classes at random, that get the other label.
    """
    _require_counts(2, samples=samples)
    _require_counts(1, genes=genes)
    _require_counts(0, informative=informative, seed=seed)
    _require_within(1e100, separation=separation)
    if informative > genes:
        raise InputError(f"{informative} informative genes do not fit among {genes} genes")
    rng = np.random.default_rng(seed)
    truth = np.where(np.arange(samples) < samples / 2, 1, -1).astype(np.int64)
    values = rng.standard_normal((samples, genes))
    # Random positions, because methods break ties in favour of the earlier gene.
    chosen = np.sort(rng.choice(genes, informative, replace=False))
    spreads = np.where(truth > 0, *CLASS_SPREADS)
    values[:, chosen] = values[:, chosen] * spreads[:, None] + truth[:, None] * separation / 2
    labels = mislabel(truth, flips=flips, seed=rng)
    return Synthetic(values, labels, truth, chosen, np.zeros(samples, np.int64))


def leung(
    *, samples: int = 30, genes: int = 10_000, informative: int = 5, flips: int = 4, seed: int = 0
) -> Synthetic:
    """A set of Leung, Chang and Hung (2012), whose three tests have 4, 6 and 10 flips.

    Informative genes have mean +3 and SD 1 in class +1, and mean -3 and SD 3 in class -1. All
    others are standard normal.
    """
    return malossini(samples=samples, genes=genes, informative=informative, flips=flips, seed=seed)


def realistic(
    samples: int | Sequence[int] = 60,
    genes: int = 2000,
    *,
    classes: int = 2,
    signal: float = 1.0,
    informative_share: float = 0.05,
    batches: int = 1,
    batch_effect: float = 0.5,
    flips: int = 0,
    swaps: int = 0,
    seed: int = 0,
) -> Synthetic:
    """RNA-seq counts (float32) with correlated genes, unequal depths and batches.

    Counts are Poisson around log-normal expression. Classes are labelled 0, 1, ...

    Parameters
    ----------
    samples : int or sequence of int
        The total, shared evenly among ``classes``, or the size of each class.
    signal : float
        SD of the log2 fold changes that mark a class. 0 gives labels that mean nothing.
    informative_share : float
        The share of genes that mark each class.
    batches : int
        Batches of equal size, assigned at random and so unrelated to the classes.
    batch_effect : float
        SD of each gene's log2 shift in each batch.
    flips, swaps : int
        Errors to plant, as in :func:`mislabel`. They change nothing but ``labels``.
    """
    if isinstance(samples, Sequence | np.ndarray):
        _require_counts(1, classes=len(samples))
        _require_counts(1, **{f"the size of class {i}": size for i, size in enumerate(samples)})
        truth = np.repeat(np.arange(len(samples), dtype=np.int64), samples)
    else:
        _require_counts(whole_number("classes", classes), samples=samples)
        truth = np.arange(samples, dtype=np.int64) * classes // samples
    _require_counts(1, genes=genes, batches=batches)
    _require_counts(0, seed=seed)
    _require_within(MAX_EFFECT, signal=signal, batch_effect=batch_effect)
    _require_within(1, informative_share=informative_share)
    rng, error_rng = np.random.default_rng(seed).spawn(2)
    labels = mislabel(truth, flips=flips, swaps=swaps, seed=error_rng)
    shape = (int(truth.max()) + 1, genes)
    marks = rng.random(shape) < informative_share
    class_shifts = marks * rng.normal(0, signal * math.log(2), shape)
    batch_codes = rng.permutation(np.arange(len(truth)) % batches).astype(np.int64)
    batch_shifts = rng.normal(0, batch_effect * math.log(2) * (batches > 1), (batches, genes))
    values = _counts((class_shifts, truth), (batch_shifts, batch_codes), rng)
    return Synthetic(values, labels, truth, np.flatnonzero(class_shifts.any(axis=0)), batch_codes)


def mislabel(
    labels: ArrayLike, *, flips: int = 0, swaps: int = 0, seed: int | np.random.Generator = 0
) -> NDArray[Any]:
    """A copy of ``labels`` with exactly ``flips + 2 * swaps`` of them wrong.

    Parameters
    ----------
    labels : array-like of shape (samples,)
    flips : int
        Samples that get another class's label.
    swaps : int
        Pairs of samples from different classes that exchange labels.
    """
    _require_counts(0, flips=flips, swaps=swaps)
    rng = np.random.default_rng(seed)
    classes, truth = np.unique(np.asarray(labels).ravel(), return_inverse=True)
    given = truth.copy()
    for _ in range(swaps):
        first = _draw(given == truth, 1, rng)
        second = _draw((given == truth) & (truth != truth[first]), 1, rng)
        given[first], given[second] = truth[second], truth[first]
    if flips:
        flipped = _draw((given == truth) & (len(classes) > 1), flips, rng)
        given[flipped] = (truth[flipped] + rng.integers(1, len(classes), flips)) % len(classes)
    return np.asarray(classes[given])


def _draw(allowed: NDArray[np.bool_], count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    if allowed.sum() < count:
        raise InputError("there are too few samples or classes for so many flips and swaps")
    return rng.choice(np.flatnonzero(allowed), count, replace=False)


def _counts(by_class: _Effect, by_batch: _Effect, rng: np.random.Generator) -> NDArray[np.float32]:
    (class_shifts, classes), (batch_shifts, batches) = by_class, by_batch
    samples, genes = len(classes), class_shifts.shape[1]
    abundance = rng.normal(math.log(MEDIAN_COUNT), ABUNDANCE_SPREAD, genes)
    class_means = (abundance + class_shifts).astype(np.float32)
    batch_means = batch_shifts.astype(np.float32)
    noise = np.asarray(rng.lognormal(math.log(MEDIAN_NOISE), NOISE_SPREAD, genes), np.float32)
    layers = [
        (size, rng.integers(size, size=genes), MODULE_LOADING * rng.standard_normal(genes, "f4"))
        for size in MODULE_COUNTS
    ]
    counts = np.empty((samples, genes), np.float32)
    step = max(BLOCK_CELLS // genes, 1)
    for start in range(0, samples, step):
        rows = slice(start, start + step)
        logs = class_means[classes[rows]] + batch_means[batches[rows]]
        logs += noise * rng.standard_normal(logs.shape, "f4")
        logs += DEPTH_SPREAD * rng.standard_normal((len(logs), 1), "f4")
        for size, module, loading in layers:
            logs += loading * rng.standard_normal((len(logs), size), "f4").take(module, axis=1)
        counts[rows] = rng.poisson(np.exp(logs, out=logs))
    return counts


def _require_counts(least: int, **counts: object) -> None:
    for name, count in counts.items():
        whole_number(name, count, least)


def _require_within(most: float, **sizes: object) -> None:
    for name, size in sizes.items():
        if not isinstance(size, Real) or not 0 <= float(size) <= most:
            raise InputError(f"{name} must be a number from 0 to {most:g}, not {size!r}")
