"""Excel workbooks. Each worksheet becomes tab-separated text, and is then read as text is."""

import re
import threading
import zipfile
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

from labelsift._errors import InputError
from labelsift._text import fold, quoted
from labelsift.io._delimited import Delimited
from labelsift.io._formats.exports import results
from labelsift.io._header import parse_sheet, wide_rows
from labelsift.io._join import Hints
from labelsift.io._model import NUMBER, WORD, Sheet, named_columns
from labelsift.io._source import Source, about, optional, refusing_damage, require_modest_expansion
from labelsift.io._vocabulary import QUANTITIES, SAMPLE_ANNOTATION, SAMPLE_NAME, SHEET_NAMES, is_a
from labelsift.model._sheet_columns import as_text
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

#: The library lays out every cell between a worksheet's corners, filled or not.
MAX_CELLS = 100_000_000
BYTES_PER_CELL = 100
MATRIX_NAMES = re.compile("count|expr|matrix|intensit|tpm|fpkm|cpm|protein")
#: Columns that a worksheet of samples has, and one that a long table has.
ABOUT = re.compile(f"{SAMPLE_NAME.pattern}|{SAMPLE_ANNOTATION.pattern}")
VALUE = re.compile("|".join(QUANTITIES))
#: So many of the cells above a matrix may stand in another worksheet by chance.
FEWEST_LISTED = 2
#: The addresses of cells, and of those in row 1,000 or later.
CELL_COLUMN = re.compile(rb"""r=["']([A-Za-z]{1,9})\d""")
LATE_ROW = re.compile(rb"""r=["'][A-Za-z]{0,9}(\d{4,12})""")
SCANNED_BYTES = 2**22


class Workbook:
    """The visible worksheets of an xlsx or xls file, each converted at most once."""

    def __init__(self, path: Path, kind: str, runtime: Runtime) -> None:
        calamine = optional("python_calamine", "reading Excel")
        with refusing_damage("Excel"):
            if kind == "xlsx":
                _require_modest_size(path)
            with path.open("rb") as file:
                self._book = calamine.CalamineWorkbook.from_filelike(file)
        self._runtime = runtime
        #: Each worksheet's number of cells, and the empty columns to its left.
        self._extents: dict[str, tuple[int, int]] = {}
        self._text: Callable[[str], Any] = cache(self._convert)
        self.names: list[str] = [
            each.name
            for each in self._book.sheets_metadata
            if each.typ == calamine.SheetTypeEnum.WorkSheet
            and each.visible == calamine.SheetVisibleEnum.Visible
        ]

    def matrix_worksheet(self) -> tuple[str, Delimited]:
        """The largest worksheet of values, trying those named like a matrix first."""
        likeness = partial(_likeness, wanted=MATRIX_NAMES, unwanted=SHEET_NAMES)
        filled: dict[str, Delimited] = {}
        for _, names in groupby(sorted(self.names, key=likeness), likeness):
            filled |= self._filled(list(names))
            if exported := [(name, own) for name in filled if (own := results(filled[name]))]:
                return exported[0]
            if numeric := [name for name, text in filled.items() if _holds_values(text)]:
                break
        if not filled:
            raise InputError("it is empty")
        name = max(numeric or filled, key=self._extents.__getitem__)
        return name, filled[name]

    def sheet(self, labels: Sequence[str], *, beside: str | None = None) -> Sheet | None:
        """The worksheet that has the label, lists another's columns, or is named like a sheet.

        When looking ``beside`` a matrix's worksheet there may be none; otherwise the first will do.
        """
        ranked = sorted(self.names, key=lambda name: _likeness(name, SHEET_NAMES, MATRIX_NAMES))
        cells, is_label = {}, Hints(labels).is_label
        for name, text in self._filled([name for name in ranked if name != beside]):
            cells[name] = {cell for row in text.rows for cell in row.cells}
            is_plain = SHEET_NAMES.search(fold(name)) and _has_column(text, SAMPLE_NAME)
            if any(map(is_label, cells[name])) if labels else is_plain:
                return self._parse(name, labels)
        texts = dict(self._filled(ranked))
        values = [text for text in texts.values() if _holds_values(text)]
        samples = {cell for own in values if not _has_column(own, ABOUT) for cell in _header(own)}

        def signs(name: str) -> tuple[bool, ...]:
            text, is_named = texts[name], bool(SHEET_NAMES.search(fold(name)))
            lists = len(samples & cells[name] - {*_header(text)}) > FEWEST_LISTED
            return lists, is_named, _has_column(text, ABOUT), text not in values

        best = max(cells, key=signs, default=None)
        return self._parse(best, labels) if best and (not beside or any(signs(best)[:2])) else None

    def _parse(self, name: str, labels: Sequence[str]) -> Sheet:
        with about(f"worksheet {quoted(name)}"):
            sheet = parse_sheet(self._text(name), labels)
        with refusing_damage("Excel"):
            merged = self._book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges
        first, lines = self._extents[name][1], sheet.lines[1:]
        columns = [list(cells) for cells in sheet.columns.values()]
        for (top, left), (bottom, right) in merged or ():
            rows = slice(bisect(lines, top), bisect(lines, bottom + 1))
            covered = columns[left - first : right - first + 1]
            for cells in covered if top + 1 in lines[rows][:1] else ():
                cells[rows] = [covered[0][rows.start]] * len(cells[rows])
        filled = named_columns(sheet.header, columns)
        return replace(sheet, columns=filled, worksheet=name, first_column=first)

    def _filled(self, names: Sequence[str]) -> Iterator[tuple[str, Delimited]]:
        return ((name, text) for name in names if (text := self._text(name)))

    def _convert(self, name: str) -> Delimited | None:
        with refusing_damage("Excel"):
            load = partial(self._book.get_sheet_by_name, name, load_merged_cells=False)
            worksheet = _interruptibly(load)
            if worksheet.start is None:
                return None
            self._extents[name] = worksheet.height * worksheet.width, worksheet.start[1]
            content = "\n".join(map(_row_text, worksheet.iter_rows()))
        return Delimited(Source(content.encode()), self._runtime, "\t") if content.strip() else None


