"""What was typed in a sample sheet: which column a name means, and which class a cell."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import SHOWN, bare, class_key, fold, listing, quoted

#: Words that people put in the name of a label column, and those of a technical one.
LABEL_WORDS = re.compile(
    "label|class|condition|group|treat|type|status|disease|diagnos|tissue|state|response"
)
TECHNICAL_WORDS = re.compile("batch|lane|date|plate|run|replicate|patient|donor|subject|file|fastq")
NO_SHEET = "The study has no sample sheet; give one with --samples."
#: Cells that mean "not recorded". ``None``, ``null``, ``Na`` and ``-`` are treatments or genotypes.
UNRECORDED = re.compile(
    r"|(?-i:NA|na|NaN|nan|NAN)|#?n/a|n\.a\.|<na>|\?+|\.|'--|\[?(unknown|unk|missing|unspecified"
    r"|not[ _](available|applicable|evaluated|known|reported|recorded|collected|provided|specified"
    r"|determined))\]?",
    re.IGNORECASE,
)
#: Classes to labelsift, which pandas reads as missing.
MISSING_TO_PANDAS = ("None", "null", "NULL")
TRUTHS = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}


def likely_label_columns(sheet: pd.DataFrame, *, exclude: Collection[Hashable] = ()) -> list[str]:
    """The columns that split the samples into a few classes, the likeliest first."""
    ranks = {}
    for name, cells in zip(sheet.columns, sheet.to_numpy(object).T, strict=True):
        recorded, words = cells[pd.notna(cells)], fold(name)
        samples, classes = len(recorded), len(set(map(fold, set(map(str, recorded)))))
        if name not in exclude and 2 <= classes <= max(samples / 2, 2) < samples:
            by_name = not LABEL_WORDS.search(words), bool(TECHNICAL_WORDS.search(words))
            ranks[str(name)] = (*by_name, samples < len(sheet) / 2, classes)
    return sorted(ranks, key=ranks.__getitem__)


def suggest_label_columns(sheet: pd.DataFrame, *, exclude: Collection[Hashable] = ()) -> str:
    """A sentence that lists the likely label columns, each with its largest classes."""
    likely = likely_label_columns(sheet, exclude=exclude)
    if sheet.columns.empty:
        return NO_SHEET
    if not likely:
        return f"No other column looks like a label; the sheet has {listing(sheet.columns)}."
    sheet, shown = sheet.rename(columns=str), []
    for name in likely[: 2 * SHOWN]:
        sizes = sheet[name].value_counts()
        largest = ", ".join(f"{quoted(level)} {size}" for level, size in sizes.head(3).items())
        classes = largest if len(sizes) <= 3 else f"{len(sizes)} classes: {largest}, ..."
        shown.append(f"{quoted(name)} ({classes})")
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


def as_text(value: object) -> str:
    """A typed value as a spreadsheet shows it: 7.0 is ``7``, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_unrecorded(cell: Any) -> bool:
    """Whether a cell of any type is missing, or is a word such as ``unknown``."""
    if isinstance(cell, str):
        return UNRECORDED.fullmatch(cell.strip()) is not None
    return bool(pd.isna(cell) is True)


def require_unchanged(
    column: str, checked: Iterable[Any], cells: Iterable[Any], place: Callable[[int], str]
) -> None:
    """Refuse a column that no longer holds the values that were checked.

    Spellings of one class are equal, and so are missing cells. ``place`` words a position.
    """
    values, cells = list(checked), list(cells)
    class_of = _class_reader(values, cells)
    for at, (value, cell) in enumerate(zip(values, cells, strict=True)):
        was_lost = is_unrecorded(value) and isinstance(cell, str) and cell in MISSING_TO_PANDAS
        if class_of(value) != class_of(cell) and not was_lost:
            raise InputError(
                f"the sheet has changed since it was checked: {quoted(column)} of {place(at)} is "
                f"now {quoted(as_text(cell))}, not {quoted(as_text(value))}. Give the sheet that "
                "was checked, or run detect again"
            )


def spellings(values: Iterable[Any], cells: Iterable[Any]) -> list[int | None]:
    """For each value, the position of a cell that holds its class in the commonest spelling.

    ``None`` stands for a class that no cell holds, and for a missing value.
    """
    wanted, column = list(values), list(cells)
    class_of = _class_reader([*wanted, *column])
    typed = [(class_of(cell), str(cell)) for cell in column]
    positions = {each: at for at, each in enumerate(typed) if each[0] is not None}
    rarest_first = reversed(Counter(typed).most_common())
    models = {each[0]: positions.get(each) for each, _ in rarest_first}
    return [models.get(class_of(value)) for value in wanted]


def rows_of(rows: Mapping[Any, list[int]], sample: Any) -> list[int]:
    """The rows of a sample that is to change."""
    if sample not in rows:
        raise InputError(f"the sheet has no row for {quoted(sample)}")
    return rows[sample]


def new_cells(
    cells: Sequence[Any],
    rows: Mapping[Any, list[int]],
    copies: Mapping[Any, Any],
    values: Mapping[Any, Any],
) -> tuple[dict[int, int], dict[int, Any]]:
    """The rows of a column that take another row's old cell, and those that take a new value.

    By sample, ``copies`` gives the sample whose cells it takes, and ``values`` its new value.
    """
    copied: dict[int, int] = {}
    written: dict[int, Any] = {}
    for sample, source in copies.items():
        own, theirs = rows_of(rows, sample), rows_of(rows, source)
        if len(own) != len(theirs) or any(is_unrecorded(cells[row]) for row in theirs):
            theirs = [min(theirs, key=lambda row: is_unrecorded(cells[row]))] * len(own)
        copied |= dict(zip(own, theirs, strict=True))
    for sample, model in zip(values, spellings(values.values(), cells), strict=True):
        if model is None:
            written |= dict.fromkeys(rows_of(rows, sample), values[sample])
        else:
            copied |= dict.fromkeys(rows_of(rows, sample), model)
    return copied, written


def original_name(column: str, taken: Iterable[Hashable]) -> str:
    """The name of the column that keeps the old cells of ``column``, numbered if it is taken."""
    used = set(map(bare, taken))
    names = (f"{column}_original" + f"_{n}" * (n > 1) for n in count(1))
    return next(name for name in names if bare(name) not in used)


def _class_reader(values: list[Any], cells: Iterable[Any] = ()) -> Callable[[Any], Hashable]:
    """What gives equal results for one class, in a column from which ``values`` were read.

    A column read as text keeps ``01`` apart from ``1``; one read as numbers did not.
    """
    recorded = [each for each in [*values, *cells] if not is_unrecorded(each)]
    has_numbers = any(isinstance(each, int | float | np.number | np.bool_) for each in recorded)
    has_truths = any(isinstance(each, bool | np.bool_) for each in recorded)
    # Case counts where nothing else tells the classes apart, as in AA, Aa and aa.
    texts = {str(each).strip() for each in values if not is_unrecorded(each)}
    keeps_case = len(texts) > 1 and len(set(map(class_key, texts))) == 1 and not has_numbers

    def class_of(cell: Any) -> Hashable:
        if is_unrecorded(cell):
            return None
        text = str(cell).strip().removesuffix(" 00:00:00")
        if has_truths and fold(text) in TRUTHS:
            return TRUTHS[fold(text)]
        if has_numbers and re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text):
            return float(text.replace(",", "."))
        return text if keeps_case else class_key(text)

    return class_of
