"""The methods of Malossini et al. 2006: two that read the LOOPC matrix, and their two baselines."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, svm
from labelsift._errors import InputError
from labelsift._loopc import MAX_SAMPLES, LoopcSettings
from labelsift._two_classes import Floats
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.detectors._one_vs_rest import SMALLEST_CLASS, Contest, Run
from labelsift.intake._arrays import positive_number, whole_number
from labelsift.model._codes import Codes
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._words import Standing, Verdict
from labelsift.runtime._threads import Runtime, cores

#: A larger matrix has more columns than a heat map has pixels, and would bloat the result.
MAX_SAMPLES_MAPPED = 1_000
#: The paper's cut, in standard deviations of the errors of classifiers that toss a coin.
DEVIATIONS = 3


@dataclass(frozen=True)
class LoopcDetector(LoopcSettings, Detector):
    """Fills the LOOPC matrix of each class against the rest. Subclasses read it."""

    max_samples: ClassVar[int] = MAX_SAMPLES
    #: The labelled samples from which the method can name any.
    _needed_samples: ClassVar[int] = 0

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

    def _runner(self, values: Floats, runtime: Runtime) -> Callable[[Floats], Run]:
        """Do the work that needs no labels. Runs have the extra ``loo_wrong``."""
        fill = self.prepare(values, runtime)

        def run(signs: Floats) -> Run:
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
        contest.run(self._runner(contest.values, runtime))
        details = Details(threshold=self._threshold(samples), counts=contest.own("measure"))
        if contest.runs and samples <= MAX_SAMPLES_MAPPED:
            details["loopc_wrong"] = contest.own("loopc_wrong")
        found = contest.findings(runtime, details, missed="loo_wrong")
        if samples < self._needed_samples:
            found.verdict[:] = Verdict.UNASSESSED
            found.standing, found.needed_samples = Standing.TOO_FEW, self._needed_samples
        return found

    def working_bytes(self, samples: int, genes: int) -> int:
        # Each entry is a side, and then whether it is wrong.
        return self.matrix_bytes(samples, genes, cores(), entry_bytes=2)


@dataclass(frozen=True)
class CLStability(LoopcDetector):
    """Accuses a sample that is misclassified whichever other label is flipped.

    ``score`` is the share of wrong predictions in the sample's column of the LOOPC matrix. Above
    1,000 samples the SVM leaves a column once its verdict is certain, and ``score`` is the share
    among the entries computed, which are at least half.

    Attributes
    ----------
    classifier, C, k, engine
        As in :func:`labelsift.loopc`.
    """

    name: ClassVar[str] = "cl-stability"
    _needed_samples: ClassVar[int] = DEVIATIONS**2 + 1

    def _threshold(self, samples: int) -> float:
        """The wrong predictions in a column that a suspect exceeds: n/2 + 3 sqrt(n)/2."""
        return samples / 2 + DEVIATIONS * math.sqrt(samples) / 2

    def _read(self, wrong: NDArray[np.bool_]) -> Run:
        return self._judge(wrong.sum(axis=0), np.full(len(wrong), len(wrong)))

    def _judge(self, wrong: Codes, fits: Codes) -> Run:
        """Scaled up to a whole column, a count stays among those that it can still reach."""
        samples = len(wrong)
        counts = np.rint(wrong * samples / fits).astype(np.int64)
        return Run(counts > self._threshold(samples), wrong / fits, counts - samples / 2, counts)

    def _runner(self, values: Floats, runtime: Runtime) -> Callable[[Floats], Run]:
        samples = len(values)
        if samples <= MAX_SAMPLES_MAPPED or (self.classifier, self.engine) != ("svm", "native"):
            return super()._runner(values, runtime)
        kernel, cuts = _core.centred_gram(values, runtime), [samples / 2, self._threshold(samples)]

        def run(signs: Floats) -> Run:
            margins = signs * _core.svm_leave_one_out(kernel, signs, self.C, runtime)
            counted = _core.loopc_count_columns(kernel, signs, self.C, cuts, runtime)
            found = self._judge(np.array(counted.wrong), np.array(counted.fits))
            return replace(found, extra={"loo_wrong": margins < -svm.TIE})

        return run


@dataclass(frozen=True)
class LOOESensitivity(LoopcDetector):
    """Accuses a sample whose flip improves the leave-one-out predictions of the others.

    ``score`` is the number of predictions that the flip repairs, less those that it breaks.

    Attributes
    ----------
    classifier, C, k, engine
        As in :func:`labelsift.loopc`.
    beta
        The score from which a sample is a suspect.
    """

    name: ClassVar[str] = "looe-sensitivity"
    beta: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("beta", self.beta)

    def _threshold(self, samples: int) -> float:
        return int(self.beta)

    def _read(self, wrong: NDArray[np.bool_]) -> Run:
        # A row shares its diagonal entry with plain leave-one-out, so the sample itself cancels.
        repaired = np.trace(wrong) - wrong.sum(axis=1)
        return Run(repaired >= self.beta, score=repaired, claim=repaired, measure=repaired)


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

        def run(signs: Floats) -> Run:
            margins = signs * _core.svm_leave_one_out(kernel, signs, self.C, runtime)
            return Run(margins < -svm.TIE, -margins, -margins - svm.TIE, margins)

        contest.run(run)
        return contest.findings(runtime, {}, missed="accused")

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).svm_leave_one_out()


@dataclass(frozen=True)
class Furey(Detector):
    """Furey et al. 2000: accuses a sample that each of several leave-one-out runs misclassifies.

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

        def run(signs: Floats) -> Run:
            decisions = _core.furey(contest.values, signs, self.C, factors, top_genes, runtime)
            margins = signs * decisions
            wrong = margins < -svm.TIE
            counts, claim = wrong.sum(axis=0), -np.median(margins, axis=0) - svm.TIE
            extra = {"first_wrong": wrong[0]}
            return Run(counts == len(margins), -margins.max(axis=0), claim, counts, extra)

        contest.run(run)
        details = Details(top_genes=top_genes, threshold=2 * len(factors))
        details["counts"] = contest.own("measure")
        return contest.findings(runtime, details, missed="first_wrong")

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).furey(self._kept(genes))

    def _kept(self, genes: int) -> int:
        return min(int(self.top_genes), max(genes // 2, 1))
