"""The plain leave-one-out baseline of Malossini et al. 2006."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, svm
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.detectors._one_vs_rest import Contest, Run
from labelsift.intake._arrays import positive_number
from labelsift.model._prepared import Preparation
from labelsift.runtime._threads import Runtime, cores


@dataclass(frozen=True)
class LOO(Detector):
    """Accuses every sample that a linear SVM fitted to the others misclassifies.

    ``score`` is minus the sample's margin under that SVM, so suspects score above zero.

    Attributes
    ----------
    C
        The SVM's cost of a margin violation.
    """

    name: ClassVar[str] = "loo"
    preparation: ClassVar[Preparation] = "gene-scaled"
    max_samples: ClassVar[int] = svm.MAX_SAMPLES
    C: float = 1.0

    def __post_init__(self) -> None:
        positive_number("C", self.C)

    def assess(self, problem: Problem, runtime: Runtime) -> LabelFindings:
        contest = Contest(problem)
        kernel = _core.centred_gram(contest.values, runtime)

        def run(signs: NDArray[np.float64]) -> Run:
            margins = signs * _core.svm_leave_one_out(kernel, signs, self.C, runtime)
            return Run(margins < -svm.TIE, -margins, -margins - svm.TIE, margins)

        return contest.findings(contest.run(run), runtime, {}, missed="accused")

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).svm_leave_one_out()
