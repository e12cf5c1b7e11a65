"""Choosing the reader for a file, by its content."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._formats import cls, excel, exports, folder, gct, geo, h5ad, parquet, r, res
from labelsift.io._header import find_table
from labelsift.io._hints import Hints
from labelsift.io._model import NUMBER, Matrix, Sheet
from labelsift.io._packed import unpacked
from labelsift.io._sheet import parse_sheet
from labelsift.io._source import R_START, Source, about, kind_of
from labelsift.runtime._threads import Runtime

WORKBOOKS = ("xlsx", "xls")


def read_sheet(path: Path, labels: Sequence[str] = ()) -> Sheet:
    """A sample sheet in any format, or any other small table, with its cells as text.

    ``labels`` are columns that it should have. They help to find its header and its worksheet.
    """
    with about(path):
        kind = kind_of(path)
        if kind == "folder":
            raise InputError("it is a folder, not a table")
        if kind == "parquet":
            return parquet.read_sheet(path)
        if kind == "h5ad":
            return h5ad.read_sheet(path)
        if kind in WORKBOOKS:
            if sheet := excel.Workbook(path, kind, Runtime(1)).sheet(labels):
                return sheet
            raise InputError("it is empty")
        if R_START.match((source := Source(path)).start):
            return r.read_sheet(source, labels)
        text = Delimited(source, Runtime(1))
        if sheet := cls.read(text):
            return sheet
        if matrix := gct.read(text):
            return Sheet({"sample": matrix.samples} | matrix.annotations)
        if geo.recognises(text):
            return geo.read_sheet(text)
        sheet = parse_sheet(text, labels)
        columns = unpacked(sheet.columns, labels)
        return sheet if columns is sheet.columns else Sheet(columns)


def read_values(
    path: Path, hints: Hints, runtime: Runtime, *, ignore: Sequence[Path] = ()
) -> tuple[Matrix, Sheet | None]:
    """Any matrix, and the sheet of ``hints`` or of its own file. A folder skips ``ignore``."""
    with about(path):
        kind = kind_of(path)
        if kind in WORKBOOKS:
            return _from_workbook(excel.Workbook(path, kind, runtime), hints)
        if kind == "folder":
            matrix = folder.read(path, runtime, ignore=ignore)
        elif kind == "h5ad":
            matrix = h5ad.read(path, runtime)
        elif kind == "parquet":
            matrix = exports.read(parquet.read_table(path, runtime), hints)
        elif R_START.match((source := Source(path)).start):
            return r.read(source, hints)
        else:
            text = Delimited(source, runtime)
            matrix = _from_text(exports.results(text) or text, hints)
        return matrix, hints.sheet


def _from_workbook(book: excel.Workbook, hints: Hints) -> tuple[Matrix, Sheet | None]:
    name, text = book.matrix_worksheet()
    sheet = hints.sheet or book.sheet(hints.labels, beside=name)
    with about(f"worksheet {quoted(name)}"):
        matrix = _from_text(text, replace(hints, sheet=sheet))
    matrix = replace(matrix, words=f"{name} {matrix.words}")
    if len(book.names) == 1:
        return matrix, sheet
    labels = f", and the labels from {quoted(sheet.worksheet)}" if sheet and sheet.worksheet else ""
    note = f"The values are from worksheet {quoted(name)}{labels}."
    return replace(matrix, notes=(note, *matrix.notes)), sheet


def _from_text(text: Delimited, hints: Hints) -> Matrix:
    if matrix := geo.read(text) if geo.recognises(text) else gct.read(text) or res.read(text):
        return matrix
    titles = (row.cells[0] for row in text.rows[:TITLE_ROWS] if NUMBER not in row.kinds)
    gaps = ["Undetermined"] * any("Undetermined" in row.cells for row in text.rows)
    matrix = exports.read(find_table(text, hints), hints)
    return replace(matrix, words=" ".join([*titles, *gaps, matrix.words]))
