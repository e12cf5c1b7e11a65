"""Classification stability (Malossini et al. 2006): the columns of the LOOPC matrix."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, svm
from labelsift.detectors._loopc_detector import MAX_SAMPLES_MAPPED, LoopcDetector, Runner
from labelsift.detectors._one_vs_rest import Run
from labelsift.runtime._threads import Runtime

#: The paper's cut, in standard deviations of the errors of classifiers that toss a coin.
DEVIATIONS = 3


def threshold(samples: int) -> float:
    """The number of wrong predictions in a column that a suspect exceeds: n/2 + 3 sqrt(n)/2."""
    return samples / 2 + DEVIATIONS * math.sqrt(samples) / 2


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

    def _threshold(self, samples: int) -> float:
        return threshold(samples)

    def _needed_samples(self) -> int:
        return DEVIATIONS**2 + 1

    def _read(self, wrong: NDArray[np.bool_]) -> Run:
        return _judge(wrong.sum(axis=0), np.full(len(wrong), len(wrong)))

    def _runner(self, values: NDArray[np.float64], runtime: Runtime) -> Runner:
        samples = len(values)
        if samples <= MAX_SAMPLES_MAPPED or (self.classifier, self.engine) != ("svm", "native"):
            return super()._runner(values, runtime)
        kernel, cuts = _core.centred_gram(values, runtime), [samples / 2, threshold(samples)]

        def run(signs: NDArray[np.float64]) -> Run:
            margins = signs * _core.svm_leave_one_out(kernel, signs, self.C, runtime)
            counted = _core.loopc_count_columns(kernel, signs, self.C, cuts, runtime)
            found = _judge(np.array(counted.wrong), np.array(counted.fits))
            return replace(found, extra={"loo_wrong": margins < -svm.TIE})

        return run


def _judge(wrong: NDArray[np.int64], fits: NDArray[np.int64]) -> Run:
    """Scaled up to a whole column, a count stays among those that the column can still reach."""
    samples = len(wrong)
    counts = np.rint(wrong * samples / fits).astype(np.int64)
    return Run(
        counts > threshold(samples), wrong / fits, claim=counts - samples / 2, measure=counts
    )
