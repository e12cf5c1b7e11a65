"""A corrected copy of a sample sheet, in which every cell that need not change stays as typed."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from labelsift._errors import InputError
from labelsift.io._files import read_sheet
from labelsift.io._join import pair
from labelsift.io._rewrite.plan import Changes, Checked, plan
from labelsift.io._rewrite.text import as_tsv, edited_text
from labelsift.io._rewrite.workbook import edited_workbook
from labelsift.io._source import COMPRESSORS, about, kind_of


def corrected_suffix(path: Path) -> str:
    """The ending for the name of the file that :func:`corrected_sheet` makes from ``path``."""
    with about(path):
        kind = kind_of(path)
    if kind not in ("text", *COMPRESSORS) or not read_sheet(path).delimiter:
        return ".xlsx" if kind == "xlsx" else ".tsv"
    return "".join(path.suffixes[-2:]) if kind in COMPRESSORS else path.suffix


def sheet_rows(
    path: Path, samples: Sequence[Any], labels: Sequence[str]
) -> tuple[pd.DataFrame, str, dict[Any, list[int]]]:
    """A sheet as typed, the column that names its samples, and the rows of each."""
    sheet = read_sheet(path, labels)
    with about(path):
        pairing = pair(sheet, list(map(str, samples)), shared=True)
        if pairing.is_shared:
            raise InputError(
                "it has one row for each donor, which cannot record what became of one sample. "
                "Give a sheet with a row for each sample"
            )
    frame = pd.DataFrame(pairing.sheet.columns)
    if sheet.by_position:  # A CLS file's one column has no name of its own.
        frame = frame.rename(columns=dict(zip(frame.columns, labels, strict=False)))
    return frame, pairing.column, {samples[at]: rows for at, rows in pairing.rows.items()}


def corrected_sheet(
    path: Path,
    samples: Sequence[str],
    *,
    checked: Checked,
    copies: Changes | None = None,
    values: Changes | None = None,
    drop: Collection[str] = (),
    compress: bool = True,
) -> tuple[bytes, list[str]]:
    """The content of a new sheet, and notes on what it could not keep.

    ``samples`` are all the matrix's names, and ``checked`` has each column's value for each: a
    sheet that no longer holds those is refused. By column and sample, ``copies`` gives the sample
    whose old cell it takes, and ``values`` its new value. Their columns keep the old cells in
    ``<column>_original``. Text and xlsx keep their form; any other sheet becomes tab-separated.
    Compressed text stays so, unless ``compress`` is false.
    """
    copies, values = copies or {}, values or {}
    sheet = read_sheet(path, [*checked, *copies, *values])
    with about(path):
        edit = plan(sheet, list(map(str, samples)), checked, copies, values, drop)
        if kind_of(path) == "xlsx":
            return edited_workbook(path, edit)
        is_text = sheet.delimiter and kind_of(path) in ("text", *COMPRESSORS)
        return edited_text(path, edit, compress) if is_text else as_tsv(edit, samples), []
