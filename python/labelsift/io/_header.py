"""Finding a text table's header among titles, comments and second header rows."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._delimited import Delimited
from labelsift.io._hints import Hints
from labelsift.io._model import EMPTY, NUMBER, WORD, Row, Table
from labelsift.io._vocabulary import SAMPLE_ANNOTATION, describes_genes, is_a, is_remark, names_rows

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
    head = _header_row(text.rows)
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


def _header_row(rows: Sequence[Row]) -> Row:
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
    is_named = describes_genes(header[0]) or names_rows(header[0])
    if is_named or not cells or not all(map(VALUE.fullmatch, cells)):
        return False
    if kinds[0] == WORD and (down := hints.listed([header[0], *(row.cells[0] for row in rows)])):
        return 0 in down
    rising = len(cells) > 1 and cells == sorted({*cells}, key=lambda cell: (len(cell), cell))
    return not (rising and "".join(cells).isdigit()) and 2 * len(hints.listed(cells)) < len(cells)


def _is_note(row: Row) -> bool:
    return row.used == 1 and is_remark(row.cells[0])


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
    names_ids = describes_genes(header[0])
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
