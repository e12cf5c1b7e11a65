"""From paths to a study: read the sheet, read the matrix, join them, and find the labels."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import bare, listing, quoted
from labelsift.io import _files as files
from labelsift.io import _join as join
from labelsift.io._hints import Hints
from labelsift.io._model import Matrix, Sheet, frame_columns
from labelsift.io._source import about
from labelsift.io._vocabulary import UNRECORDED
from labelsift.model._sheet_columns import find_column, likely_label_columns, suggest_label_columns
from labelsift.model._study import Study
from labelsift.runtime._progress import Progress

PathLike = str | os.PathLike[str]


def read_study(
    path: PathLike,
    samples: PathLike | pd.DataFrame | None = None,
    label: str | Sequence[str] | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Read an expression matrix and join it to its sample sheet by name.

    The format is recognised from the content. Values are left as they are, with NaN for a missing
    one, and ``Study.notes`` says what was recognised, matched and left out.

    Parameters
    ----------
    path
        A delimited table (compressed or not), Excel, Parquet, GCT, RES, GEO series matrix,
        MaxQuant or h5ad file, or a folder with a file of counts for each sample.
    samples
        The sample sheet, as a file or a frame. Not needed when ``path`` holds the labels too.
    label
        The column or columns to check. Without it, a column called ``label`` or the only likely
        one is taken. Failing that, a ``samples`` sheet is refused, and a file read alone gives
        a study without labels.
    n_jobs
        Threads to parse with. ``None`` means every core.
    progress
        Whether a long read shows its progress. ``None`` means only on a terminal.

    Returns
    -------
    Study
        With every sample of the matrix, in its order. Those that the sheet lacks have no label.

    Raises
    ------
    InputError
        When a file cannot be read, or could be read in more than one way.
    """
    matrix_path, labels = _path(path, "the matrix"), _labels(label)
    sheet, sheet_paths = _sheet(samples, labels)
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("Reading")
        hints = Hints(labels, sheet)
        matrix, sheet = files.read_values(matrix_path, hints, runtime, ignore=sheet_paths)
    with about(matrix_path):
        matrix = _checked(matrix)
    with about(sheet_paths[0] if sheet_paths else matrix_path if samples is None else "samples"):
        frame, label_columns, notes = _labelled(matrix, sheet, labels)
        if samples is not None and not label_columns:
            raise InputError(f"name the label column. {suggest_label_columns(frame)}")
    sources = tuple(dict.fromkeys([*(matrix.files or [matrix_path]), *sheet_paths]))
    genes, symbols = pd.Index(matrix.genes), pd.Index(matrix.symbols) if matrix.symbols else None
    said = (*matrix.notes, *notes)
    return Study(matrix.values, genes, frame, label_columns, said, sources, symbols)


def _path(path: object, what: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{what} must be a path, not a {type(path).__name__}")
    if not os.fspath(path) or "\0" in str(path):
        raise InputError(f"{what} must be a path, not {path!r}")
    return Path(os.path.expanduser(path))


def _labels(label: object) -> list[str]:
    names = [] if label is None else [label] if isinstance(label, str) else label
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InputError(f"label must be a column's name or a list of them, not {quoted(label)}")
    return list(names)


def _sheet(samples: object, labels: Sequence[str]) -> tuple[Sheet | None, list[Path]]:
    if samples is None:
        return None, []
    if isinstance(samples, pd.DataFrame):
        if samples.empty:
            raise InputError("the sample sheet is empty")
        return Sheet(frame_columns(samples.reset_index(allow_duplicates=True))), []
    path = _path(samples, "the sample sheet")
    return files.read_sheet(path, labels), [path]


def _checked(matrix: Matrix) -> Matrix:
    """The matrix with its sample names trimmed, once they are known to be usable."""
    names = [name.strip() for name in matrix.samples]
    if not names or not matrix.genes:
        raise InputError(f"it has {len(names)} samples and {len(matrix.genes)} genes")
    if "" in names:
        raise InputError(f"sample number {names.index('') + 1} has no name")
    if twice := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(
            f"the same sample name stands more than once: {listing(twice)}. "
            "Give each sample its own name"
        )
    return replace(matrix, samples=names)


def _labelled(
    matrix: Matrix, sheet: Sheet | None, labels: Sequence[str]
) -> tuple[pd.DataFrame, tuple[str, ...], list[str]]:
    """One row for each sample of the matrix, the label columns, and notes on the join."""
    names = matrix.samples
    if sheet is None:
        frame = _frame(matrix.annotations, names)
        return frame, *_label_columns(frame, labels)
    pairing = join.pair(sheet, names)
    columns, conflicts = join.joined_columns(sheet, pairing, names)
    known = set(map(bare, columns))
    columns |= {
        name: cells for name, cells in matrix.annotations.items() if bare(name) not in known
    }
    frame = _frame(columns, names)
    if sheet.by_position and len(labels) == 1 and bare(labels[0]) not in map(bare, columns):
        labels = list(sheet.columns)  # A CLS file's one column has no name to get wrong.
    label_columns, notes = _label_columns(frame, labels)
    for column in conflicts.keys() & label_columns:
        raise InputError(
            f"sample {quoted(names[conflicts[column]])} is on several rows, which disagree on "
            f"{quoted(column)}: {quoted(columns[column][conflicts[column]])}"
        )
    notes = [*sheet.notes, *join.join_notes(sheet, pairing, names), *notes]
    if conflicts:
        notes.append(f"A sample's rows differ in {listing(conflicts)}; such cells list each value.")
    return frame, label_columns, notes


def _frame(columns: dict[str, Sequence[str]], names: list[str]) -> pd.DataFrame:
    cells = np.empty((len(columns), len(names)), dtype=object)
    for at, column in enumerate(columns.values()):
        cells[at] = [np.nan if cell.strip() in UNRECORDED else cell for cell in column]
    return pd.DataFrame(cells.T, pd.Index(names), pd.Index(list(columns)), dtype=object)


def _label_columns(frame: pd.DataFrame, labels: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    if labels:
        return tuple(dict.fromkeys(find_column(frame, name) for name in labels)), []
    obvious = [name for name in frame.columns if bare(name) == "label"]
    obvious = obvious or likely_label_columns(frame)
    if len(obvious) != 1:
        return (), []
    return (obvious[0],), [f"No label column was named, so {quoted(obvious[0])} was taken."]
