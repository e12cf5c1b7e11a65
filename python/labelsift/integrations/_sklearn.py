"""labelsift as a scikit-learn estimator and an imbalanced-learn sampler."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from labelsift._errors import InputError
from labelsift.detectors._base import Detector
from labelsift.pipeline._detect import detect


class LabelSifter(BaseEstimator):  # type: ignore[misc]
    """Finds mislabelled training samples, and drops or relabels them.

    In an imbalanced-learn pipeline it acts on the training samples only, so the test samples of a
    cross-validation keep their labels. As everywhere in scikit-learn, ``y`` follows ``X`` by
    position and has no gaps.

    Parameters
    ----------
    method, scale, expected_error_rate, n_jobs, random_state
        As in :func:`labelsift.detect`.
    action : {"drop", "relabel"}
        What :meth:`fit_resample` does with a ``mislabelled`` sample. One without a suggested label
        is dropped in either case.

    Attributes
    ----------
    result_ : Result
        The findings, with samples by position.
    mislabelled_ : ndarray of shape (samples,)
        Whether each sample's verdict is ``mislabelled``.
    scores_ : ndarray of shape (samples,)
        Higher is more suspicious.
    sample_indices_ : ndarray
        The positions of the samples that :meth:`fit_resample` keeps.
    """

    def __init__(
        self,
        method: str | Detector = "posterior",
        *,
        action: Literal["drop", "relabel"] = "drop",
        scale: str = "auto",
        expected_error_rate: float | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.action = action
        self.scale = scale
        self.expected_error_rate = expected_error_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, batch: Any = None, subject: Any = None) -> Self:
        """Check the labels ``y`` of the samples x genes matrix ``X``.

        ``batch`` and ``subject`` hold one value for each sample, as in :func:`labelsift.detect`.
        """
        if self.action not in ("drop", "relabel"):
            raise InputError(f"the action must be 'drop' or 'relabel', not {self.action!r}")
        values, labels = validate_data(
            self, X, y, accept_sparse="csr", ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        check_classification_targets(labels)
        if hasattr(self, "feature_names_in_") and isinstance(values, np.ndarray):
            values = pd.DataFrame(values, columns=self.feature_names_in_, copy=False)
        settings = self.get_params(deep=False)
        del settings["action"]
        batch, subject = (_by_position(each) for each in (batch, subject))
        self.result_ = detect(
            values, labels, batch=batch, subject=subject, progress=False, **settings
        )
        table = self.result_.table
        self.mislabelled_ = (table["verdict"] == "mislabelled").to_numpy()
        self.scores_ = table["score"].to_numpy()
        mended = table["suggested_label"].notna().to_numpy() & (self.action == "relabel")
        self.sample_indices_ = np.flatnonzero(~self.mislabelled_ | mended)
        return self

    def fit_predict(self, X: Any, y: Any, **design: Any) -> NDArray[np.int64]:
        """-1 for each mislabelled sample and 1 for the others, as outlier detectors answer."""
        return np.where(self.fit(X, y, **design).mislabelled_, -1, 1)

    def fit_resample(self, X: Any, y: Any, **design: Any) -> tuple[Any, Any]:
        """Copies of ``X`` and ``y``, with the mislabelled samples dropped or relabelled."""
        kept = self.fit(X, y, **design).sample_indices_
        values = _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, kept)
        labels = _safe_indexing(y if hasattr(y, "iloc") else np.asarray(y), kept).copy()
        suggested = self.result_.table["suggested_label"].to_numpy()[kept]
        for at in np.flatnonzero(self.mislabelled_[kept]):
            getattr(labels, "iloc", labels)[at] = suggested[at]
        return values, labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _by_position(cells: Any) -> Any:
    return cells.reset_index(drop=True) if isinstance(cells, pd.Series | pd.DataFrame) else cells
