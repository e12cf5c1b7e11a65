"""A study's values, normalised."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from labelsift._core import Alignment, PreparationPlan
from labelsift.model._study import Study

#: What a method is given: float32 logs with depth removed, or float64 values standardised by gene
#: (Malossini's) or by sample (Leung's).
Preparation = Literal["normalised", "gene-scaled", "sample-scaled"]
#: Scales that come from sequencing. They are normalised and logged for every method.
READS = ("counts", "tpm")


@dataclass(frozen=True, eq=False)
class Prepared:
    """Normalised values, and the plan that made them."""

    study: Study
    plan: PreparationPlan
    #: Samples x ``plan.genes``, on a log2 scale. An empty sample holds the genes' means.
    values: NDArray[np.float32]
    alignment: Alignment


def for_core(values: Any) -> Any:
    """A dense matrix as it is, and a sparse one as its parts."""
    if isinstance(values, np.ndarray):
        return values
    parts = (values.indptr, np.int64), (values.indices, np.int32), (values.data, None)
    return *(np.ascontiguousarray(part, dtype) for part, dtype in parts), values.shape[1]
