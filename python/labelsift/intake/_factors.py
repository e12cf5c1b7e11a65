"""One column as codes."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import class_key, fold, quoted
from labelsift.model._codes import NONE, compact, names_of
from labelsift.model._design import Factor
from labelsift.model._sheet_columns import is_unrecorded


def factor_of(cells: pd.Series) -> Factor:
    """Code one column. The spellings of a class are one value."""
    try:
        sizes = Counter(listed := cells.tolist())
    except TypeError:
        raise InputError(f"the column {quoted(cells.name)} must hold words or numbers") from None
    groups = _spellings(sizes)
    code_of = {value: code for code, group in enumerate(groups) for value in group}
    codes = np.fromiter(map(code_of.get, listed, repeat(NONE)), np.int64, len(listed))
    levels = pd.Index([group[0] for group in groups], tupleize_cols=False)
    if len(groups) < len(sizes) and len(groups) < cells.nunique():
        cells = pd.Series(names_of(levels, codes), index=cells.index, name=cells.name)
    merged = tuple(tuple(group) for group in groups if len(group) > 1)
    spaced = fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(cells.name)))
    words = re.sub(r"\b(?:characteristics|ch[12])\b", "", spaced).strip()
    return Factor(str(cells.name), cells, codes, levels, words, spellings=merged)


def numbers_of(factor: Factor) -> NDArray[np.float64] | None:
    """The number that each level spells, if they all do."""
    try:
        return np.array([float(str(each).replace(",", ".")) for each in factor.levels.tolist()])
    except ValueError:
        return None


def without(factor: Factor, rows: NDArray[np.bool_]) -> Factor:
    """The same column, in which these samples are of no class."""
    codes = np.where(rows, NONE, factor.codes)
    levels = factor.levels[np.unique(codes[codes != NONE])]
    return replace(factor, codes=compact(codes), levels=levels)


def in_rising_order(factor: Factor) -> Factor:
    """A column of numbers, with codes that rise with them."""
    order = np.argsort(np.asarray(numbers_of(factor)), kind="stable")
    ranks = np.append(np.argsort(order), NONE)
    return replace(factor, codes=ranks[factor.codes], levels=factor.levels[order])


def _spellings(sizes: Counter[Any]) -> list[list[Any]]:
    """The spellings of each value, the commonest first, in the order of the values."""
    keys = {value: key for value in sizes if (key := key_of(value)) is not None}
    if len({*keys.values()}) == 1:  # then only case tells them apart: AA, Aa and aa
        keys = {value: str(value).strip() for value in keys}
    groups: dict[Any, list[Any]] = {}
    for value, key in keys.items():
        groups.setdefault(key, []).append(value)
    for group in (group for group in groups.values() if len(group) > 1):
        group.sort(key=lambda each: (-sizes[each], len(str(each)), str(each).isupper(), str(each)))
    try:
        return [groups[key] for key in sorted(groups)]
    except TypeError:  # words beside numbers
        return [groups[key] for key in sorted(groups, key=str)]


@lru_cache(2**12, typed=True)  # The columns of a sheet have many values in common.
def key_of(value: Any) -> Any:
    """What the spellings of one value share, or ``None`` if it is no record."""
    return None if is_unrecorded(value) else class_key(value) if isinstance(value, str) else value
