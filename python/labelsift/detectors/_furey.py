"""The baseline of Furey et al. 2000, as Malossini et al. 2006 ran it."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, svm
from labelsift._errors import InputError
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.detectors._one_vs_rest import Contest, Run
from labelsift.intake._arrays import positive_number, whole_number
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.runtime._threads import Runtime, cores


@dataclass(frozen=True)
class Furey(Detector):
    """Accuses a sample that every one of several leave-one-out runs misclassifies.

    There is a run for each diagonal factor on all the genes, and another on the top genes.
    ``score`` is minus the sample's best margin in any run, so suspects score above zero.

    Attributes
    ----------
    diagonal_factors
        Multiples of the Gram matrix's mean diagonal entry to add to its diagonal.
    top_genes
        Genes kept by signal-to-noise ratio inside each fold; at most half of all are kept.
    C
        The SVM's cost of a margin violation.
    """

    name: ClassVar[str] = "furey"
    preparation: ClassVar[Preparation] = "gene-scaled"
    max_samples: ClassVar[int] = 900
    diagonal_factors: tuple[float, ...] = (0.0, 0.1, 0.5, 1.0, 1.5)
    top_genes: int = 3_500
    C: float = 1.0

    def __post_init__(self) -> None:
        given = self.diagonal_factors
        factors = tuple(given) if np.iterable(given) else ()
        if not factors or not all(isinstance(f, Real) and 0 <= f < math.inf for f in factors):
            raise InputError(f"diagonal_factors must list numbers of 0 or more, not {given!r}")
        object.__setattr__(self, "diagonal_factors", tuple(map(float, factors)))
        whole_number("top_genes", self.top_genes)
        positive_number("C", self.C)

    def assess(self, problem: Problem, runtime: Runtime) -> LabelFindings:
        contest, factors = Contest(problem), list(self.diagonal_factors)
        top_genes = self._kept(len(problem.genes))

        def run(signs: NDArray[np.float64]) -> Run:
            decisions = _core.furey(contest.values, signs, self.C, factors, top_genes, runtime)
            margins = signs * decisions
            wrong = margins < -svm.TIE
            counts = wrong.sum(axis=0)
            return Run(
                accused=counts == len(margins),
                score=-margins.max(axis=0),
                claim=-np.median(margins, axis=0) - svm.TIE,
                measure=counts,
                extra={"first_wrong": wrong[0]},
            )

        runs = contest.run(run)
        counts = contest.own(runs, "measure")
        details = Details(top_genes=top_genes, threshold=2 * len(factors), counts=counts)
        return contest.findings(runs, runtime, details, missed="first_wrong")

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).furey(self._kept(genes))

    def _kept(self, genes: int) -> int:
        return min(int(self.top_genes), max(genes // 2, 1))
