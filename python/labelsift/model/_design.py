"""The columns of the sample sheet as codes: labels, batches and subjects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import fold, listing, quoted
from labelsift.detectors._base import NONE
from labelsift.intake._objects import columns
from labelsift.model._sheet_columns import suggest_label_columns
from labelsift.model._study import Study


@dataclass(frozen=True, eq=False)
class Factor:
    """One column, with the spellings of each value merged.

    Attributes
    ----------
    cells : pandas.Series
        The user's values, each in its commonest spelling.
    codes : ndarray of shape (samples,)
        Positions in ``levels``, or ``NONE`` for an empty cell.
    """

    name: str
    cells: pd.Series
    codes: NDArray[np.int64]
    levels: pd.Index
    notes: tuple[str, ...] = ()

    def values_of(self, codes: NDArray[np.int64]) -> NDArray[Any]:
        """The user's value for each code, and ``None`` for ``NONE``."""
        return names_of(self.levels, codes)


@dataclass(frozen=True, eq=False)
class Design:
    """What is recorded about the samples."""

    labels: tuple[Factor, ...]
    batches: tuple[Factor, ...]
    subject: Factor | None
    sex: Factor | None

    @classmethod
    def of(cls, study: Study, y: Any, batch: Any, subject: Any, sex: Any) -> "Design":
        """Read the arguments of :func:`labelsift.detect` against the study."""
        if y is None and study.sheet.columns.empty and not study.sources:
            raise InputError("no labels were given; pass one for each sample as y")
        if y is None:
            y = list(study.label_columns) or study.labels  # which raises, listing likely columns
        labels = tuple(map(factor_of, columns(y, study, "label")))
        if not labels or len({each.name for each in labels}) < len(labels):
            raise InputError("give at least one label column, and each under a name of its own")
        for each in labels:
            _require_classes(each, study)
        batches = tuple(map(factor_of, columns(batch, study, "batch")))
        return cls(labels, batches, _single(subject, study, "subject"), _single(sex, study, "sex"))

    @property
    def notes(self) -> list[str]:
        """What was merged, said once even of a column that has two roles."""
        factors = [*self.labels, *self.batches, self.subject, self.sex]
        return list(dict.fromkeys(note for each in factors if each for note in each.notes))

    def nuisances(self, label: Factor) -> list[Factor]:
        """The factors whose effects must not count for or against ``label``."""
        if self.sex is None or self.sex.name == label.name or same_split(self.sex, label):
            return list(self.batches)
        return [*(each for each in self.batches if each.name != self.sex.name), self.sex]


def names_of(names: pd.Index, positions: NDArray[np.int64]) -> NDArray[Any]:
    """The name at each position, and ``None`` for ``NONE``."""
    return np.append(names.to_numpy(dtype=object), np.array([None]))[positions]


def renumbered(codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Codes from 0 without gaps. ``NONE`` becomes a level like any other."""
    return np.unique(codes, return_inverse=True)[1].astype(np.int64)


def compact(codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Codes from 0 without gaps. ``NONE`` stays."""
    return renumbered(codes) - int((codes == NONE).any())


def joined(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
    """Codes from 0 that samples share when a chain of shared codes in either links them."""
    codes = first.copy()
    for level in np.flatnonzero(np.bincount(second) > 1):
        linked = codes[second == level]
        codes[np.isin(codes, linked)] = linked.min()
    return renumbered(codes)


def each_unknown_alone(codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Codes from 0 without gaps, in which each ``NONE`` has a code to itself."""
    return renumbered(np.where(codes == NONE, codes.max() + 1 + np.arange(len(codes)), codes))


def determines(first: NDArray[np.int64], second: NDArray[np.int64]) -> bool:
    """Whether samples that share a code in ``first`` always share one in ``second``."""
    known = (first != NONE) & (second != NONE)
    pairs = np.unique(first[known] * (second.max() + 1) + second[known])
    return bool(known.any()) and len(pairs) == len(np.unique(first[known]))


def same_split(first: Factor, second: Factor) -> bool:
    """Whether two columns divide the samples in the same way."""
    return determines(first.codes, second.codes) and determines(second.codes, first.codes)


def factor_of(cells: pd.Series) -> Factor:
    """Code one column. Values that differ only in letter case or spaces are one value."""
    try:
        codes, found = pd.factorize(cells)
    except TypeError:
        raise InputError(f"the column {quoted(cells.name)} must hold words or numbers") from None
    values = list(found)
    groups = _spellings(values, np.bincount(codes[codes != NONE]))
    recode = np.full(len(values) + 1, NONE, dtype=np.int64)
    for code, group in enumerate(groups):
        recode[group] = code
    codes = recode[codes]
    levels = pd.Index([values[group[0]] for group in groups], tupleize_cols=False)
    if len(groups) < len(values):
        cells = pd.Series(names_of(levels, codes), index=cells.index, name=cells.name)
    merged = [listing(values[at] for at in group) for group in groups if len(group) > 1]
    note = f"In {quoted(cells.name)}, these spellings were read as one: {'; '.join(merged[:6])}."
    return Factor(str(cells.name), cells, codes, levels, (note,) if merged else ())


def _spellings(values: list[Any], sizes: NDArray[np.intp]) -> list[list[int]]:
    """Positions of the spellings of each value, the commonest first, in the order of the values."""
    keys = [fold(each) if isinstance(each, str) else each for each in values]
    if len(set(keys) - {""}) == 1:  # then case is all that tells them apart, as in AA, Aa and aa
        keys = [each.strip() if isinstance(each, str) else each for each in values]
    groups: dict[Any, list[int]] = {}
    for at in sorted(range(len(values)), key=lambda at: (-sizes[at], _untidiness(values[at]))):
        groups.setdefault(keys[at], []).append(at)
    groups.pop("", None)
    try:
        return [groups[key] for key in sorted(groups)]
    except TypeError:  # words beside numbers
        return [groups[key] for key in sorted(groups, key=str)]


def _untidiness(value: Any) -> tuple[int, bool, str]:
    return len(str(value)), str(value).isupper(), str(value)


def _single(given: Any, study: Study, role: str) -> Factor | None:
    found = columns(given, study, role)
    if len(found) > 1:
        raise InputError(f"give one {role} column, not {len(found)}")
    return factor_of(found[0]) if found else None


def _require_classes(label: Factor, study: Study) -> None:
    sizes = np.bincount(label.codes[label.codes != NONE])
    if len(sizes) == 0:
        cause = "is empty"
    elif len(sizes) == 1:
        cause = f"has only one class, {quoted(label.levels[0])}; at least two are needed"
    elif (sizes == 1).sum() > sizes.sum() / 2:
        cause = (
            f"has {len(sizes):,} different values in {sizes.sum():,} samples, "
            "like names or measurements and not like classes"
        )
    else:
        return
    others = study.sheet.columns.difference([label.name], sort=False)
    advice = f" {suggest_label_columns(study.sheet, exclude=[label.name])}" if len(others) else ""
    raise InputError(f"the label column {quoted(label.name)} {cause}.{advice}")
