"""One column as codes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import fold, quoted
from labelsift.model._codes import NONE, compact, names_of
from labelsift.model._design import Factor
from labelsift.model._sheet_columns import is_unrecorded


def factor_of(cells: pd.Series) -> Factor:
    """Code one column. Values that differ only in letter case or spaces are one value."""
    try:
        codes, found = pd.factorize(np.asarray(cells.array, dtype=object))
    except TypeError:
        raise InputError(f"the column {quoted(cells.name)} must hold words or numbers") from None
    values = found.tolist()
    groups = _spellings(values, np.bincount(codes[codes != NONE]))
    recode = np.full(len(values) + 1, NONE, dtype=np.int64)
    for code, group in enumerate(groups):
        recode[group] = code
    codes = recode[codes]
    levels = pd.Index([values[group[0]] for group in groups], tupleize_cols=False)
    if len(groups) < len(values):
        cells = pd.Series(names_of(levels, codes), index=cells.index, name=cells.name)
    merged = tuple(tuple(values[at] for at in group) for group in groups if len(group) > 1)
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


def _spellings(values: list[Any], sizes: NDArray[np.intp]) -> list[list[int]]:
    """Positions of the spellings of each value, the commonest first, in the order of the values."""
    recorded = [at for at, each in enumerate(values) if not is_unrecorded(each)]
    keys = [fold(each) if isinstance(each, str) else each for each in values]
    if len({keys[at] for at in recorded}) == 1:  # then only case tells them apart: AA, Aa and aa
        keys = [each.strip() if isinstance(each, str) else each for each in values]
    groups: dict[Any, list[int]] = {}
    for at in recorded:
        groups.setdefault(keys[at], []).append(at)
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=lambda at: (-sizes[at], _untidiness(values[at])))
    try:
        return [groups[key] for key in sorted(groups)]
    except TypeError:  # words beside numbers
        return [groups[key] for key in sorted(groups, key=str)]


def _untidiness(value: Any) -> tuple[int, bool, str]:
    return len(str(value)), str(value).isupper(), str(value)
