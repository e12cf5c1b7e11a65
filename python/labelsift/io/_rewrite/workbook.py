"""Editing an xlsx workbook so that each sample reads back with its own values."""

import io
import warnings
import zipfile
from copy import copy
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from labelsift._text import listing
from labelsift.io._rewrite.formulas import refreshing_formulas
from labelsift.io._rewrite.package import Place, WorksheetXml, repacked
from labelsift.io._rewrite.plan import Edit
from labelsift.io._source import optional, refusing_damage

UNMERGED = "Merged cells were parted, and each has the value."
PLAIN = (
    "Samples cannot be dropped from a workbook faithfully, so this is a plain one: formulas became "
    "their values, images, text boxes and formatting within cells are not kept, and the sheet lost "
    "its merged cells, fonts, links, filters and hiding."
)


def edited_workbook(path: Path, edit: Edit) -> tuple[bytes, list[str]]:
    """openpyxl works out the new values, which are then written into the file's own parts."""
    content, name = path.read_bytes(), edit.sheet.worksheet
    if not (edit.added or edit.dropped):
        return content, []
    reading = optional("openpyxl.reader.excel", "writing Excel").ExcelReader
    # It warns of what it would lose on saving.
    with refusing_damage("Excel"), warnings.catch_warnings(action="ignore"):
        readers = [reading(io.BytesIO(content), data_only=flag) for flag in (True, False)]
        for reader in readers:
            reader.read()
    shown, typed = (each.wb for each in readers)
    pages, top = (shown[name], typed[name]), edit.sheet.lines[0]
    merged = [each for each in pages[0].merged_cells.ranges if each.max_row >= top]
    corners = {k: next(area.cells) for area in merged if area.min_row > top for k in area.cells}
    sources = _sources(edit, typed[name], corners)
    for area, page in product(merged, pages):
        page.unmerge_cells(area.coord)
    for place, page in product(corners.keys() - corners.values(), pages):
        _write(page.cell(*place), pages[0].cell(*corners[place]).value)
    values = {k: v if isinstance(v, str) else pages[0].cell(*v).value for k, v in sources.items()}
    with refreshing_formulas(typed, shown) as changed:
        for place, page in product(sources, pages):
            _write(page.cell(*place), None if values[place] == "" else values[place])
    notes = [PLAIN] if edit.dropped else [UNMERGED] * bool(merged)
    if empty := [
        f"{cell.parent.title}!{cell.coordinate}" for cell in changed if cell.value is None
    ]:
        fix = "fill them in" if edit.dropped else "open and save the workbook to compute them"
        notes.append(f"Formulas that depend on a change are empty: {listing(empty)}; {fix}.")
    if edit.dropped:
        _drop(shown, edit)
        shown.save(saved := io.BytesIO())
        return repacked(saved.getvalue(), {}), notes
    parts = {}
    for sheet, relation in reader.parser.find_sheets():
        own = [cell for cell in changed if cell.parent.title == sheet.name]
        if own or sheet.name == name:
            part = WorksheetXml(zipfile.Path(io.BytesIO(content), relation.target).read_bytes())
            part.write(sources if sheet.name == name else {}, typed[sheet.name])
            for cell in own:
                part.show(cell)
            parts[relation.target] = part.xml([k.coord for k in merged if sheet.name == name])
    return repacked(content, parts), notes


def _sources(edit: Edit, page: Any, corners: dict[Place, Place]) -> dict[Place, Place | str]:
    """For each cell that changes, its new text or the place whose old cell it takes."""
    lines, left = list(edit.sheet.lines), edit.sheet.first_column + 1
    columns = list(range(left, left + len(edit.sheet.columns)))
    old = [[corners.get(place, place) for place in product([line], columns)] for line in lines]
    new: list[list[Place | str]] = replace(edit, dropped=set()).applied(old, str)
    # New cells go beyond all that is filled, whether or not it has a heading.
    filled = (cell for row in page.iter_rows(lines[0]) for cell in row if cell.value is not None)
    right = max([*columns, *(cell.column for cell in filled), *(at for _, at in corners)])
    lines += range(page.max_row + 1, page.max_row + 1 + len(new) - len(old))
    columns += range(right + 1, right + 1 + len(new[0]) - len(columns))
    cells = zip(product(lines, columns), (each for row in new for each in row), strict=True)
    return {place: source for place, source in (corners | dict(cells)).items() if place != source}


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
