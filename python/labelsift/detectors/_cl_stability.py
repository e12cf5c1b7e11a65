"""Classification stability (Malossini et al. 2006): the columns of the LOOPC matrix."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift.detectors._loopc_detector import LoopcDetector
from labelsift.detectors._one_vs_rest import Run

#: The paper's cut, in standard deviations of the errors of classifiers that toss a coin.
DEVIATIONS = 3


def threshold(samples: int) -> float:
    """The number of wrong predictions in a column that a suspect exceeds: n/2 + 3 sqrt(n)/2."""
    return samples / 2 + DEVIATIONS * math.sqrt(samples) / 2


@dataclass(frozen=True)
class CLStability(LoopcDetector):
    """Accuses a sample that is misclassified whichever other label is flipped.

    ``score`` is the share of wrong predictions in the sample's column of the LOOPC matrix.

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
        samples, counts = len(wrong), wrong.sum(axis=0)
        return Run(
            accused=counts > threshold(samples),
            score=counts / samples,
            claim=counts - samples / 2,
            measure=counts,
            extra={"count": counts},
        )
