"""The pass over the samples that the duplicate and quality checks and the map share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._design import Design, compact
from labelsift.pipeline._prepare import Prepared
from labelsift.runtime._threads import Runtime

#: Whole numbers with a lower mean than this take so few values that samples can agree by chance.
COARSE_LEVEL = 10


@dataclass(frozen=True, eq=False)
class Screening:
    """What was found among the samples that are not empty.

    Attributes
    ----------
    rows : ndarray of shape (samples,)
        Their positions in the study.
    twins : ndarray of shape (samples,)
        A code that duplicates share.
    failures
        For each failed sample, its place in ``rows``, the kind of failure and its measure.
    coordinates : ndarray of shape (samples, 2)
    """

    rows: NDArray[np.int64]
    twins: NDArray[np.int64]
    failures: list[tuple[int, str, float]]
    coordinates: NDArray[np.float64]

    @property
    def sound(self) -> NDArray[np.bool_]:
        """Which of ``rows`` did not fail."""
        sound = np.ones(len(self.rows), dtype=bool)
        sound[[at for at, _, _ in self.failures]] = False
        return sound


def screen(prepared: Prepared, design: Design, runtime: Runtime) -> Screening:
    """Compare every sample with its nearest neighbours."""
    plan = prepared.plan
    found = _core.screen_samples(
        prepared.values,
        [compact(each.codes[prepared.rows]) for each in (*design.labels, *design.batches)],
        (1 - plan.missing / len(prepared.study.genes)).tolist(),
        plan.levels.tolist() if plan.scale == "counts" else None,
        not plan.has_fractions and bool(np.median(np.abs(plan.levels)) < COARSE_LEVEL),
        runtime,
    )
    return Screening(prepared.rows, *found)
