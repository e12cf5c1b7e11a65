"""What the readers hand on: a table of any origin, a matrix, and a sample sheet."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: The kinds of cell and of column, as the parser spells them.
EMPTY, MISSING, NUMBER, WORD = " mnw"


class Row(NamedTuple):
    """A row of text: its line, its cells, and a letter for the kind of each."""

    line: int
    cells: list[str]
    kinds: str

    @property
    def used(self) -> int:
        """The number of cells up to the last that holds anything."""
        return len(self.kinds.rstrip(EMPTY))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "```"))


class Body(NamedTuple):
    """Loaded columns: the numbers as rows x columns, and the cells of each text column."""

    values: NDArray[np.float64]
    texts: dict[int, list[str]]


@dataclass(frozen=True)
class Table:
    """Named columns whose meaning is still open.

    Attributes
    ----------
    header, kinds
        Each column's name, and the kind of most of its first cells.
    preview
        Gives a column's first cells.
    load
        Reads the given number columns and text columns, both in ascending order.
    side_rows
        Rows beside the header that describe the columns, such as each sample's class.
    """

    header: list[str]
    kinds: str
    preview: Callable[[int], list[str]]
    load: Callable[[Sequence[int], Sequence[int]], Body]
    side_rows: Sequence[list[str]] = ()


@dataclass(frozen=True)
class Matrix:
    """Samples x genes values, with whatever the same file says about the samples."""

    values: Any
    samples: list[str]
    genes: list[str]
    annotations: dict[str, Sequence[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: For a folder, the files that were read.
    files: tuple[Path, ...] = ()
    #: Each gene's symbol or empty text, where the file gives symbols beside its ids.
    symbols: list[str] | None = None


@dataclass(frozen=True)
class Sheet:
    """A sample sheet as typed, column by column.

    Attributes
    ----------
    lines
        Where the header and then each row stand, for a sheet that can be edited in place.
    header_is_short
        The header lacks a cell above the first column, as R writes it.
    by_position
        The rows have no names, and follow the matrix's order.
    worksheet, first_column
        In a workbook: its name, and the number of empty columns to its left.
    """

    columns: dict[str, Sequence[str]]
    lines: Sequence[int] = ()
    header_is_short: bool = False
    by_position: bool = False
    worksheet: str | None = None
    first_column: int = 0
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def named_columns(
    names: Sequence[str], columns: Iterable[Sequence[str]]
) -> dict[str, Sequence[str]]:
    """Columns by name. A name that is blank or repeated gives way to the column's number."""
    names = [name.strip() for name in names]
    uses = Counter(names)
    return {
        name if name and uses[name] == 1 else f"{name} (column {number})".strip(): cells
        for number, (name, cells) in enumerate(zip(names, columns, strict=True), 1)
    }


def as_text(value: object) -> str:
    """A typed value as a spreadsheet shows it: 7.0 is ``7``, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def frame_columns(frame: pd.DataFrame) -> dict[str, Sequence[str]]:
    """A frame's columns as text."""
    cells = (list(map(as_text, column.tolist())) for _, column in frame.items())
    return named_columns(list(map(as_text, frame.columns)), cells)
