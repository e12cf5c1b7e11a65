"""What the two detectors that read the LOOPC matrix have in common."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift._loopc import MAX_SAMPLES, LoopcSettings
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.detectors._one_vs_rest import SMALLEST_CLASS, Contest, Run
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._words import Standing, Verdict
from labelsift.runtime._threads import Runtime, cores

#: A larger matrix has more columns than a heat map has pixels, and would bloat the result.
MAX_SAMPLES_MAPPED = 1_000

Runner = Callable[[NDArray[np.float64]], Run]


@dataclass(frozen=True)
class LoopcDetector(LoopcSettings, Detector):
    """Fills the LOOPC matrix of each class against the rest. Subclasses read it."""

    max_samples: ClassVar[int] = MAX_SAMPLES

    @property
    def preparation(self) -> Preparation:
        """k-NN cannot weigh genes, and scaling each would make the noise as loud as the signal."""
        return "sample-scaled" if self.classifier == "knn" else "gene-scaled"

    @abstractmethod
    def _read(self, wrong: NDArray[np.bool_]) -> Run:
        """Judge the samples by which entries of the matrix contradict their column's label."""

    @abstractmethod
    def _threshold(self, samples: int) -> float:
        """The count that suspects are compared with."""

    def _needed_samples(self) -> int:
        """The labelled samples from which the method can name any."""
        return 0

    def _runner(self, values: NDArray[np.float64], runtime: Runtime) -> Runner:
        """Do the work that needs no labels. Runs have the extra ``loo_wrong``."""
        fill = self.prepare(values, runtime)

        def run(signs: NDArray[np.float64]) -> Run:
            # A tie speaks against neither label, so the names of the classes change nothing.
            wrong = fill(signs) == -signs.astype(np.int8)
            extra = {"loo_wrong": wrong.diagonal().copy()}
            if len(values) <= MAX_SAMPLES_MAPPED:
                extra["loopc_wrong"] = wrong
            return replace(self._read(wrong), extra=extra)

        return run

    def assess(self, problem: Problem, runtime: Runtime) -> LabelFindings:
        # In k-NN, a sample's classmates must be able to win the vote.
        voters = self.k // 2 + 2 if self.classifier == "knn" else 0
        contest = Contest(problem, max(SMALLEST_CLASS, voters))
        samples = len(contest.values)
        runs = contest.run(self._runner(contest.values, runtime))
        details = Details(threshold=self._threshold(samples), counts=contest.own(runs, "measure"))
        if runs and samples <= MAX_SAMPLES_MAPPED:
            details["loopc_wrong"] = contest.own(runs, "loopc_wrong")
        findings = contest.findings(runs, runtime, details, missed="loo_wrong")
        if samples >= self._needed_samples():
            return findings
        findings.verdict[:] = Verdict.UNASSESSED
        remarks = replace(
            findings.remarks, standing=Standing.TOO_FEW, needed_samples=self._needed_samples()
        )
        return replace(findings, remarks=remarks)

    def working_bytes(self, samples: int, genes: int) -> int:
        # Each entry is a side, and then whether it is wrong.
        return self.matrix_bytes(samples, genes, cores(), entry_bytes=2)
