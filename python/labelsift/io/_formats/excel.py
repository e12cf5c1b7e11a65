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
from labelsift.io._header import wide_rows
from labelsift.io._hints import Hints
from labelsift.io._model import NUMBER, WORD, Sheet, named_columns
from labelsift.io._sheet import parse_sheet
from labelsift.io._source import Source, about, optional, refusing_damage, require_modest_expansion
from labelsift.io._vocabulary import SAMPLE_ANNOTATION, SAMPLE_NAME, SHEET_NAMES, is_a
from labelsift.model._sheet_columns import as_text
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

#: The library lays out every cell between a worksheet's corners, filled or not.
MAX_CELLS = 100_000_000
BYTES_PER_CELL = 100
MATRIX_NAMES = re.compile("count|expr|matrix|intensit|tpm|fpkm|cpm|protein")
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
        self._first_columns: dict[str, int] = {}
        self._cells: dict[str, int] = {}
        self._text = cache(self._convert)
        self.names: list[str] = [
            each.name
            for each in self._book.sheets_metadata
            if each.typ == calamine.SheetTypeEnum.WorkSheet
            and each.visible == calamine.SheetVisibleEnum.Visible
        ]

    def matrix_worksheet(self) -> tuple[str, Delimited]:
        """The largest worksheet that is mostly numbers, trying those named like a matrix first."""
        likeness = partial(_likeness, wanted=MATRIX_NAMES, unwanted=SHEET_NAMES)
        filled: dict[str, Delimited] = {}
        for _, names in groupby(sorted(self.names, key=likeness), likeness):
            filled |= self._filled(list(names))
            if exported := [(name, own) for name in filled if (own := results(filled[name]))]:
                return exported[0]
            if numeric := [name for name, text in filled.items() if _is_mostly_numbers(text)]:
                break
        if not filled:
            raise InputError("it is empty")
        name = max(numeric or filled, key=self._cells.__getitem__)
        return name, filled[name]

    def sheet(self, labels: Sequence[str], *, beside: str | None = None) -> Sheet | None:
        """The worksheet that has the label, lists another's columns, or is named like a sheet.

        When looking ``beside`` a matrix's worksheet there may be none; otherwise the first will do.
        """
        is_label, signs = Hints(labels).is_label, {}
        ranked = sorted(self.names, key=lambda name: _likeness(name, SHEET_NAMES, MATRIX_NAMES))
        for name, text in self._filled([name for name in ranked if name != beside]):
            cells = {cell for row in text.rows for cell in row.cells}
            signs[name] = [bool(SHEET_NAMES.search(fold(name))), _names_samples(text)]
            if any(map(is_label, cells)) if labels else all(signs[name]):
                return self._parse(name, text, labels)
        values = [text for _, text in self._filled(ranked) if _is_mostly_numbers(text)]
        samples = {cell for own in values if not _names_samples(own) for cell in _header(own)}
        texts = dict(self._filled([*signs]))
        for name, text in texts.items():
            listed = samples & {cell for row in text.rows for cell in row.cells} - {*_header(text)}
            signs[name].insert(0, len(listed) > FEWEST_LISTED)
        best = max(texts, key=lambda name: (signs[name], texts[name] not in values), default=None)
        if best is None or (beside and not any(signs[best][:2])):
            return None
        return self._parse(best, texts[best], labels)

    def _parse(self, name: str, text: Delimited, labels: Sequence[str]) -> Sheet:
        with about(f"worksheet {quoted(name)}"):
            sheet = parse_sheet(text, labels)
        with refusing_damage("Excel"):
            merged = (
                self._book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges or ()
            )
        first, lines = self._first_columns[name], sheet.lines[1:]
        columns = [list(cells) for cells in sheet.columns.values()]
        for (top, left), (bottom, right) in merged:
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
            worksheet = _interruptibly(
                partial(self._book.get_sheet_by_name, name, load_merged_cells=False)
            )
            if worksheet.start is None:
                return None
            self._first_columns[name] = worksheet.start[1]
            self._cells[name] = worksheet.height * worksheet.width
            content = "\n".join(map(_row_text, worksheet.iter_rows()))
        if not content.strip():
            return None
        return Delimited(Source(content.encode()), self._runtime, "\t")


def _is_mostly_numbers(text: Delimited) -> bool:
    kinds = "".join(row.kinds for row in text.rows)
    return kinds.count(NUMBER) > kinds.count(WORD)


def _header(text: Delimited) -> list[str]:
    return [cell for row in wide_rows(text.rows)[:1] for cell in row.cells if cell]


def _names_samples(text: Delimited) -> bool:
    """Whether a column is called ``sample``, ``condition``, ``age`` or the like."""
    kinds = (SAMPLE_NAME, SAMPLE_ANNOTATION)
    return any(is_a(kind, name) for name in _header(text) for kind in kinds)


def _row_text(row: list[Any]) -> str:
    try:
        numbers = "\t".join(["", *map(float.__repr__, row[1:]), ""]).replace(".0\t", "\t")
    except TypeError:  # not a name followed by numbers alone
        return "\t".join(map(_cell_text, row))
    return _cell_text(row[0]) + numbers[:-1] if row else ""


def _cell_text(value: object) -> str:
    if type(value) is float:
        return repr(value).removesuffix(".0")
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
