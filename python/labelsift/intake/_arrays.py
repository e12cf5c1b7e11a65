"""Turns what a user passes to a numerical function into checked arrays and numbers."""

import sys
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import listing
from labelsift.runtime._memory import require_memory

#: Single precision holds every whole number up to this one.
MAX_EXACT_SINGLE = 2**24


def as_matrix(X: Any, *, check_finite: bool = True) -> NDArray[np.float64]:
    """Read ``X`` as a float64 matrix of shape (samples, genes), copying only if it must.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix
    check_finite
        Pass ``False`` only where the Rust function refuses NaN and infinities itself.
    """
    is_ready = type(X) is np.ndarray and X.dtype == np.float64 and X.flags.aligned
    if is_ready and X.ndim == 2 and X.size:
        matrix: NDArray[np.float64] = X
    elif np.ma.is_masked(X):
        raise InputError("the matrix has masked values; every value must be given")
    else:
        matrix = np.asarray(as_values(X.toarray() if hasattr(X, "toarray") else X), np.float64)
    if check_finite and not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"the matrix holds {matrix[row, column]} at row {row}, column {column}; "
            "every value must be finite"
        )
    return matrix


def as_values(x: Any) -> Any:
    """A float32 or float64 array or CSR matrix, in which a masked value is NaN."""
    sparse = "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(x)
    try:
        x = x.tocsr() if sparse else np.asanyarray(x)
    except ValueError:
        raise InputError(
            "the matrix must hold real numbers, but its rows differ in length"
        ) from None
    if x.ndim != 2 or 0 in x.shape:
        raise InputError(f"the matrix must be samples x genes, but its shape is {x.shape}")
    if x.dtype.kind not in "fiubOUS":
        raise InputError(f"the matrix must hold real numbers, not {x.dtype}")
    if x.dtype not in (np.float32, np.float64):
        small = x.dtype.itemsize <= 2 or (
            x.dtype.kind in "iu" and x.min() >= -MAX_EXACT_SINGLE and x.max() <= MAX_EXACT_SINGLE
        )
        require_memory(x.size * (4 if small else 8), "converting the matrix to floating point")
        try:
            x = x.astype(np.float32 if small else np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"the matrix must hold real numbers only: {error}") from None
    return x if sparse else np.require(np.ma.filled(x, np.nan), requirements=["A", "E"])


def as_signs(y: Any, samples: int) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """Read labels of two classes.

    Returns
    -------
    signs : ndarray of shape (samples,)
        -1 for ``classes[0]`` and 1 for ``classes[1]``.
    classes : ndarray of shape (2,)
        The user's own label values, sorted.
    """
    labels = _as_labels(y, samples)
    try:
        classes = np.sort(labels).take([0, -1])
    except TypeError:
        raise InputError("the labels mix types that cannot be sorted together") from None
    upper = labels == classes[1]
    # Counting spares a small call the time of np.unique, which is a third of the whole.
    if np.count_nonzero(upper) + np.count_nonzero(labels == classes[0]) != samples:
        classes = np.unique(labels)
        count = "one class" if len(classes) == 1 else f"{len(classes)} classes"
        raise InputError(
            f"the labels hold {count} ({listing(classes.tolist())}); exactly two are needed"
        )
    return np.where(upper, 1.0, -1.0), classes


def _as_labels(y: Any, samples: int) -> NDArray[Any]:
    # NumPy would turn a NaN in a list of text into the class "nan", so look at objects first.
    given = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if given.ndim != 1:
        raise InputError(f"the labels must be one-dimensional, but their shape is {given.shape}")
    if len(given) != samples:
        raise InputError(f"there are {samples} samples (rows) but {len(given)} labels")
    if given.dtype.kind in "fO":
        import pandas as pd

        missing = np.flatnonzero(pd.isna(given))
        if missing.size:
            raise InputError(f"the label at position {missing[0]} is missing")
    return np.asarray(y) if given.dtype.kind == "O" and len(set(map(type, given))) == 1 else given


def positive_number(name: str, value: Any) -> float:
    """``value`` as a float, if it is a positive and finite number."""
    number = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(number, Real) and not isinstance(number, bool)
    if not (is_number and 0 < number <= sys.float_info.max):
        raise InputError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    """``value`` as an int, if it is a whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)
