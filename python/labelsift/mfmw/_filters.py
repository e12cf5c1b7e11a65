"""The filters, which score each gene on its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.mfmw._settings import Settings, checked_problem
from labelsift.runtime._threads import Runtime


def snr(X: Any, y: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
    """Golub's signal-to-noise ratio of each gene: the difference in means over the sum of SDs.

    It is positive where the class that sorts last is higher. A constant gene scores 0, and one
    that differs between the classes but not within them scores 1e8 or -1e8.
    """
    return _scores("snr", X, y, n_jobs)


def t_statistic(X: Any, y: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
    """Welch's t statistic of each gene, with the signs and the special cases of :func:`snr`."""
    return _scores("t", X, y, n_jobs)


def auc(X: Any, y: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
    """The area under each gene's ROC curve, with a tie counting half.

    It is above 0.5 where the class that sorts last is higher. A constant gene scores 0.5.
    """
    return _scores("auc", X, y, n_jobs)


def shortlist(
    X: Any, y: Any, settings: Settings | None = None, *, n_jobs: int | None = None
) -> NDArray[np.int64]:
    """The union of each filter's best genes, in gene order.

    Filters are two-sided, and a tie goes to the earlier gene.
    """
    x, signs, _ = checked_problem(X, y)
    genes = _core.mfmw_shortlist(x, signs, settings or Settings(), Runtime.of(n_jobs))
    return np.array(genes, np.int64)


def _scores(name: str, X: Any, y: Any, n_jobs: int | None) -> NDArray[np.float64]:
    x, signs, _ = checked_problem(X, y)
    return _core.filter_scores(x, signs, name, Runtime.of(n_jobs))
