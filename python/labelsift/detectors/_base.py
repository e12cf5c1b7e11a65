"""What every detector is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift.runtime._threads import Runtime

Preparation = Literal["normalised", "gene-scaled", "sample-scaled"]
#: The code for no class, or no sample.
NONE = -1


@dataclass(frozen=True, eq=False)
class Problem:
    """One label column of a prepared study, without its empty and failed samples.

    Attributes
    ----------
    values : ndarray of shape (samples, genes)
        Finite and C-ordered, in the detector's ``preparation``: ``normalised`` (float32, log scale,
        depth removed), ``gene-scaled`` (float64, Malossini's) or ``sample-scaled`` (float64,
        Leung's).
    codes : ndarray of shape (samples,)
        Positions in ``classes``, or ``NONE`` for a sample that must stay out of fitting. At least
        two classes have members, unless the detector ``handles_design``.
    batches : ndarray of shape (factors, samples)
        Level codes from 0 for each known nuisance factor. There may be no rows.
    subjects : ndarray of shape (samples,) or None
        Codes from 0. A sample of unknown subject has a code to itself.
    groups : ndarray of shape (samples,)
        Codes from 0. Samples that share one, such as duplicates or a subject's samples, must not
        vouch for each other.
    """

    values: NDArray[Any]
    samples: pd.Index
    genes: pd.Index
    codes: NDArray[np.int64]
    classes: pd.Index
    batches: NDArray[np.int64]
    subjects: NDArray[np.int64] | None
    groups: NDArray[np.int64]
    expected_error_rate: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class Findings:
    """A detector's answer. Arrays have one entry for each sample of the problem.

    Attributes
    ----------
    verdict
        ``mislabelled``, ``ambiguous``, ``ok`` or ``unassessed``.
    score
        Higher is more suspicious; NaN where there is none.
    suggested
        A class code, or ``NONE``.
    reason
        A short sentence, or empty text.
    columns
        Further table columns of this method.
    rival
        The other class that each sample is nearest to, where the method knows it.
    statement, informative, details
        As in :class:`labelsift.model._result.Assessment`.
    """

    verdict: NDArray[Any]
    score: NDArray[np.float64]
    suggested: NDArray[np.int64]
    reason: NDArray[Any]
    statement: str
    informative: bool = True
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    rival: NDArray[np.int64] | None = None
    details: dict[str, Any] = field(default_factory=dict)


class Detector(ABC):
    """A method. Subclasses are frozen dataclasses whose fields are its settings."""

    name: ClassVar[str]
    preparation: ClassVar[Preparation]
    max_samples: ClassVar[int]
    """Larger studies are refused before any work is done."""
    handles_design: ClassVar[bool] = False
    """Whether the method itself uses batches and groups. For the others, the pipeline centres each
    batch and leaves all but one of a set of duplicates out of fitting."""

    @abstractmethod
    def assess(self, problem: Problem, runtime: Runtime) -> Findings:
        """Judge every label of the problem."""

    def working_bytes(self, samples: int, genes: int) -> int:
        """Roughly the memory that ``assess`` needs beside the prepared values."""
        return 8 * samples * samples
