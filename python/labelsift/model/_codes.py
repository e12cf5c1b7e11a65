"""Columns as whole-number codes."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Codes = NDArray[np.int64]
Key = TypeVar("Key")
Value = TypeVar("Value")
#: The code for no class, or no sample.
NONE = -1


def names_of(names: pd.Index, positions: Codes) -> NDArray[Any]:
    """The name at each position, and ``None`` for ``NONE``."""
    return np.append(names.to_numpy(dtype=object), np.array([None]))[positions]


def renumbered(codes: Codes) -> Codes:
    """Codes from 0 without gaps. ``NONE`` becomes a level like any other."""
    return np.unique(codes, return_inverse=True)[1].astype(np.int64)


def compact(codes: Codes) -> Codes:
    """Codes from 0 without gaps. ``NONE`` stays."""
    return renumbered(codes) - int((codes == NONE).any())


def combined(columns: Iterable[Codes], samples: int) -> Codes:
    """A code for each combination, and ``NONE`` where any column has none."""
    codes = np.zeros(samples, dtype=np.int64)
    for each in columns:
        known = (codes != NONE) & (each != NONE)
        codes = compact(np.where(known, codes * (each.max() + 1) + each, NONE))
    return codes


def sizes_of(codes: Codes) -> Codes:
    """The number of samples with each code."""
    return np.bincount(codes[codes != NONE])


def determines(first: Codes, second: Codes) -> bool:
    """Whether samples that share a code in ``first`` always share one in ``second``."""
    known = (first != NONE) & (second != NONE)
    if not known.any():
        return False
    implied = np.empty(first.max() + 1, dtype=np.int64)
    implied[first[known]] = second[known]
    return bool((implied[first[known]] == second[known]).all())


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """The values of each key, with the keys in the order in which they first come."""
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
