"""The wrappers: each trains on ``X`` and ``y``, with all their genes, and classifies ``new``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.intake._arrays import as_matrix
from labelsift.mfmw._settings import Settings, checked_problem, footprint
from labelsift.runtime._memory import require_room
from labelsift.runtime._threads import Runtime
from labelsift.svm import MAX_SAMPLES, TIE


def decision_values(
    X: Any, y: Any, new: Any, settings: Settings | None = None, *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """Every wrapper's decision value for each new sample.

    Returns
    -------
    ndarray of shape (new samples, wrappers)
        Positive for the class that sorts last: the sum of the genes' votes, the neighbours' mean
        sign, the SVM's margin, or the log odds of naive Bayes.
    """
    x, signs, _ = checked_problem(X, y)
    new = as_matrix(new, check_finite=False)
    runtime = Runtime.of(n_jobs)
    needed = footprint(x, runtime).wrapper_decisions(len(new))
    require_room("a wrapper", len(x), MAX_SAMPLES, needed)
    return run_wrappers(x, signs, new, settings or Settings(), runtime)


def run_wrappers(
    x: NDArray[np.float64],
    signs: NDArray[np.float64],
    new: NDArray[np.float64],
    settings: Settings,
    runtime: Runtime,
) -> NDArray[np.float64]:
    """:func:`decision_values` on checked input."""
    return np.column_stack(_core.wrapper_decisions(x, signs, new, settings, runtime))


def weighted_voting(X: Any, y: Any, new: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by Golub's vote: each gene's SNR times its distance from the classes' midpoint."""
    return _classify(X, y, new, Settings(wrappers=("weighted-voting",)), n_jobs)


def knn(X: Any, y: Any, new: Any, *, k: int = 3, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by the ``k`` nearest samples. At equal distances the earlier sample is nearer."""
    return _classify(X, y, new, Settings(wrappers=("knn",), k=k), n_jobs)


def svm(X: Any, y: Any, new: Any, *, C: float = 1.0, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by a linear soft-margin SVM."""
    return _classify(X, y, new, Settings(wrappers=("svm",), C=C), n_jobs)


def naive_bayes(X: Any, y: Any, new: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by Gaussian naive Bayes, with the classes' sizes as priors."""
    return _classify(X, y, new, Settings(wrappers=("naive-bayes",)), n_jobs)


def _classify(X: Any, y: Any, new: Any, settings: Settings, n_jobs: int | None) -> NDArray[Any]:
    x, signs, classes = checked_problem(X, y)
    positive = decision_values(x, signs, new, settings, n_jobs=n_jobs)[:, 0] >= -TIE
    return np.asarray(classes[positive.astype(np.intp)])
