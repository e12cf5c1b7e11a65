"""An audit's two tables, with a row for each study: the manifest, and ``summary.tsv``."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from io import BufferedReader
from pathlib import Path
from typing import Any

from labelsift._errors import InputError
from labelsift._text import fold, listing, quoted
from labelsift.audit._task import COUNTED_FLAGS, StudyRun, Task
from labelsift.io._files import read_sheet
from labelsift.io._vocabulary import UNRECORDED
from labelsift.report._outputs import REPORT, tsv, tsv_rows
from labelsift.runtime._writing import check_replaceable, check_writable

COLUMNS = (
    *("study", "expression", "samples", "assays"),
    *("label", "batch", "subject", "sex", "ignore", "scale"),
)
#: How alike a name must be to one of ``COLUMNS``: two exchanged letters in five reach it.
MISSPELT = 0.8
#: Characters of a folder's name. At four bytes each they stay within every file system's 255.
NAME_LENGTH = 60
SUMMARY = "summary.tsv"
_COUNTS = ("samples", *COUNTED_FLAGS, "unassessed", "repairs")
_HEADER = (
    *("study", "status", "check_status", "caught_share"),
    *(*_COUNTS, "suspects", "message", "report"),
)


def read_manifest(
    path: Path, out: Path, options: dict[str, Any], warn: Callable[[str], None]
) -> list[Task]:
    """A task for each row. ``options`` are the arguments of ``detect`` that all studies share."""
    rows, tasks = _rows(path, warn), []
    # A study without a name takes its file's, or its folder's where files share a name.
    files = [Path(row["expression"]) for row in rows]
    stems = [file.name.partition(".")[0] for file in files]
    uses = Counter(stems)
    names = [
        row.get("study", stem if uses[stem] == 1 else file.parent.name or stem)
        for row, file, stem in zip(rows, files, stems, strict=True)
    ]
    for row, name, folder in zip(rows, names, _folders(names), strict=True):
        own: dict[str, Any] = {key: row[key] for key in ("subject", "sex", "scale") if key in row}
        labels, batch, ignore = (_several(row.get(key, "")) for key in ("label", "batch", "ignore"))
        own |= options | {"batch": batch or None, "ignore": ignore}
        base = path.absolute().parent
        expression = base / Path(row["expression"]).expanduser()
        samples = base / Path(row["samples"]).expanduser() if "samples" in row else None
        assays = _assays(row.get("assays", ""), base, name)
        tasks.append(Task(name, expression, samples, labels, own, out.absolute() / folder, assays))
    return tasks


def _rows(path: Path, warn: Callable[[str], None]) -> list[dict[str, str]]:
    """The filled cells of each row, by column."""
    columns = read_sheet(path, ["expression"]).columns
    header = [fold(name) for name in columns]
    known = f"A manifest's columns are {', '.join(COLUMNS)}"
    unused = [name for name in header if name not in COLUMNS or header.count(name) > 1]
    # Passing over a misspelt or repeated column would leave a batch or a subject out.
    for name in unused:
        if get_close_matches(re.split(r"[\W_]", name)[0], COLUMNS, cutoff=MISSPELT):
            raise InputError(f"{path}: cannot use the column {quoted(name)}. {known}")
    if "expression" not in header:
        raise InputError(f"{path} has no expression column. {known}")
    if unused:
        warn(f"Not used: {listing(unused)}. {known}.")
    rows = []
    for cells in zip(*columns.values(), strict=True):
        named = zip(header, map(str.strip, cells), strict=True)
        if row := {name: cell for name, cell in named if cell not in UNRECORDED}:
            rows.append(row)
    if not rows:
        raise InputError(f"{path} lists no study")
    for number, row in enumerate(rows, start=1):
        if "expression" not in row:
            raise InputError(f"{path}: study number {number} has no expression file")
    return rows


def _several(cell: str) -> list[str]:
    return [name.strip() for name in re.split("[,;]", cell) if name.strip()]


def _assays(cell: str, base: Path, study: str) -> dict[str, Path]:
    parts = [[part.strip() for part in assay.partition("=")] for assay in _several(cell)]
    assays = {name: base / Path(path).expanduser() for name, _, path in parts if name and path}
    if len(assays) < len(parts):
        raise InputError(
            f"the study {quoted(study)} has the assays {quoted(cell)}; "
            "give each as NAME=FILE, under a name of its own"
        )
    return assays


def _folders(names: list[str]) -> list[str]:
    """Folder names that stay inside the output folder, and differ on every file system."""
    folders = [re.sub(r"[^\w.-]|^\.|\.$|^$", "_", name[:NAME_LENGTH]) for name in names]
    uses = Counter(folder.casefold() for folder in [*folders, SUMMARY])
    for name, folder in zip(names, folders, strict=True):
        if uses[folder.casefold()] > 1:
            raise InputError(
                f"the study {quoted(name)} would share the folder {quoted(folder)}; "
                "give each a name of its own in a column called study"
            )
    return folders


def check_summary(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a place that cannot take the summary, or where it would replace a user's file."""
    check_writable([path], inputs)
    check_replaceable(path, _is_summary)


def _is_summary(file: BufferedReader) -> bool:
    """By the columns that every release writes. Any other holds a user's work."""
    rows = tsv_rows(file)
    header = next(rows, [])
    has_ends = header[:1] == ["study"] and header[-1] == "report"
    is_ours = {"status", "samples", "suspects", "message"} <= set(header) <= set(_HEADER)
    return has_ends and is_ours and all(len(row) <= len(header) for row in rows)


def summary_tsv(tasks: Sequence[Task], runs: Mapping[str, StudyRun]) -> str:
    """In the manifest's order. A failed study has its cause under ``message``, and no counts."""
    rows: list[Sequence[object]] = [_HEADER]
    for task in tasks:
        run = runs[task.name]
        report = "" if run.status == "failed" else f"{task.folder.name}/{REPORT}"
        answer = [task.name, run.status, run.check_status, run.caught_share]
        counts = map(run.counts.get, _COUNTS)
        rows.append([*answer, *counts, ", ".join(run.suspects), run.message, report])
    return tsv(rows)
