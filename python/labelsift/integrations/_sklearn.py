"""labelsift as a scikit-learn estimator and an imbalanced-learn sampler."""

import inspect
import traceback
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._detect import detect
from labelsift._errors import InputError
from labelsift.detectors._base import Method

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils import Tags, _safe_indexing
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import validate_data
except ImportError:

    class BaseEstimator:  # type: ignore[no-redef]
        """Fails only on use, so that ``help(labelsift)`` and ``from labelsift import *`` work."""

        def __new__(cls, *_: object, **__: object) -> Self:
            advice = 'install the extra "sklearn", or run `pip install "scikit-learn>=1.6"`'
            raise ImportError(f"LabelSifter needs scikit-learn: {advice}", name="sklearn")


class LabelSifter(BaseEstimator):  # type: ignore[misc]
    """Finds mislabelled training samples, and drops or relabels them.

    In an imbalanced-learn pipeline it acts on the training samples only, so the test samples of a
    cross-validation keep their labels. As everywhere in scikit-learn, ``y`` follows ``X`` by
    position and has no gaps. A pipeline passes ``batch`` and ``subject`` only under
    ``sklearn.set_config(enable_metadata_routing=True)``, and both are requested by default.

    Parameters
    ----------
    method, scale, expected_error_rate, n_jobs, random_state
        As in :func:`labelsift.detect`.
    action : {"drop", "relabel"}
        What :meth:`fit_resample` does with a sample whose label is wrong. One without a suggested
        label is dropped in either case. One that only contradicts its subject, or is part of a tie,
        stays as it is.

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

    __metadata_request__fit: ClassVar = {"batch": True, "subject": True}

    def __init__(
        self,
        method: str | Method = "posterior",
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
        settings = self.get_params(deep=False) | {"progress": False}
        del settings["action"]
        batch, subject = _by_position(batch), _by_position(subject)
        self.result_ = detect(values, labels, batch=batch, subject=subject, **settings)
        table = self.result_.table
        self.mislabelled_ = (table["verdict"] == "mislabelled").to_numpy()
        self.scores_ = table["score"].to_numpy()
        wrong = self.result_.wrong_labels(self.result_.assessment().label)
        dropped = [flag.row for flag in wrong if self.action == "drop" or flag.suggested is None]
        self.sample_indices_ = np.delete(np.arange(len(table)), dropped)
        return self

    def fit_predict(
        self, X: Any, y: Any, *, batch: Any = None, subject: Any = None
    ) -> NDArray[np.int64]:
        """-1 for each mislabelled sample and 1 for the others, as outlier detectors answer."""
        return np.where(self.fit(X, y, batch=batch, subject=subject).mislabelled_, -1, 1)

    def fit_resample(
        self, X: Any, y: Any, *, batch: Any = None, subject: Any = None
    ) -> tuple[Any, Any]:
        """Copies of ``X`` and ``y``, with the wrongly labelled samples dropped or relabelled."""
        if batch is None and subject is None:
            _refuse_dropped_parameters()
        kept = self.fit(X, y, batch=batch, subject=subject).sample_indices_
        values = _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, kept)
        labels = _safe_indexing(y if hasattr(y, "iloc") else np.asarray(y), kept).copy()
        for flag in self.result_.wrong_labels(self.result_.assessment().label):
            if flag.row in kept:
                getattr(labels, "iloc", labels)[np.searchsorted(kept, flag.row)] = flag.suggested
        return values, labels

    def get_metadata_routing(self) -> Any:
        """The metadata that is requested, which is the same for every way of fitting."""
        requests = super().get_metadata_routing()
        requests.fit_resample = requests.fit
        return requests

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


# scikit-learn would make a separate request, and only if imbalanced-learn was imported first.
LabelSifter.set_fit_resample_request = vars(LabelSifter).get("set_fit_request")


def _refuse_dropped_parameters() -> None:
    """Refuse ``pipeline.fit(X, y, labelsifter__batch=...)``.

    imbalanced-learn accepts it and hands a sampler nothing, so it shows only in that call's frame.
    """
    for frame, _line in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__") != "imblearn.pipeline":
            continue
        steps = getattr(frame.f_locals.get("self"), "named_steps", {})
        for key in frame.f_locals.get("params") or ():
            step, _, name = key.partition("__")
            if isinstance(steps.get(step), LabelSifter):
                raise InputError(
                    f"imbalanced-learn does not pass {key} on to a sampler. Call "
                    f"sklearn.set_config(enable_metadata_routing=True), and give {name}= instead"
                )


def _by_position(cells: Any) -> Any:
    return cells.reset_index(drop=True) if isinstance(cells, pd.Series | pd.DataFrame) else cells
