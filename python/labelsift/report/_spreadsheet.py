"""Tab-separated tables that a spreadsheet opens without running anything in them."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from labelsift.model._findings import Findings

# A sign alone, as in receptor status, and a signed number are no formulas.
_FORMULA = re.compile(r"\s*(?![+-](\d+\.?\d*|\.\d+)?([eE][+-]?\d+)?\Z)[=+\-@]")


def samples_tsv(result: Findings) -> str:
    """``Result.table``, with the names in a first column called ``sample``."""
    columns = [result.table.index.tolist(), *(cells.tolist() for _, cells in result.table.items())]
    return tsv([["sample", *result.table.columns], *zip(*columns, strict=True)])


def tsv(rows: Iterable[Iterable[Any]]) -> str:
    """Rows as text. Missing cells are empty, and an apostrophe goes before a would-be formula."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    # The csv module would leave a lone carriage return unquoted, which starts a new row.
    text = str(value).replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) else text
