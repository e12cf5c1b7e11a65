"""Finding the columns of a sample sheet: the one that was typed, and those like labels."""

import re
from collections.abc import Collection, Hashable

import pandas as pd

from labelsift._errors import InputError
from labelsift._text import SHOWN, bare, fold, listing, quoted

#: Words that people put in the name of a label column, and those of a technical one.
LABEL_WORDS = re.compile(
    "label|class|condition|group|treat|type|status|disease|diagnos|tissue|state|response"
)
TECHNICAL_WORDS = re.compile("batch|lane|date|plate|run|replicate|patient|donor|subject|file|fastq")
NO_SHEET = "The study has no sample sheet; give one with --samples."


def likely_label_columns(sheet: pd.DataFrame, *, exclude: Collection[Hashable] = ()) -> list[str]:
    """The columns that split the samples into a few classes, the likeliest first."""
    ranks = {}
    for name, cells in sheet.items():
        sizes = cells.dropna().map(fold).value_counts()
        if name not in exclude and 2 <= len(sizes) <= max(sizes.sum() / 2, 2) < sizes.sum():
            words = fold(name)
            ranks[str(name)] = (
                not LABEL_WORDS.search(words),
                bool(TECHNICAL_WORDS.search(words)),
                sizes.sum() < len(sheet) / 2,
                len(sizes),
            )
    return sorted(ranks, key=ranks.__getitem__)


def suggest_label_columns(sheet: pd.DataFrame, *, exclude: Collection[Hashable] = ()) -> str:
    """A sentence that lists the likely label columns, each with its largest classes."""
    likely = likely_label_columns(sheet, exclude=exclude)
    if sheet.columns.empty:
        return NO_SHEET
    if not likely:
        return f"No other column looks like a label; the sheet has {listing(sheet.columns)}."
    shown = [f"{quoted(name)} ({_classes(sheet[name])})" for name in likely[: 2 * SHOWN]]
    return f"Likely label columns: {', '.join(shown)}."


def find_column(sheet: pd.DataFrame, name: str, *, role: str = "label") -> str:
    """The sheet's own spelling of a typed column name, whatever its case, spaces or punctuation.

    ``role`` says in the :class:`InputError` what the column was wanted for.
    """
    for spelling in (str, fold, bare):
        found = [column for column in sheet.columns if spelling(column) == spelling(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"the {role} column {quoted(name)} could be any of {listing(found)}")
    if sheet.columns.empty:
        raise InputError(f"there is no {role} column {quoted(name)}. {NO_SHEET}")
    missing = f"the sample sheet has no {role} column {quoted(name)}."
    if role == "label":
        raise InputError(f"{missing} {suggest_label_columns(sheet)}")
    raise InputError(f"{missing} Its columns are {listing(sheet.columns, 5 * SHOWN)}.")


def _classes(cells: pd.Series) -> str:
    sizes = cells.value_counts()
    largest = ", ".join(f"{quoted(name)} {size}" for name, size in sizes.head(3).items())
    return largest if len(sizes) <= 3 else f"{len(sizes)} classes: {largest}, ..."
