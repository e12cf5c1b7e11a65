"""Choosing the reader for a file, by its content."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._formats import excel, exports, folder, genepattern, geo, h5ad, parquet, r
from labelsift.io._header import find_table, parse_sheet
from labelsift.io._join import Hints
from labelsift.io._model import NUMBER, Matrix, Sheet
from labelsift.io._packed import unpacked
from labelsift.io._source import R_START, Source, about, kind_of
from labelsift.runtime._threads import Runtime

WORKBOOKS = ("xlsx", "xls")


def read_sheet(path: Path, labels: Sequence[str] = ()) -> Sheet:
    """A sample sheet in any format, or any other small table, with its cells as text.

    ``labels`` are columns that it should have. They help to find its header and its worksheet.
    """
    with about(path):
        if (kind := kind_of(path)) == "folder":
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
        if sheet := genepattern.read_cls(text):
            return sheet
        if matrix := genepattern.read_gct(text):
            return Sheet({"sample": matrix.samples} | matrix.annotations)
        if geo.recognises(text):
            return geo.read_sheet(text)
        sheet = parse_sheet(text, labels)
        columns = unpacked(sheet.columns, labels)
        return sheet if columns is sheet.columns else Sheet(columns)


def read_values(path: Path, hints: Hints, runtime: Runtime, ignore: Sequence[Path]) -> Matrix:
    """The matrix in a file of any format, or in a folder's files other than ``ignore``."""
    if (kind := kind_of(path)) in WORKBOOKS:
        return _from_workbook(excel.Workbook(path, kind, runtime), hints)
    if kind == "folder":
        return folder.read(path, runtime, ignore)
    if kind == "h5ad":
        return h5ad.read(path, runtime)
    if kind == "parquet":
        return exports.read(parquet.read_table(path, runtime), hints)
    if R_START.match((source := Source(path)).start):
        return r.read(source, hints)
    return _from_text(exports.results(text := Delimited(source, runtime)) or text, hints)


def _from_workbook(book: excel.Workbook, hints: Hints) -> Matrix:
    name, text = book.matrix_worksheet()
    sheet = hints.sheet or book.sheet(hints.labels, beside=name)
    with about(f"worksheet {quoted(name)}"):
        matrix = _from_text(text, replace(hints, sheet=sheet))
    labels = f", and the labels from {quoted(sheet.worksheet)}" if sheet and sheet.worksheet else ""
    said = [f"The values are from worksheet {quoted(name)}{labels}."] if book.names[1:] else []
    notes, words = (*said, *matrix.notes), f"{name} {matrix.words}"
    return replace(matrix, notes=notes, words=words, sheet=sheet)


def _from_text(text: Delimited, hints: Hints) -> Matrix:
    if geo.recognises(text):
        return geo.read(text)
    if matrix := genepattern.read_gct(text) or genepattern.read_res(text):
        return matrix
    titles = (row.cells[0] for row in text.rows[:TITLE_ROWS] if NUMBER not in row.kinds)
    gaps = ["Undetermined"] * any("Undetermined" in row.cells for row in text.rows)
    matrix = exports.read(find_table(text, hints), hints)
    return replace(matrix, words=" ".join([*titles, *gaps, matrix.words]))
