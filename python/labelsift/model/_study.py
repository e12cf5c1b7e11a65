"""A study as it was read: values, names and the sample sheet, with nothing normalised."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift.model._sheet_columns import suggest_label_columns


@dataclass(frozen=True, eq=False)
class Study:
    """An expression matrix joined to its sample sheet.

    Attributes
    ----------
    values : ndarray or scipy CSR array of shape (samples, genes)
        float32 or float64, in any memory order. NaN marks a missing value.
    genes : pandas.Index
        Gene names. They may repeat.
    sheet : pandas.DataFrame
        One row per sample, in the order of ``values`` and indexed by sample name. Cells read from
        a file are text without the spaces around it, or missing.
    label_columns : tuple of str
        The columns of ``sheet`` to check. Empty when none was named and none stands out.
    notes : tuple of str
        What reading recognised and did, as sentences for the user.
    sources : tuple of Path
        The files that were read. No output may replace one.
    symbols : pandas.Index or None
        Each gene's symbol or empty text, where the input gives symbols beside its ids.
    scale : str or None
        What the reader knows the values to be: ``counts``, ``tpm``, ``intensity``, ``ratio``,
        ``log``, ``ct``, ``beta`` or ``log-or-ct``.
    sheet_rows : ndarray of shape (samples,) or None
        The position of each sample's first row among the sheet's rows, from 0, and -1 for a sample
        that the sheet lacks. None when there is no sheet apart from the matrix.
    labels_named : bool
        Whether the caller named ``label_columns``.
    key_column : str or None
        The column of ``sheet`` by which it was joined to the matrix, unless its rows are donors.
    """

    values: Any
    genes: pd.Index
    sheet: pd.DataFrame
    label_columns: tuple[str, ...]
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    symbols: pd.Index | None = None
    scale: str | None = None
    sheet_rows: NDArray[np.int64] | None = None
    labels_named: bool = False
    key_column: str | None = None

    @property
    def samples(self) -> pd.Index:
        """Sample names, or positions for a plain array."""
        return self.sheet.index

    @property
    def expression(self) -> pd.DataFrame:
        """The values as a samples x genes frame. Sparse values are made dense."""
        dense = self.values if isinstance(self.values, np.ndarray) else self.values.toarray()
        return pd.DataFrame(dense, index=self.samples, columns=self.genes, copy=False)

    @property
    def labels(self) -> pd.Series:
        """The first label column. Further ones are in ``sheet``."""
        if not self.label_columns:
            raise InputError(f"no label column was named. {suggest_label_columns(self.sheet)}")
        return self.sheet[self.label_columns[0]]
