"""Gene selection by the wrappers' unanimous vote, and the L1-norm SVM that settles its ties."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, svm
from labelsift.intake._arrays import positive_number
from labelsift.mfmw._settings import Settings, checked_problem, footprint, require_within_limits
from labelsift.runtime._memory import require_room
from labelsift.runtime._threads import Runtime


@dataclass(frozen=True, eq=False)
class L1SVM:
    """A fitted L1-norm SVM.

    Attributes
    ----------
    weights : ndarray of shape (genes,)
        Exactly zero for the genes that it does not use.
    bias : float
    objective : float
        The sum of the absolute weights, plus ``C`` times the sum of the hinge losses.
    converged : bool
        Whether the optimum was reached.
    """

    weights: NDArray[np.float64]
    bias: float
    objective: float
    converged: bool


class Level(NamedTuple):
    """One step of the selection.

    Attributes
    ----------
    tied
        The candidates that shared the best counts.
    added
        Those of them that the L1-norm SVM kept, the heaviest first.
    wrong, undecided
        Training samples that all the wrappers get wrong with the genes so far, and the others
        that not all get right.
    """

    tied: list[int]
    added: list[int]
    wrong: int
    undecided: int


@dataclass(frozen=True)
class Selection:
    """The levels of a gene selection."""

    levels: tuple[Level, ...]

    @property
    def genes(self) -> list[int]:
        """The chosen genes, in the order of their choice."""
        return [gene for level in self.levels for gene in level.added]


def l1_svm(X: Any, y: Any, *, C: float = 1.0) -> L1SVM:
    """Fit a linear SVM whose penalty is the sum of the absolute weights, exactly, on one core."""
    x, signs, _ = checked_problem(X, y)
    runtime = Runtime(threads=1)
    require_room("the L1-norm SVM", len(x), svm.MAX_SAMPLES, footprint(x, runtime).l1_svm())
    fit = _core.l1_svm(x, signs, positive_number("C", C), runtime)
    return L1SVM(fit.weights, fit.bias, fit.objective, fit.converged)


def select_genes(
    X: Any, y: Any, settings: Settings | None = None, *, n_jobs: int | None = None
) -> Selection:
    """Choose genes from the filters' shortlist, level by level, on all the samples.

    At each level every candidate is tried beside the genes already chosen. The best has the fewest
    training samples that are wrong or undecided, then the fewest that all the wrappers get wrong.
    Tied candidates are weighted by :func:`l1_svm` and cut at the largest gap. The selection stops
    once it has ``min_genes`` and no candidate improves the counts. The variant ``union`` has one
    level, which adds the whole shortlist.
    """
    x, signs, _ = checked_problem(X, y)
    settings, runtime = settings or Settings(), Runtime.of(n_jobs)
    require_within_limits(x, footprint(x, runtime).mfmw_select(settings))
    return run_selection(x, signs, settings, runtime)


def run_selection(
    x: NDArray[np.float64], signs: NDArray[np.float64], settings: Settings, runtime: Runtime
) -> Selection:
    """:func:`select_genes` on checked input."""
    levels = _core.mfmw_select(x, signs, settings, runtime)
    return Selection(tuple(Level(at.tied, at.added, at.wrong, at.undecided) for at in levels))
