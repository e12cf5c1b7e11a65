"""The measures with which Malossini, Blanzieri and Ng (2006) judge detection and correction."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from labelsift import _core, svm
from labelsift._errors import InputError
from labelsift._text import listing
from labelsift._two_classes import Floats, checked_problem, footprint
from labelsift.intake._arrays import as_signs, positive_number, whole_number
from labelsift.runtime._memory import require_room
from labelsift.runtime._progress import Progress

#: The most on which SVM-RFE, which fits an SVM in every round, was run to the end.
_RFE_MAX_SAMPLES = 3_000


class PrecisionRecall(NamedTuple):
    """The share of suspects that are truly wrong, and the share of the truly wrong found."""

    precision: float
    recall: float


def precision_recall(suspects: Iterable[Any], truth: Iterable[Any]) -> PrecisionRecall:
    """Compare a list of suspects with the samples known to be wrong.

    Both hold names or positions. Precision is NaN without suspects, and recall without errors.
    """
    accused, wrong = _samples("suspects", suspects), _samples("truth", truth)
    found = len(accused & wrong)
    shares = (found / len(group) if group else math.nan for group in (accused, wrong))
    return PrecisionRecall(*shares)


def roc_curve(scores: ArrayLike, truth: Iterable[Any]) -> pd.DataFrame:
    """The ROC curve of a detector as its threshold falls.

    Parameters
    ----------
    scores : Series or array-like of shape (samples,)
        Such as ``result.table["score"]``. A sample whose score is NaN is never accused.
    truth
        Names, or for an array positions, of the samples known to be wrong.

    Returns
    -------
    pandas.DataFrame
        ``threshold``, ``false_positive_rate`` and ``true_positive_rate``: a row for accusing
        nobody, then one for accusing every sample whose score reaches each distinct value.
    """
    values = _vector("scores", scores)
    names = scores.index if isinstance(scores, pd.Series) else pd.RangeIndex(len(values))
    known = _samples("truth", truth)
    if unknown := known.difference(names):
        raise InputError(f"there is no score for {listing(sorted(unknown, key=str))}")
    wrong = names.isin(known)
    if wrong.all() or not wrong.any():
        raise InputError("a ROC curve needs both wrong and right samples")
    thresholds = np.append(np.inf, np.unique(values[values < np.inf])[::-1])

    def rate(group: Floats) -> Floats:
        scored = np.sort(group[~np.isnan(group)])
        return np.asarray((len(scored) - np.searchsorted(scored, thresholds)) / len(group))

    rates = {"false_positive_rate": rate(values[~wrong]), "true_positive_rate": rate(values[wrong])}
    return pd.DataFrame({"threshold": thresholds} | rates)


def loo_accuracy(X: Any, y: Any, *, C: float = 1.0, n_jobs: int | None = None) -> float:
    """The share of samples that a linear SVM, trained on all the others, classifies as labelled.

    ``X`` is used as it is. If the labels were corrected with the same data, this is optimistic.
    """
    decisions = svm.leave_one_out(X, y, C=C, n_jobs=n_jobs)
    signs, _ = as_signs(y, len(decisions))
    return float(np.mean((decisions >= -svm.TIE) == (signs > 0)))


def disagreement(predicted: ArrayLike, labels: ArrayLike) -> float:
    """The share of samples on which two labellings differ.

    The paper's CE compares a classifier's predictions for all samples with the original labels.
    """
    first, second = np.asarray(predicted, dtype=object), np.asarray(labels, dtype=object)
    if first.ndim != 1 or first.shape != second.shape or not first.size:
        raise InputError(
            f"the labellings must match, but have shapes {first.shape}, {second.shape}"
        )
    if pd.isna(first).any() or pd.isna(second).any():
        raise InputError("a label is missing; leave those samples out of both labellings")
    return float(np.mean(first != second))


def hyperplane_angle(first: ArrayLike, second: ArrayLike) -> float:
    """The angle in degrees, from 0 to 180, between two classifiers' weight vectors (BH)."""
    u, v = _direction(first), _direction(second)
    if len(u) != len(v):
        raise InputError(f"the hyperplanes have {len(u)} and {len(v)} weights")
    # Unlike the arc cosine, this keeps its digits for nearly parallel planes.
    return math.degrees(2 * math.atan2(math.hypot(*(u - v)), math.hypot(*(u + v))))


def svm_rfe(
    X: Any,
    y: Any,
    *,
    C: float = 1.0,
    share: float = 0.1,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> NDArray[np.int64]:
    """Rank genes by recursive feature elimination with a linear SVM. ``X`` is used as it is.

    Each round drops a ``share`` of the *remaining* genes, rounded down, but at least one.

    Returns
    -------
    ndarray of shape (genes,)
        Gene positions, the most useful first. Genes dropped together are ordered by their last
        weights, and ties go to the earlier gene.
    """
    x, signs, _ = checked_problem(X, y)
    C, share = positive_number("C", C), positive_number("share", share)
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("Eliminating genes")
        require_room("SVM-RFE", len(x), _RFE_MAX_SAMPLES, footprint(x, runtime).svm_rfe(share))
        return _core.svm_rfe(x, signs, C, share, runtime)


def top_k_overlap(first: ArrayLike, second: ArrayLike, k: int) -> int:
    """How many genes two rankings, each with the best first, share among their top ``k``."""
    k = whole_number("k", k)
    rankings = np.asarray(first), np.asarray(second)
    if any(ranking.ndim != 1 or len(ranking) < k for ranking in rankings):
        raise InputError(f"both rankings must be lists of at least {k} genes")
    return len(set(rankings[0][:k].tolist()) & set(rankings[1][:k].tolist()))


def _samples(role: str, given: Iterable[Any]) -> set[Any]:
    if not pd.api.types.is_list_like(given):
        raise InputError(f"{role} must be a list of sample names or positions, not {given!r}")
    listed = list(given)
    if any(isinstance(sample, bool | np.bool_) for sample in listed):
        raise InputError(f"{role} must list samples, not mark them; use numpy.flatnonzero(mask)")
    return set(listed)


def _vector(role: str, given: ArrayLike) -> Floats:
    try:
        values = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"the {role} must be numbers") from None
    if values.ndim != 1:
        raise InputError(f"the {role} must be one-dimensional, but their shape is {values.shape}")
    return values


def _direction(weights: ArrayLike) -> Floats:
    values = _vector("weights", weights)
    largest = np.abs(values).max(initial=0)
    if not 0 < largest < math.inf:
        raise InputError("a hyperplane's weights must be finite, and not all zero")
    return np.asarray(values / largest / math.hypot(*(values / largest)))
