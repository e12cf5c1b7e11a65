"""Reading a sample sheet from delimited text, with every cell kept as typed."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._delimited import Delimited
from labelsift.io._header import extent, wide_rows
from labelsift.io._hints import Hints
from labelsift.io._model import Row, Sheet
from labelsift.io._vocabulary import SAMPLE_ANNOTATION, SAMPLE_NAME, is_a, names_rows


def parse_sheet(text: Delimited, labels: Sequence[str]) -> Sheet:
    """The sheet in a text. The ``labels`` asked for help to tell its header from a title."""
    head = _header_row(text.rows, Hints(labels))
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


def _header_row(rows: Sequence[Row], hints: Hints) -> Row:
    """The first row that names a label, or else the sample column, or else is wide.

    Comments come second each time: cBioPortal describes its columns in some, and QIIME's header
    is one.
    """
    wide = wide_rows(rows)
    width, _ = extent([row for row in wide if not row.is_comment] or rows)
    # R's header for a single column is as narrow as a title.
    candidates = rows if width == 2 else wide
    for test in (hints.is_label, partial(is_a, SAMPLE_NAME)):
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
    for at, cell in enumerate(row.cells):
        if test(cell):
            others = (other for other in rows if other is not row and not other.is_comment)
            return row is not rows[-1] and all(each.cells[at : at + 1] != [cell] for each in others)
    return False


def _is_one_short(head: Row, rows: Sequence[Row]) -> bool:
    """Whether the header lacks a cell above R's row names. Refuses one that only may."""
    width, used = extent(rows)
    first = [row.cells[0] for row in rows]
    if used != head.used + 1 or not head.cells[0].strip() or len(set(first)) < len(first):
        return False
    names_first = names_rows(head.cells[0])
    if len(head.cells) < width:
        second = {row.cells[1] for row in rows if len(row.cells) > 1}
        return not names_first or 2 * len(second) > len(rows) or all(map(str.isdigit, first))
    if names_first or not all(row.used == used for row in rows):
        return False
    raise InputError(
        f"the last column has no name, so {quoted(head.cells[0])} could name the first column or "
        "the second. Put each name above its column"
    )
