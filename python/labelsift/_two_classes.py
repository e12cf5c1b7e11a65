"""What the papers' functions share: a matrix with labels of two classes, and its memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.intake._arrays import as_matrix, as_signs
from labelsift.runtime._threads import Runtime

Floats = NDArray[np.float64]


def checked_problem(X: Any, y: Any) -> tuple[Floats, Floats, NDArray[Any]]:
    """The matrix, the labels as signs, and the two classes. The core refuses what is not finite."""
    x = as_matrix(X, check_finite=False)
    return x, *as_signs(y, len(x))


def footprint(x: Floats, runtime: Runtime) -> _core.Footprint:
    """The memory that each piece needs beside ``x``."""
    return _core.Footprint(len(x), x.shape[1], runtime.threads)
