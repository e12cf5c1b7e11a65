"""What every method has, the default one, and what the papers' detectors take and give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar

import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift._two_classes import Floats
from labelsift.model._codes import Codes
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._words import Standing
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


@dataclass(frozen=True)
class Posterior(Method):
    """Weighs every way in which the sheet could be wrong against the expression, all at once.

    It has no settings, and nothing in it is random.
    """

    name: ClassVar[str] = "posterior"
    preparation: ClassVar[Preparation] = "normalised"
    max_samples: ClassVar[int] = 100_000

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.posterior_bytes(samples, genes)


@dataclass(frozen=True, eq=False)
class Problem:
    """One label column of a prepared study, without its empty and failed samples."""

    #: Samples x genes, finite and C-ordered, in the detector's ``preparation``.
    values: Floats
    samples: pd.Index
    genes: pd.Index
    #: Positions in ``classes``, of which two or more have members. ``NONE`` stays out of fitting.
    codes: Codes
    classes: pd.Index


class Skipped(Enum):
    """Why a usable sample's label was not judged, in a column that could be checked."""

    NO_LABEL = auto()
    SMALL_CLASS = auto()
    #: MFMW-outlier would have removed it, but had to leave two samples in its class.
    BLOCKED = auto()


@dataclass(eq=False)
class LabelFindings:
    """What a method found in one label column. Arrays have one entry for each sample."""

    verdict: NDArray[Any]
    #: Higher is more suspicious; NaN where there is none.
    score: Floats
    #: A class code, or ``NONE``.
    suggested: Codes
    standing: Standing
    #: The count or the margin on which a paper's method named the sample.
    measure: Floats | None = None
    #: Further table columns of this method.
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    details: Details = field(default_factory=Details)
    #: By row.
    skipped: dict[int, Skipped] = field(default_factory=dict)
    #: The size from which a class is judged, and the classes below it.
    smallest_class: int = 2
    small_classes: tuple[Any, ...] = ()
    #: For a paper's method, the labels that leave-one-out predicts, and those that it was asked.
    leave_one_out: tuple[int, int] | None = None
    #: The samples that the method needs before it can name any, if there are fewer.
    needed_samples: int | None = None
    #: The batch columns whose means were shrunk for a paper's method.
    centred: tuple[str, ...] = ()


class Detector(Method):
    """A method that judges one label column, and knows nothing of the rest of the design."""

    @abstractmethod
    def assess(self, problem: Problem, runtime: Runtime) -> LabelFindings:
        """Judge every label of the problem."""
