"""Editing an xlsx workbook so that each sample reads back with its own values."""

from copy import copy
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from labelsift._text import listing
from labelsift.io._rewrite.formulas import refreshing_formulas, saved_with_values
from labelsift.io._rewrite.plan import Edit
from labelsift.io._source import optional, refusing_damage

UNMERGED = "Merged cells were parted, and each has the value."
PLAIN = (
    "Samples cannot be dropped from a workbook faithfully, so this is a plain one: formulas became "
    "their values, and the sheet lost its merged cells, fonts, links, filters and hiding."
)


def edited_workbook(path: Path, edit: Edit) -> tuple[bytes, list[str]]:
    openpyxl, name = optional("openpyxl", "writing Excel"), edit.sheet.worksheet
    with refusing_damage("Excel"), path.open("rb") as file:
        shown, typed = (openpyxl.load_workbook(file, data_only=flag) for flag in (True, False))
    lines, left = list(edit.sheet.lines), edit.sheet.first_column + 1
    page, _ = pages = shown[name], typed[name]
    merged = [each for each in page.merged_cells.ranges if each.max_row >= lines[0]]
    for area, each in product(merged, pages):
        each.unmerge_cells(area.coord)
        for place in list(area.cells)[1:] if area.min_row > lines[0] else ():
            _write(each.cell(*place), page.cell(area.min_row, area.min_col).value)
    places = range(left, left + len(edit.sheet.columns))
    # Each cell with its old value. One that stays in its place is not written again.
    old = [[(cell := page.cell(line, at), cell.value) for at in places] for line in lines]
    new = replace(edit, dropped=set()).applied(old, lambda text: (None, text or None))
    lines += range(page.max_row + 1, page.max_row + 1 + len(new) - len(old))
    with refreshing_formulas(typed, shown) as emptied:
        for line, row in zip(lines, new, strict=True):
            for at, (source, value) in enumerate(row, left):
                for each in pages if source is not page.cell(line, at) else ():
                    _write(each.cell(line, at), value)
    notes = [UNMERGED] * bool(merged)
    if edit.dropped:
        _drop(shown, edit)
        typed, notes = shown, [PLAIN]
    if emptied:
        fix = "fill them in" if edit.dropped else "open and save the workbook to compute them"
        notes.append(f"Formulas that depend on a change are empty: {listing(emptied)}; {fix}.")
    return saved_with_values(typed, shown), notes


def _write(cell: Any, value: object) -> None:
    cell.value, cell.hyperlink = value, None
    if isinstance(value, str):
        cell.data_type = "s"  # or "=1+1" would become a formula


def _drop(book: Any, edit: Edit) -> None:
    """openpyxl moves cells, but nothing that points at them, so only the cells are kept."""
    old = book[edit.sheet.worksheet]
    plain = book.create_sheet(index=book.index(old))
    rows = set() if edit.is_turned else {edit.sheet.lines[1 + at] for at in edit.dropped}
    columns = {edit.sheet.first_column + 2 + at for at in edit.dropped if edit.is_turned}
    for line, row in enumerate((row for row in old.rows if row[0].row not in rows), 1):
        for at, cell in enumerate((cell for cell in row if cell.column not in columns), 1):
            _write(new := plain.cell(line, at), cell.value)
            new.number_format, new.fill = cell.number_format, copy(cell.fill)
    book.remove(old)
    plain.title = old.title
    book.defined_names.clear()
