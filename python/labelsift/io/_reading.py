"""From paths to a study: read the sheet, read the matrix, join them, and find the labels."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import bare, fold, listing, quoted
from labelsift.io import _files as files
from labelsift.io import _join as join
from labelsift.io._leftovers import genes_only
from labelsift.io._model import Columns, Matrix, Sheet, frame_columns
from labelsift.io._packed import unpacked
from labelsift.io._scale import with_scale
from labelsift.io._source import about
from labelsift.io._transcripts import by_gene
from labelsift.io._vocabulary import SAMPLE_NAME, is_a
from labelsift.model import _sheet_columns as sheets
from labelsift.model._study import Study
from labelsift.runtime._progress import Progress

PathLike = str | os.PathLike[str]
SheetLike = PathLike | pd.DataFrame
UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def read_study(
    path: PathLike,
    samples: SheetLike | list[SheetLike] | tuple[SheetLike, ...] | None = None,
    label: str | Sequence[str] | None = None,
    *,
    tx2gene: PathLike | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Read an expression matrix and join it to its sample sheet by name.

    The format is recognised from the content. Values are left as they are, with NaN for a missing
    one, and ``Study.notes`` says what was recognised, matched and left out.

    Parameters
    ----------
    path
        A delimited table (wide or long, compressed or not), an Excel, Parquet, R, GCT, RES, GEO
        series matrix or h5ad file, or a folder with a file of counts for each sample.
    samples
        The sample sheet, as a file or a frame. Not needed when ``path`` holds the labels too.
        A list of sheets is joined by the column that they share, such as the donor.
    label
        The column or columns to check. Without it, a column called ``label`` or the only likely
        one is taken, and failing that ``Study.label_columns`` is empty.
    tx2gene
        A table of transcripts and their genes, by which the rows are summed.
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
    hints, bar = join.Hints(labels, sheet), Progress(progress, n_jobs)
    table = None if tx2gene is None else _path(tx2gene, "tx2gene")
    study, sheet = _read(matrix_path, hints, sheet_paths, bar, table)
    own = matrix_path if hints.sheet is None else "samples"
    with about(sheet_paths[0] if sheet_paths else own):
        return _labelled(study, labels) if sheet is None else _joined(study, sheet, labels)


def read_assay(path: PathLike, names: Sheet, progress: Progress) -> Study:
    """Read a further assay, in which these ``names`` tell the samples from the features."""
    return _read(_path(path, "the assay"), join.Hints((), names), [], progress)[0]


def _read(
    path: Path,
    hints: join.Hints,
    others: list[Path],
    progress: Progress,
    tx2gene: Path | None = None,
) -> tuple[Study, Sheet | None]:
    """The study as the matrix's file has it, and the sheet."""
    others = [*others, *filter(None, [tx2gene])]
    with about(path), progress as bar:
        matrix = genes_only(files.read_values(path, hints, bar.stage("Reading"), others))
        frame = _frame(matrix.annotations, _checked_names(matrix), hints.labels)
        matrix = with_scale(by_gene(matrix, tx2gene), path.name)
    sources = tuple(dict.fromkeys([*(matrix.files or [path]), *others]))
    study = Study(matrix.values, pd.Index(matrix.genes), frame, (), matrix.notes, sources)
    symbols = pd.Index(matrix.symbols) if any(matrix.symbols) else None
    return replace(study, symbols=symbols, scale=matrix.scale), hints.sheet or matrix.sheet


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
    """The one sheet that all those given make, and their files."""
    sheet, paths = None, []
    several = samples if isinstance(samples, list | tuple) else [samples]
    for given in () if samples is None else several:
        if not isinstance(given, pd.DataFrame):
            paths.append(given := _path(given, "the sample sheet"))
            own = files.read_sheet(given, labels)
        elif given.empty:
            raise InputError("the sample sheet is empty")
        else:
            own = Sheet(frame_columns(given.reset_index(allow_duplicates=True)))
        with about(given if isinstance(given, Path) else "samples"):
            sheet = own if sheet is None else join.combined(sheet, own)
    return sheet, paths


def _checked_names(matrix: Matrix) -> list[str]:
    """The sample names, trimmed, once they are known to be usable."""
    names = [name.strip() for name in matrix.samples]
    if not names or not matrix.genes:
        raise InputError("it holds no values. If it is the sample sheet, give the matrix first")
    if "" in names:
        raise InputError(f"sample number {names.index('') + 1} has no name. Name or remove it")
    if twice := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(
            f"the same sample name stands more than once: {listing(twice)}. "
            "Give each sample its own name, or call a long table's columns gene, sample and value"
        )
    return names


def _joined(study: Study, sheet: Sheet, labels: Sequence[str]) -> Study:
    pairing = join.pair(sheet, names := list(study.samples), shared=True)
    columns, conflicts = join.joined_columns(pairing, names)
    known = set(map(bare, columns))
    own = frame_columns(study.sheet)
    columns |= {name: own[name] for name in own if bare(name) not in known}
    if sheet.by_position and len(labels) == 1 and bare(labels[0]) not in map(bare, columns):
        labels = list(sheet.columns)  # A CLS file's one column has no name to get wrong.
    study = _labelled(
        replace(study, sheet=_frame(columns, _telling(names, columns), labels)), labels
    )
    for column, at in conflicts.items():
        is_label, words = column in study.label_columns, fold(column)
        is_likely = is_label or sheets.LABEL_WORDS.search(words)
        if is_label if labels else is_likely and not sheets.TECHNICAL_WORDS.search(words):
            raise InputError(
                f"sample {quoted(names[at])} is on several rows, which disagree on "
                f"{quoted(column)}: {quoted(columns[column][at])}"
            )
    notes = [*study.notes, *join.join_notes(pairing, names)]
    if conflicts:
        notes.append(f"A sample's rows differ in {listing(conflicts)}; such cells list each value.")
    rows = np.array([pairing.rows.get(at, [-1])[0] for at in range(len(names))], np.int64)
    key = None if pairing.is_shared else pairing.column
    return replace(study, notes=tuple(notes), sheet_rows=rows, key_column=key)


def _telling(names: list[str], columns: Columns) -> list[str]:
    """The sheet's sample names in place of names that say nothing, as the GDC's files have."""
    column = next((cells for name, cells in columns.items() if is_a(SAMPLE_NAME, name)), None)
    if column is None or not all(map(UUID.match, names)):
        return names
    told = [cell.strip() or name for cell, name in zip(column, names, strict=True)]
    return told if len(set(told)) == len(told) else list(map("{} {}".format, told, names))


def _frame(columns: Columns, names: list[str], labels: Sequence[str]) -> pd.DataFrame:
    columns = unpacked(columns, labels)
    codes, distinct = pd.factorize(np.array([*columns.values()], object).ravel())
    read = np.array([np.nan if sheets.is_unrecorded(k) else k.strip() for k in distinct], object)
    return pd.DataFrame(read[codes].reshape(-1, len(names)).T, names, list(columns), dtype=object)


def _labelled(study: Study, labels: Sequence[str]) -> Study:
    if labels:
        found = dict.fromkeys(sheets.find_column(study.sheet, name) for name in labels)
        return replace(study, label_columns=tuple(found), labels_named=True)
    called = (name for name in study.sheet.columns if bare(name) == "label")
    obvious = [name for name in called if not study.sheet[name].dropna().is_unique]
    obvious = obvious or sheets.likely_label_columns(study.sheet)
    return replace(study, label_columns=tuple(obvious) if len(obvious) == 1 else ())