def _holds_values(text: Delimited) -> bool:
    kinds = "".join(row.kinds for row in text.rows)
    return kinds.count(NUMBER) > kinds.count(WORD) or _has_column(text, VALUE)


def _header(text: Delimited) -> list[str]:
    return [cell for row in wide_rows(text.rows)[:1] for cell in row.cells if cell]


def _has_column(text: Delimited, kind: re.Pattern[str]) -> bool:
    return any(is_a(kind, name) for name in _header(text))


def _row_text(row: list[Any]) -> str:
    try:
        numbers = "\t".join(["", *map(float.__repr__, row[1:]), ""]).replace(".0\t", "\t")
    except TypeError:  # not a name followed by numbers alone
        return "\t".join(map(_cell_text, row))
    return _cell_text(row[0]) + numbers[:-1] if row else ""


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    # Without line ends inside cells, a row's line in the text is its number in the worksheet.
    text = as_text(value).replace("\n", " ").replace("\r", " ")
    return '"' + text.replace('"', '""') + '"' if '"' in text or "\t" in text else text


def _likeness(name: str, wanted: re.Pattern[str], unwanted: re.Pattern[str]) -> tuple[bool, bool]:
    return not wanted.search(fold(name)), bool(unwanted.search(fold(name)))


def _require_modest_size(path: Path) -> None:
    """Refuse a workbook on which the library would run out of memory, and end the process."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        require_modest_expansion(sum(part.file_size for part in parts), path.stat().st_size)
        for part in parts:
            if "worksheets/" in part.filename and part.filename.endswith(".xml"):
                rows, columns = _far_corner(archive, part)
                if rows * columns > MAX_CELLS:
                    raise InputError(
                        f"a worksheet reaches row {rows:,} and column {columns:,}, past the limit "
                        f"of {MAX_CELLS:,} cells. Save the table as CSV"
                    )
                if rows > 999:
                    require_memory(rows * columns * BYTES_PER_CELL, "reading it")


def _far_corner(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> tuple[int, int]:
    """Bounds on a worksheet's rows and columns. The size that it declares need not be true."""
    rows, letters, overlap = {b"999"}, {b"A"}, b""
    with archive.open(part) as xml:
        while block := xml.read(SCANNED_BYTES):
            letters.update(CELL_COLUMN.findall(overlap + block))
            rows.update(LATE_ROW.findall(overlap + block))
            overlap = block[-32:]
    last = max(letters, key=lambda each: (len(each), each.upper())).upper()
    return max(map(int, rows)), sum(26**n * (letter - 64) for n, letter in enumerate(last[::-1]))


def _interruptibly(work: Callable[[], Any]) -> Any:
    """Wait for a long library call on another thread, where Ctrl-C need not wait for it."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
