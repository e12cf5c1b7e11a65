"""A corrected copy of a sample sheet, in which every cell that need not change stays as typed."""

import codecs
import csv
import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain, count
from pathlib import Path

import pandas as pd

from labelsift import _core
from labelsift._errors import InputError
from labelsift._text import bare, listing
from labelsift.io import _files as files
from labelsift.io import _join as join
from labelsift.io._delimited import Delimited
from labelsift.io._formats import cls, gct, geo
from labelsift.io._formulas import saved_with_values
from labelsift.io._model import Sheet
from labelsift.io._source import COMPRESSORS, Source, about, kind_of, optional, refusing_damage
from labelsift.model._sheet_columns import find_column
from labelsift.runtime._threads import Runtime


@dataclass(frozen=True)
class Edit:
    """What to do to a sheet, by its own rows and columns."""

    sheet: Sheet
    column: int
    new_labels: dict[int, str]
    dropped: set[int]
    added_column: str

    @property
    def labels(self) -> Sequence[str]:
        return list(self.sheet.columns.values())[self.column]

    def models(self) -> dict[str, int]:
        """A row for each label. Copying its cell keeps the sheet's own quotes or cell type."""
        return {label: row for row, label in enumerate(self.labels)}


def corrected_suffix(path: Path) -> str:
    """The ending for the name of the file that :func:`corrected_sheet` makes from ``path``."""
    with about(path):
        kind = kind_of(path)
        if kind == "xlsx":
            return ".xlsx"
        if _editable_text(path) is None:
            return ".tsv"
    return "".join(path.suffixes[-2:]) if kind in COMPRESSORS else path.suffix


def corrected_sheet(
    path: Path,
    samples: Sequence[str],
    label: str,
    *,
    relabel: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    original_column: str,
) -> bytes:
    """The content of a new sheet with samples relabelled or dropped.

    Delimited text and xlsx keep their form. Any other sheet comes back as tab-separated text.

    Parameters
    ----------
    path
        The sheet, or the file that holds it.
    samples
        All the matrix's sample names, in order. They are joined to the sheet as in reading.
    label
        The column to correct.
    relabel, drop
        New labels by sample name, and the samples whose rows go.
    original_column
        The name of the added column that keeps the old labels. It is numbered if it is taken.
    """
    names = list(map(str, samples))
    sheet = files.read_sheet(path, [label])
    with about(path):
        edit = _plan(sheet, names, label, relabel or {}, drop, original_column)
        if kind_of(path) == "xlsx":
            return _edited_workbook(path, edit)
        text = _editable_text(path)
        return _edited_text(Source(path), text.delimiter, edit) if text else _as_tsv(edit, names)


def _editable_text(path: Path) -> Delimited | None:
    if kind_of(path) not in ("text", *COMPRESSORS):
        return None
    text = Delimited(Source(path), Runtime(1))
    return None if any(reader.recognises(text) for reader in (cls, gct, geo)) else text


def _plan(
    sheet: Sheet,
    names: list[str],
    label: str,
    relabel: Mapping[str, str],
    drop: Collection[str],
    original_column: str,
) -> Edit:
    rows = {names[at]: own for at, own in join.pair(sheet, names).rows.items()}
    if absent := [name for name in (*relabel, *drop) if name not in rows]:
        raise InputError(f"it has no row for {listing(absent)}")
    frame = pd.DataFrame(dict(sheet.columns))
    column = 0 if sheet.by_position else list(sheet.columns).index(find_column(frame, label))
    taken = set(map(bare, sheet.columns))
    numbered = chain([original_column], (f"{original_column}_{number}" for number in count(2)))
    return Edit(
        sheet,
        column,
        {row: new for name, new in relabel.items() for row in rows[name]},
        {row for name in drop for row in rows[name]},
        next(name for name in numbered if bare(name) not in taken),
    )


