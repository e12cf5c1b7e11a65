"""What the readers hand on: a table of any origin, a matrix, and a sample sheet."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.model._sheet_columns import as_text
from labelsift.runtime._memory import require_memory

#: The kinds of cell and of column, as the parser spells them.
EMPTY, MISSING, NUMBER, WORD = " mnw"
#: Rows from which a table's layout is judged.
PREVIEW_ROWS = 100
Floats = NDArray[np.float64]
Columns = dict[str, Sequence[str]]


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


@dataclass(frozen=True)
class Table:
    """Named columns whose meaning is still open."""

    header: list[str]
    #: The kind of most of each column's first cells, and what gives those cells.
    kinds: str
    preview: Callable[[int], list[str]]
    #: Reads number columns as rows x columns, and text columns, both given in ascending order. If
    #: ``keyed``, a text column gives its distinct cells, whose positions stand among the numbers.
    load: Callable[..., tuple[Floats, dict[int, list[str]]]]
    #: Rows beside the header that describe the columns, such as each sample's class.
    side_rows: Sequence[list[str]] = ()
    #: By column, how those cells start whose rows are decoys or controls.
    marks: dict[int, re.Pattern[str]] = field(default_factory=dict)


def typed_table(header: Sequence[str], kinds: str, rows: int, fetch: Callable[..., Any]) -> Table:
    """A table of typed columns. ``fetch(columns, rows)`` yields so many rows of each."""

    def texts(column: int, most: int = PREVIEW_ROWS) -> list[str]:
        return [as_text(cell) for each in fetch([column], most) for cell in each.tolist()]

    def load(numbers: Sequence[int], words: Sequence[int], keyed: bool = False) -> Any:
        if rows > _core.MAX_ROWS and not keyed:
            raise InputError(f"the table is longer than the limit of {_core.MAX_ROWS:,} rows")
        columns = sorted([*numbers, *words]) if keyed else numbers
        require_memory(8 * rows * len(columns), "reading it")
        values, found = np.empty((len(columns), rows)), {}
        for target, at, cells in zip(values, columns, fetch(columns, rows), strict=True):
            if at in words:
                cells, distinct = pd.factorize(cells, use_na_sentinel=False)
                same, trimmed = pd.factorize(np.array([as_text(k).strip() for k in distinct], "O"))
                cells, found[at] = same[cells], list(trimmed)
            try:
                target[:] = cells
            except (TypeError, ValueError) as error:
                raise InputError(f"column {quoted(header[at])} holds no number: {error}") from None
        values[values == -np.inf] = np.nan  # the logarithm of zero
        if (infinite := values == np.inf).any():
            at, row = np.argwhere(infinite)[0]
            raise InputError(
                f"row {row + 1}, column {quoted(header[columns[at]])} holds inf, which is not a "
                "finite number. Correct it, or make it missing"
            )
        return values.T, found or {at: texts(at, rows) for at in words}

    return Table([name.strip() for name in header], kinds, texts, load)


@dataclass(frozen=True)
class Matrix:
    """Samples x genes values, with whatever the same file says about the samples."""

    values: Any
    samples: list[str]
    genes: list[str]
    annotations: Columns = field(default_factory=dict)
    #: Each gene's symbol or empty text, where the file gives symbols beside its ids.
    symbols: Sequence[str] = ()
    notes: tuple[str, ...] = ()
    #: The genes that the file marks as decoys or contaminants.
    decoys: Collection[int] = ()
    #: For a folder, the files that were read.
    files: Sequence[Path] = ()
    scale: str | None = None
    #: Titles and the like, which may name the scale.
    words: str = ""
    has_transcripts: bool = False
    #: A sample sheet that the same file holds apart from the values.
    sheet: "Sheet | None" = None


@dataclass(frozen=True)
class Sheet:
    """A sample sheet as typed, column by column."""

    columns: Columns
    #: The columns' names as typed, which may be blank or repeat.
    header: Sequence[str] = ()
    #: For editing in place: the separator, and where the header and then each row stand.
    delimiter: str = ""
    lines: Sequence[int] = ()
    #: The header lacks a cell above the first column, as R writes it.
    header_is_short: bool = False
    #: The rows have no names, and follow the matrix's order.
    by_position: bool = False
    #: In a workbook: its name, and the number of empty columns to its left.
    worksheet: str | None = None
    first_column: int = 0
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @classmethod
    def of(cls, header: Sequence[str], columns: Iterable[Sequence[str]], **more: Any) -> "Sheet":
        return cls(named_columns(header, columns), header, **more)

    @cached_property
    def turned(self) -> "Sheet":
        """The sheet that these rows make if the samples lie across them."""
        named = zip(self.header, self.columns.values(), strict=True)
        header, *samples = ([name, *cells] for name, cells in named)
        note = "The sheet's samples are in columns."
        return Sheet.of(header, zip(*samples, strict=True), notes=(note,))


def named_columns(names: Sequence[str], columns: Iterable[Sequence[str]]) -> Columns:
    """Columns by name. A name that is blank or repeated gives way to the column's number."""
    names = [name.strip() for name in names]
    uses = Counter(names)
    return {
        name if name and uses[name] == 1 else f"{name} (column {number})".strip(): cells
        for number, (name, cells) in enumerate(zip(names, columns, strict=True), 1)
    }


def frame_columns(frame: pd.DataFrame) -> Columns:
    """A frame's columns as text."""
    cells = (list(map(as_text, column.tolist())) for _, column in frame.items())
    return named_columns(list(map(as_text, frame.columns)), cells)
