"""The plain leave-one-out baseline of Malossini et al. 2006."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, svm
from labelsift.detectors._base import Detector, Findings, Preparation, Problem
from labelsift.detectors._one_vs_rest import Contest, Run, sentences
from labelsift.intake._arrays import positive_number
from labelsift.runtime._threads import Runtime, cores

REASON = "An SVM fitted to the other samples misclassifies it, with a margin of {:.2g}."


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

    def assess(self, problem: Problem, runtime: Runtime) -> Findings:
        contest = Contest(problem)
        kernel = _core.centred_gram(contest.values, runtime)

        def run(signs: NDArray[np.float64]) -> Run:
            margins = signs * _core.svm_leave_one_out(kernel, signs, self.C, runtime)
            wrong = margins < -svm.TIE
            reason = sentences(REASON, margins)
            return Run(wrong, -margins, -margins - svm.TIE, reason, {"wrong": wrong})

        runs = contest.run(run)
        statement = contest.accuracy_statement(contest.own(runs, "wrong"))
        return contest.findings(runs, runtime, statement=statement)

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).svm_leave_one_out()
