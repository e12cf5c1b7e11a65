"""Finding a matrix's or a sheet's header among titles, comments and second header rows."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import compress, count, zip_longest

import numpy as np

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io import _vocabulary as words
from labelsift.io._delimited import Delimited
from labelsift.io._join import Hints
from labelsift.io._model import EMPTY, NUMBER, WORD, Row, Sheet, Table
from labelsift.io._vocabulary import SAMPLE_ANNOTATION, SAMPLE_NAME, is_a

VALUE = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?|NA|NaN")


def wide_rows(rows: Sequence[Row]) -> list[Row]:
    """The rows that fill most of the table's width, as a title does not."""
    filled = [1 + len(row.kinds[1:].replace(EMPTY, "")) for row in rows]
    plain = sorted(count for count, row in zip(filled, rows, strict=True) if not row.is_comment)
    # Not the maximum, which one faulty row could set.
    typical = plain[len(plain) * 3 // 4] if plain else 0
    return [row for count, row in zip(filled, rows, strict=True) if 2 * count > typical]


def extent(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many of those are ever used."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    return width, max(row.used for row in rows if len(row.cells) == width)


def find_table(text: Delimited, hints: Hints) -> Table:
    """The table in a text whose layout no format prescribes."""
    head = _matrix_header(text.rows)
    below = [row for row in text.rows if row.line > head.line]
    rows = [row for row in below if not row.is_comment] or below
    if not rows:
        raise InputError("it has a header but no rows of values")
    numeric = [at for at, kind in enumerate(_column_kinds(rows)) if kind == NUMBER and at > 0]
    sides, first_line = [], head.line + 1
    while len(rows) > 1 and (_is_note(rows[0]) or _describes_columns(rows[0], numeric, hints)):
        first_line = rows[0].line + 1
        if not _is_note(row := rows.pop(0)):
            sides.append(row)
    if sides:
        head, *sides = _names_first([head, *sides], hints)
    kinds = _column_kinds(rows)
    header = _aligned(head, rows, kinds, hints)
    if _holds_values(header, kinds, rows, hints):
        raise InputError(
            f"it has no header: line {head.line}, which starts with {quoted(header[0])}, holds "
            "numbers. Add a first line of names, or if these are names, call the first 'gene'"
        )
    return Table(
        header,
        kinds.ljust(len(header))[: len(header)],
        lambda column: [row.cells[column].strip() for row in rows if column < len(row.cells)],
        partial(text.load, first_line, header),
        [(row.cells + [""] * len(header))[: len(header)] for row in sides],
    )


def _matrix_header(rows: Sequence[Row]) -> Row:
    """The first wide row. Above numbers, a last comment such as ``#gene a b`` is the header."""
    wide = wide_rows(rows)
    first = next((at for at, row in enumerate(wide) if not row.is_comment), None)
    if first is None:
        raise InputError("it holds no table")
    if first > 0 and _is_numeric(wide[first]):
        comment = wide[first - 1]
        if comment.used == wide[first].used and not _is_numeric(comment):
            return comment._replace(cells=[comment.cells[0].lstrip("# "), *comment.cells[1:]])
    return wide[first]


def _holds_values(header: list[str], kinds: str, rows: Sequence[Row], hints: Hints) -> bool:
    """Whether a header is a row of values. Samples may be numbered, but then not at random."""
    cells = [name for name, kind in zip(header[1:], kinds[1:], strict=False) if kind == NUMBER]
    is_named = words.describes_genes(header[0]) or words.names_rows(header[0])
    if is_named or not cells or not all(map(VALUE.fullmatch, cells)):
        return False
    if kinds[0] == WORD and (down := hints.listed([header[0], *(row.cells[0] for row in rows)])):
        return 0 in down
    rising = len(cells) > 1 and cells == sorted({*cells}, key=lambda cell: (len(cell), cell))
    return not (rising and "".join(cells).isdigit()) and 2 * len(hints.listed(cells)) < len(cells)


def _is_note(row: Row) -> bool:
    return row.used == 1 and words.is_remark(row.cells[0])


def _is_numeric(row: Row) -> bool:
    return row.kinds.count(NUMBER) >= max(row.kinds.count(WORD), 1)


def _column_kinds(rows: Sequence[Row]) -> str:
    """For each column, the kind of most of its cells that hold anything."""
    width, _ = extent(rows)
    letters = "".join(row.kinds.ljust(width)[:width] for row in rows).encode()
    grid = np.frombuffer(letters, np.uint8).reshape(len(rows), width)
    words, numbers = ((grid == ord(kind)).sum(axis=0) for kind in (WORD, NUMBER))
    kinds = np.where(words > numbers, ord(WORD), np.where(numbers, ord(NUMBER), ord(EMPTY)))
    return kinds.astype(np.uint8).tobytes().decode()


def _describes_columns(row: Row, numeric: Sequence[int], hints: Hints) -> bool:
    """Whether a row under the header holds classes, units or names rather than values."""
    name = row.cells[0].strip()
    if (hints.is_label(name) and hints.sheet is None) or is_a(SAMPLE_ANNOTATION, name):
        return True
    kinds = [row.kinds[at] for at in numeric if at < len(row.kinds)]
    return NUMBER not in kinds and (not name or 2 * kinds.count(WORD) > len(kinds) > 1)


def _names_first(rows: list[Row], hints: Hints) -> list[Row]:
    """Header rows, starting with the one that names the columns; the others group them."""

    def fitness(row: Row) -> tuple[int, int]:
        return len({row.cells[at] for at in hints.listed(row.cells)}), len(set(row.cells[1:]))

    names = max(rows, key=fitness)
    return [names, *(row for row in rows if row is not names)]


def _aligned(head: Row, rows: Sequence[Row], kinds: str, hints: Hints) -> list[str]:
    """A name for each column. R writes none above the row names, so its header is one short."""
    header = [cell.strip() for cell in head.cells[: head.used]]
    width, used = extent(rows)
    names_ids = words.describes_genes(header[0])
    if used == head.used + 1 and len(head.cells) < width:
        if names_ids and kinds[:2] == WORD + NUMBER:
            raise InputError(_unnamed(head, used))
        return ["", *header]
    # A spreadsheet pads R's header at the wrong end, and then only the sheet can tell.
    if width > head.used and kinds[0] == WORD and not names_ids and 0 in hints.listed(header):
        return ["", *header]
    header += [""] * (used - len(header))
    if any(not name and kind == NUMBER for name, kind in zip(header[1:], kinds[1:], strict=False)):
        raise InputError(_unnamed(head, used))
    return header


def _unnamed(head: Row, columns: int) -> str:
    return (
        f"a column of values has no name: the header on line {head.line}, which starts with "
        f"{quoted(head.cells[0])}, does not name all {columns} columns. Put each sample's name "
        "above its values"
    )


def parse_sheet(text: Delimited, labels: Sequence[str]) -> Sheet:
    """The sheet in a text. The ``labels`` asked for help to tell its header from a title."""
    head = _sheet_header(text.rows, Hints(labels))
    rows = [row for row in text.all_rows() if row.line > head.line and not _is_remark(row, head)]
    if not rows:
        raise InputError("it has a header but no samples")
    header = [head.cells[0].lstrip("#"), *head.cells[1:]]
    is_short = _is_one_short(head, rows)
    if is_short:
        header.insert(0, "")
    for row in rows:
        if row.used > len(header):
            raise InputError(
                f"line {row.line} has {row.used} cells, but the header on line {head.line} has "
                f"{len(header)}. A cell that holds the separator needs quotes"
            )
    width = max(head.used + is_short, *(row.used for row in rows))
    columns = list(zip_longest(header[:width], *(row.cells[:width] for row in rows), fillvalue=""))
    return Sheet.of(
        header[:width],
        (column[1:] for column in columns),
        delimiter=text.delimiter,
        lines=[head.line, *(row.line for row in rows)],
        header_is_short=is_short,
    )


def _is_remark(row: Row, head: Row) -> bool:
    """A sample may be called ``#7``, so only a comment that is no whole row counts."""
    return row.is_comment and (row.used == 1 or len(row.cells) < head.used)


def _sheet_header(rows: Sequence[Row], hints: Hints) -> Row:
    """The first row that names a label, or else the sample column, or else is wide.

    Comments come second each time: cBioPortal describes its columns in some, and QIIME's header
    is one.
    """
    wide = wide_rows(rows)
    width, _ = extent([row for row in wide if not row.is_comment] or rows)
    # R's header for a single column is as narrow as a title.
    candidates = rows if width == 2 else wide
    for test in [hints.is_label] * bool(hints.labels) + [cache(partial(is_a, SAMPLE_NAME))]:
        for row in sorted(candidates, key=lambda row: row.is_comment):
            if _names_a_column(row, rows, test):
                return _top_of_turned(row, wide) if test(row.cells[0]) else row
    if not (plain := [row for row in wide if not row.is_comment]):
        raise InputError("it holds no table")
    # A row that groups the columns may stand above their names.
    rest = [row._replace(cells=row.cells[1:]) for row in plain]
    named = [_names_a_column(row, rest, partial(is_a, SAMPLE_ANNOTATION)) for row in rest[:2]]
    return plain[named == [False, True]]


def _top_of_turned(found: Row, wide: Sequence[Row]) -> Row:
    """The first row instead of ``found``, if classes run along the rows and not down them."""
    rows = [row for row in wide if not row.is_comment and row.used >= found.used - 1]
    grid = [row.cells[1 : found.used] for row in rows]
    across, down = (
        sum(len(own := [*filter(None, cells)]) - len({*own}) for cells in each)
        for each in (grid, zip(*grid, strict=False))
    )
    names_samples = across <= down and any(is_a(SAMPLE_NAME, cell) for cell in found.cells)
    is_header = found.is_comment or names_samples or len({row.cells[0] for row in rows}) < len(rows)
    return found if is_header else min([found, *rows], key=lambda row: row.line)


def _names_a_column(row: Row, rows: Sequence[Row], test: Callable[[str], bool]) -> bool:
    """Whether a cell passes the test, and is not a value that other rows have too."""
    if (at := next(compress(count(), map(test, row.cells)), None)) is None or row is rows[-1]:
        return False
    others = (other for other in rows if other is not row and not other.is_comment)
    return all(other.cells[at : at + 1] != [row.cells[at]] for other in others)


def _is_one_short(head: Row, rows: Sequence[Row]) -> bool:
    """Whether the header lacks a cell above R's row names. Refuses one that only may."""
    width, used = extent(rows)
    first = [row.cells[0] for row in rows]
    if used != head.used + 1 or not head.cells[0].strip() or len(set(first)) < len(first):
        return False
    names_first = words.names_rows(head.cells[0])
    if len(head.cells) < width:
        second = {row.cells[1] for row in rows if len(row.cells) > 1}
        return not names_first or 2 * len(second) > len(rows) or all(map(str.isdigit, first))
    if names_first or not all(row.used == used for row in rows):
        return False
    raise InputError(
        f"the last column has no name, so {quoted(head.cells[0])} could name the first column or "
        "the second. Put each name above its column"
    )
