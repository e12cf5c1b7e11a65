"""The settings that the pieces of MFMW-outlier share."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._errors import InputError
from labelsift.intake._arrays import as_matrix, as_signs, positive_number, whole_number
from labelsift.runtime._memory import require_room
from labelsift.runtime._threads import Runtime

Variant = Literal["paper", "union"]
FILTERS = ("snr", "t", "auc")
WRAPPERS = ("weighted-voting", "knn", "svm", "naive-bayes")
#: The most that were run to the end. A pass grows with their cube, and the passes grow in number.
MAX_SAMPLES = 900
#: More genes or neighbours than any study has, and still an integer for the Rust core.
LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of MFMW.

    Attributes
    ----------
    filters : tuple of str
        Those of ``snr``, ``t`` and ``auc`` whose lists are joined.
    genes_per_filter : int
        The length of each filter's list.
    wrappers : tuple of str
        Those of ``weighted-voting``, ``knn``, ``svm`` and ``naive-bayes`` that must agree.
    k : int
        Neighbours of k-NN: an odd number.
    C : float
        The cost of a margin violation, in the wrapper SVM and in the L1-norm SVM.
    min_genes : int
        Until there are this many genes, the best candidates are added even if they do not help.
    min_strength : float
        Weighted voting abstains below this prediction strength: the lead of the winning class as
        a share of all the votes, from 0 to 1.
    variant : str
        ``paper``, or ``union`` to select nothing and vote on the whole union of the filters' lists.
    """

    filters: tuple[str, ...] = FILTERS
    genes_per_filter: int = 20
    wrappers: tuple[str, ...] = WRAPPERS[:3]
    k: int = 3
    C: float = 1.0
    min_genes: int = 8
    min_strength: float = 0.5
    variant: Variant = "paper"

    def __post_init__(self) -> None:
        checked = {
            "filters": _names("filters", self.filters, FILTERS),
            "genes_per_filter": _count("genes_per_filter", self.genes_per_filter),
            "wrappers": _names("wrappers", self.wrappers, WRAPPERS),
            "k": _count("k", self.k),
            "C": positive_number("C", self.C),
            "min_genes": _count("min_genes", self.min_genes),
            "min_strength": _share("min_strength", self.min_strength),
        }
        if not isinstance(self.variant, str) or self.variant not in get_args(Variant):
            raise InputError(f"variant must be paper or union, not {self.variant!r}")
        if self.k % 2 == 0:
            raise InputError(f"k must be odd, so that no vote is drawn, not {self.k}")
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _count(setting: str, given: Any) -> int:
    return min(whole_number(setting, given), LARGEST_COUNT)


def _share(setting: str, given: Any) -> float:
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    if not (is_number and 0 <= given <= 1):
        raise InputError(f"{setting} must be a number from 0 to 1, not {given!r}")
    return float(given)


def _names(setting: str, given: Any, choices: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",")]
    names = tuple(given) if isinstance(given, Iterable) else ()
    if not names or not all(name in choices for name in names):
        raise InputError(f"{setting} must be some of {', '.join(choices)}, not {given!r}")
    return tuple(dict.fromkeys(names))


def checked_problem(X: Any, y: Any) -> tuple[NDArray[np.float64], NDArray[np.float64], Any]:
    """The matrix, the labels as signs, and the two classes. The core refuses what is not finite."""
    x = as_matrix(X, check_finite=False)
    return x, *as_signs(y, len(x))


def footprint(x: NDArray[np.float64], runtime: Runtime) -> _core.Footprint:
    """The memory that each piece needs beside ``x``."""
    return _core.Footprint(len(x), x.shape[1], runtime.threads)


def require_within_limits(x: NDArray[np.float64], needed: int) -> None:
    """Refuse a matrix that is too large. The core first copies one that is not stored by rows."""
    require_room("MFMW", len(x), MAX_SAMPLES, needed + (0 if x.flags.c_contiguous else x.nbytes))
