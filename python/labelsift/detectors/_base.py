"""What every method has, and what the papers' detectors are given and give back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift.model._codes import Codes
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._remarks import LabelRemarks
from labelsift.runtime._threads import Runtime


class Method(ABC):
    """Subclasses are frozen dataclasses whose fields are the method's settings."""

    name: ClassVar[str]
    max_samples: ClassVar[int]
    """Larger studies are refused before any work is done."""

    @property
    @abstractmethod
    def preparation(self) -> Preparation:
        """The form in which it takes the values."""

    @abstractmethod
    def working_bytes(self, samples: int, genes: int) -> int:
        """Roughly the memory that it needs beside the prepared values."""


@dataclass(frozen=True, eq=False)
class Problem:
    """One label column of a prepared study, without its empty and failed samples.

    Attributes
    ----------
    values : ndarray of shape (samples, genes)
        Finite and C-ordered, in the detector's ``preparation``.
    codes : ndarray of shape (samples,)
        Positions in ``classes``, or ``NONE`` for a sample that must stay out of fitting. At least
        two classes have members.
    """

    values: NDArray[np.float64]
    samples: pd.Index
    genes: pd.Index
    codes: Codes
    classes: pd.Index


@dataclass(frozen=True, eq=False)
class LabelFindings:
    """What a method found in one label column. Arrays have one entry for each sample.

    Attributes
    ----------
    verdict
        Of :class:`Verdict`.
    score
        Higher is more suspicious; NaN where there is none.
    suggested
        A class code, or ``NONE``.
    measure
        The count or the margin on which a paper's method named the sample.
    columns
        Further table columns of this method.
    """

    verdict: NDArray[Any]
    score: NDArray[np.float64]
    suggested: Codes
    remarks: LabelRemarks
    measure: NDArray[np.float64] | None = None
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    details: Details = field(default_factory=Details)


class Detector(Method):
    """A method that judges one label column, and knows nothing of the rest of the design."""

    @abstractmethod
    def assess(self, problem: Problem, runtime: Runtime) -> LabelFindings:
        """Judge every label of the problem."""
