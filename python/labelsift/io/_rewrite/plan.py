"""From changes by sample and column to changes by cell."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from labelsift._text import quoted
from labelsift.io import _join as join
from labelsift.io._model import Sheet
from labelsift.model import _sheet_columns as sheets

Checked = Mapping[str, Sequence[Any]]
Changes = Mapping[str, Mapping[str, Any]]
Names = Collection[str]
T = TypeVar("T")


@dataclass(frozen=True)
class Edit:
    """What to do to a sheet. Rows are the samples' rows, also where they lie across the file."""

    sheet: Sheet
    is_turned: bool
    #: By row and column: the row whose old cell is copied, or a new text.
    cells: dict[tuple[int, int], int | str]
    dropped: set[int]
    #: Each new column's name, and the column whose old cells it keeps.
    added: dict[str, int]

    def applied(self, grid: Sequence[Sequence[T]], new: Callable[[str], T]) -> list[list[T]]:
        """The file's rows of cells from the header on, edited. A dropped row has no cells."""
        header, *old = zip(*grid, strict=True) if self.is_turned else grid
        rows = [[*row, *(row[at] for at in self.added.values())] for row in old]
        for (row, at), source in self.cells.items():
            rows[row][at] = new(source) if isinstance(source, str) else old[source][at]
        rows = [[] if at in self.dropped else row for at, row in enumerate(rows)]
        rows.insert(0, [*header, *map(new, self.added)])
        return list(map(list, zip(*filter(None, rows), strict=True))) if self.is_turned else rows


def plan(
    sheet: Sheet, names: list[str], checked: Checked, copies: Changes, values: Changes, drop: Names
) -> Edit:
    pairing = join.pair(sheet, names)
    columns, rows = pairing.sheet.columns, {names[at]: own for at, own in pairing.rows.items()}

    def place(at: int) -> str:
        lines, own = pairing.sheet.lines, rows.get(names[at])
        row = f", in row {lines[own[0] + 1]}," if own and lines else ""
        return f"sample {quoted(names[at])}{row if own else ', which has no row,'}"

    dropped = {row for name in drop for row in sheets.rows_of(rows, name)}
    edit, frame = Edit(sheet, pairing.sheet is not sheet, {}, dropped, {}), pd.DataFrame(columns)
    held, _ = join.joined_columns(pairing, names)
    for name in {**copies, **values, **checked}:
        own = next(iter(columns)) if sheet.by_position else sheets.find_column(frame, name)
        if name in checked:
            sheets.require_unchanged(own, checked[name], held[own], place)
        column, cells = list(columns).index(own), columns[own]
        copied, written = sheets.new_cells(cells, rows, copies.get(name, {}), values.get(name, {}))
        edit.cells.update({(row, column): source for row, source in copied.items()})
        edit.cells.update({(row, column): sheets.as_text(new) for row, new in written.items()})
        if name in copies or name in values:
            edit.added[sheets.original_name(name, [*columns, *edit.added])] = column
    return edit
