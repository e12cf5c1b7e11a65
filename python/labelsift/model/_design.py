"""What is recorded about the samples: each column of the sheet, and the part that it plays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift.model._codes import Codes, names_of
from labelsift.model._findings import GROUP_FROM_NAMES
from labelsift.model._words import Role


@dataclass(frozen=True, eq=False)
class Factor:
    """One column, with the spellings of each value merged."""

    name: str
    #: The user's values, each in its commonest spelling.
    cells: pd.Series
    #: Positions in ``levels``, or ``NONE`` for an empty cell. A number's codes rise with it.
    codes: Codes
    levels: pd.Index
    #: Its name as lower-case words, without GEO's ``ch1``.
    words: str = ""
    role: Role = Role.UNUSED
    #: Whether the user gave the role, so that the column is used whatever expression shows.
    named: bool = False
    #: The role that an unused column would have had, if no label had been named.
    suggested: Role | None = None
    #: The sets of spellings that were read as one value.
    spellings: tuple[tuple[Any, ...], ...] = ()
    #: Whether the study is about it: a label that was named, or else a factor of the experiment
    #: or the diagnosis or tissue of the cohort. Expression has no say in this.
    is_main: bool = False

    def values_of(self, codes: Codes) -> NDArray[Any]:
        """The user's value for each code, and ``None`` for ``NONE``."""
        return names_of(self.levels, codes)


@dataclass(frozen=True, eq=False)
class SexRecord:
    """A column that may hold the specimen's sex."""

    factor: Factor
    #: ``FEMALE``, ``MALE`` or ``NONE`` for each sample.
    sexes: Codes
    #: False for two unknown codes, which mean whatever fits the genes.
    is_worded: bool
    #: False where it may be another's sex, or no sex at all. It then counts only if it fits.
    is_own: bool


@dataclass(frozen=True)
class Turn:
    """The pairs of samples that trade places when a plate is turned round."""

    plate: Any
    pairs: list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Design:
    """Every column, with the likeliest label first among the labels."""

    factors: tuple[Factor, ...]
    #: A code that technical replicates share.
    tubes: Codes
    #: Which samples are pools, blanks, bridges or QC samples, and so no specimens of the study.
    controls: NDArray[np.bool_]
    sexes: tuple[SexRecord, ...] = ()
    #: The column that gave the tubes, or ``None`` where the samples' names did or there are none.
    tubes_from: str | None = None
    turns: tuple[Turn, ...] = ()

    @property
    def from_names(self) -> bool:
        """Whether the first label was read from the samples' names."""
        return bool(self.factors) and self.factors[0].name == GROUP_FROM_NAMES

    def having(self, *roles: Role) -> list[Factor]:
        """The columns in any of these roles."""
        return [each for each in self.factors if each.role in roles]

    def first(self, role: Role) -> Factor | None:
        """The column in a role that only one can have."""
        return next(iter(self.having(role)), None)
