"""Leave-one-out error sensitivity (Malossini et al. 2006): the rows of the LOOPC matrix."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift.detectors._loopc_detector import LoopcDetector
from labelsift.detectors._one_vs_rest import Run
from labelsift.intake._arrays import whole_number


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
