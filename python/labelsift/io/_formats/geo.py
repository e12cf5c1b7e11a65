"""A GEO series matrix: lines that describe the samples, then the table of values."""

from collections import defaultdict

from labelsift._errors import InputError
from labelsift._text import listing
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._model import Columns, Matrix, Row, Sheet
from labelsift.io._packed import append, unpacked

BEGIN, END = "!series_matrix_table_begin", "!series_matrix_table_end"
#: A series has a few dozen lines before its table; a long summary adds some hundreds.
MAX_DESCRIPTION_ROWS = 10_000
#: Fields that are the same text for every sample, or say nothing about it.
BOILERPLATE = ("contact_", "data_", "protocol", "relation", "supplementary_file")
NAME, FILES = "geo_accession", "series_supplementary"


def _key(row: Row) -> str:
    return row.cells[0].strip().lower()


def read(text: Delimited) -> Matrix:
    description, table = _parts(text)
    if not table:
        raise InputError("it ends before its table of values")
    if len(table) > 1 and _key(table[1]) == END:
        urls = (row.cells[row.used - 1] for row in description if FILES in _key(row))
        named = f" ({files})" if (files := listing(url.rpartition("/")[2] for url in urls)) else ""
        raise InputError(
            "this GEO series has an empty table, as is usual for sequencing: the values are in "
            f"its supplementary files{named}. Give the one with the counts as the matrix, and "
            "this file as the sample sheet"
        )
    header = table[0].cells[: table[0].used]
    names = [name.strip() for name in header[1:]]
    columns = _sample_columns(description, len(names))
    if [name.strip().upper() for name in columns.get(NAME, names)] != list(map(str.upper, names)):
        raise InputError("its table and its !Sample_geo_accession line list different samples")
    values, cells = text.load(table[0].line + 1, header, range(1, len(header)), [0])
    if END not in (text.closing_remark or "").lower():
        raise InputError(f"it is truncated: the table does not end with {END}")
    return Matrix(values.T, names, cells[0], columns)


def recognises(text: Delimited) -> bool:
    return any(_key(row).startswith(("!series_", "!sample_")) for row in text.rows[:TITLE_ROWS])


def read_sheet(text: Delimited) -> Sheet:
    """The description alone, as the sheet for one of the series' supplementary files."""
    description, _ = _parts(text)
    if not (columns := _sample_columns(description, max(row.used - 1 for row in description))):
        raise InputError("it describes no samples")
    return Sheet(columns)


def _parts(text: Delimited) -> tuple[list[Row], list[Row]]:
    """The rows before the table, and the table's first rows."""

    def split(rows: list[Row]) -> tuple[list[Row], list[Row]]:
        begin = next((at for at, row in enumerate(rows) if _key(row) == BEGIN), len(rows))
        return rows[: max(begin, 1)], rows[begin + 1 :]

    return split(text.first_rows(MAX_DESCRIPTION_ROWS, until=lambda rows: len(split(rows)[1]) > 1))


def _sample_columns(description: list[Row], samples: int) -> Columns:
    """Each field of the samples, with the characteristics first."""
    fields: dict[str, list[str]] = defaultdict(lambda: [""] * samples)
    for row in description:
        kind, _, field = _key(row).partition("_")
        if kind != "!sample" or any(part in field for part in BOILERPLATE):
            continue
        if row.used > samples + 1 or len(row.cells) <= samples:
            raise InputError(f"line {row.line} describes {row.used - 1} samples, not {samples}")
        for sample, cell in enumerate(row.cells[1 : samples + 1]):
            is_paired = field.startswith("characteristics") and ":" in cell
            if cell:
                append(fields[f"{field} {row.line}" if is_paired else field], sample, cell)
    columns = unpacked({**fields}, [name for name in fields if " " not in name], fewest_keys=1)
    return dict(sorted(columns.items(), key=lambda column: column[0] in fields))