def _edited_text(source: Source, delimiter: str, edit: Edit) -> bytes:
    text = "".join(source.blocks())
    content, separator = text.encode(), delimiter.encode()
    spans = dict(_core.cell_spans(text, delimiter))
    cells = {line: [content[start:end] for start, end in row] for line, row in spans.items()}
    changed = _changed_rows(cells, delimiter, edit)
    has_mark = next(source.byte_blocks()).startswith(codecs.BOM_UTF8)
    pieces, at = [codecs.BOM_UTF8 if has_mark else b""], 0
    for line, row in sorted(changed.items()):
        pieces += [content[at : spans[line][0][0]], separator.join(row)]
        at = spans[line][-1][1]
        if not row:
            at += 2 if content.startswith(b"\r\n", at) else 1
    edited = b"".join([*pieces, content[at:]])
    if source.kind in COMPRESSORS:
        edited = import_module(COMPRESSORS[source.kind]).compress(edited)
    return edited


def _changed_rows(
    cells: dict[int, list[bytes]], delimiter: str, edit: Edit
) -> dict[int, list[bytes]]:
    """The new cells of each line that changes; none for a line that goes."""
    header_line, *lines = edit.sheet.lines
    width = len(edit.sheet.columns)
    blank = b'""' if delimiter == " " else b""
    rows = [cells[line] + [blank] * (width - len(cells[line])) for line in lines]
    models = edit.models()
    changed = {}
    for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
        new_row = [*row[:width], row[edit.column], *row[width:]]
        if (new := edit.new_labels.get(at)) is not None:
            is_known = new in models
            new_row[edit.column] = rows[models[new]][edit.column] if is_known else _cell(new)
        changed[line] = [] if at in edit.dropped else new_row
    header, named = cells[header_line], width - edit.sheet.header_is_short
    added = _cell(edit.added_column, quote=header[0].startswith(b'"'))
    changed[header_line] = [*header[:named], added, *header[named:]]
    # cBioPortal describes each column in comments above the header, and requires them all.
    for line, row in cells.items():
        if line < header_line and row[0].startswith(b"#") and len(row) == width and all(row):
            changed[line] = [*row, row[edit.column].lstrip(b"#")]
    return changed


def _cell(text: str, *, quote: bool = False) -> bytes:
    quote = quote or any(character in text for character in '\t;,| "\r\n')
    return ('"' + text.replace('"', '""') + '"' if quote else text).encode()


def _edited_workbook(path: Path, edit: Edit) -> bytes:
    openpyxl = optional("openpyxl", "writing Excel")
    with refusing_damage("Excel"), path.open("rb") as file:
        shown, typed = (openpyxl.load_workbook(file, data_only=flag) for flag in (True, False))
    # openpyxl does not adjust formulas when rows go, and they would then point at other samples.
    book = shown if edit.dropped else typed
    worksheet = book[edit.sheet.worksheet]
    header_line, *lines = edit.sheet.lines
    column = edit.sheet.first_column + edit.column + 1
    added = edit.sheet.first_column + len(edit.sheet.columns) + 1 - edit.sheet.header_is_short

    def write(line: int, at: int, value: object) -> None:
        cell = worksheet.cell(line, at)
        cell.value = value
        if isinstance(value, str):
            cell.data_type = "s"  # or "=1+1" would become a formula

    old = [shown[worksheet.title].cell(line, column).value for line in lines]
    models = edit.models()
    write(header_line, added, edit.added_column)
    for at, line in enumerate(lines):
        write(line, added + edit.sheet.header_is_short, old[at])
        if (new := edit.new_labels.get(at)) is not None:
            write(line, column, old[models[new]] if new in models else new)
    for at in sorted(edit.dropped, reverse=True):
        worksheet.delete_rows(lines[at])
    return saved_with_values(book, shown)


def _as_tsv(edit: Edit, names: list[str]) -> bytes:
    columns: dict[str, Sequence[str]] = {"sample": names} if edit.sheet.by_position else {}
    columns |= {**edit.sheet.columns, edit.added_column: edit.labels}
    new_labels = [edit.new_labels.get(at, label) for at, label in enumerate(edit.labels)]
    columns[list(edit.sheet.columns)[edit.column]] = new_labels
    rows = enumerate(zip(*columns.values(), strict=True))
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    writer.writerows([list(columns), *(row for at, row in rows if at not in edit.dropped)])
    return buffer.getvalue().encode()
