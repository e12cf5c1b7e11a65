"""CLS: one class for each sample of a GCT or RES file, in its order and without names."""

import re
from itertools import pairwise

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._model import Row, Sheet

COLUMN = "label"
SIZES = re.compile(r"\d{1,9} \d{1,9} 1")


def _words(row: Row) -> list[str]:
    return " ".join(row.cells).split()


def _first_row(text: Delimited) -> int | None:
    """Where the sizes stand: above the names of the classes, or above the only other line."""
    for at, (row, below) in enumerate(pairwise(text.rows[: TITLE_ROWS + 1])):
        line = " ".join(_words(row))
        if line == "#numeric" or (
            SIZES.fullmatch(line) and (below.is_comment or len(text.rows) == 2)
        ):
            return at
    return None


def read(text: Delimited) -> Sheet | None:
    """The classes, if the text is a CLS file."""
    if (first := _first_row(text)) is None:
        return None
    sizes, *rows = text.all_rows()[first:]
    if sizes.is_comment:
        raise InputError("this CLS file holds a continuous phenotype, not classes")
    names = " ".join(_words(rows.pop(0))).lstrip("#").split() if rows[0].is_comment else []
    labels = [word for row in rows if not row.is_comment for word in _words(row)]
    samples, classes, _ = map(int, _words(sizes))
    used = list(dict.fromkeys(labels))
    if len(labels) != samples or len(used) > classes:
        raise InputError(
            f"it announces {samples} samples in {classes} classes, but has {len(labels)} labels "
            f"in {len(used)}"
        )
    meaning, notes = _meaning(used, names)
    return Sheet({COLUMN: [meaning[label] for label in labels]}, by_position=True, notes=notes)


def _meaning(used: list[str], names: list[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The class of each label. GenePattern numbers the names; GSEA goes by first appearance."""
    if not names or set(used) <= set(names):
        return {label: label for label in used}, ()
    by_appearance = dict(zip(used, names, strict=False))
    by_number = {str(number): name for number, name in enumerate(names)}
    if set(used) <= set(by_number):
        if by_appearance.items() <= by_number.items():
            return by_number, ()
        return by_number, (
            f"In the CLS file 0 was read as {quoted(names[0])}, as GenePattern reads it. GSEA "
            f"would give that name to the first label, {used[0]}.",
        )
    if len(used) != len(names):
        raise InputError(f"its labels {listing(used)} do not fit its classes {listing(names)}")
    return by_appearance, ()
