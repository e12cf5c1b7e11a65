"""The manifest: a table with a row for each study."""

import re
from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from labelsift._errors import InputError
from labelsift._text import fold, listing, quoted
from labelsift.audit._summary import SUMMARY
from labelsift.audit._task import Task
from labelsift.io._files import read_sheet
from labelsift.io._vocabulary import UNRECORDED

COLUMNS = (
    *("study", "expression", "samples", "assays"),
    *("label", "batch", "subject", "sex", "ignore", "scale"),
)
#: How alike a name must be to one of ``COLUMNS``: two exchanged letters in five reach it.
MISSPELT = 0.8
#: Characters of a folder's name. At four bytes each they stay within every file system's 255.
NAME_LENGTH = 60


def read_manifest(
    path: Path, out: Path, options: dict[str, Any], warn: Callable[[str], None]
) -> list[Task]:
    """A task for each row. ``options`` are the arguments of ``detect`` that all studies share."""
    rows = _rows(path, warn)
    base = path.absolute().parent
    names = _names(rows)
    return [
        Task(
            name,
            base / Path(row["expression"]).expanduser(),
            base / Path(row["samples"]).expanduser() if "samples" in row else None,
            _several(row.get("label", "")),
            options
            | {"batch": _several(row.get("batch", "")) or None}
            | {"ignore": _several(row.get("ignore", ""))}
            | {key: row[key] for key in ("subject", "sex", "scale") if key in row},
            out.absolute() / folder,
            _assays(row.get("assays", ""), base, name),
        )
        for row, name, folder in zip(rows, names, _folders(names), strict=True)
    ]


def _rows(path: Path, warn: Callable[[str], None]) -> list[dict[str, str]]:
    """The filled cells of each row, by column."""
    columns = read_sheet(path, ["expression"]).columns
    header = [fold(name) for name in columns]
    _check_header(path, header, warn)
    rows = [
        {
            name: cell
            for name, cell in zip(header, map(str.strip, cells), strict=True)
            if cell not in UNRECORDED
        }
        for cells in zip(*columns.values(), strict=True)
    ]
    rows = [row for row in rows if row]
    if not rows:
        raise InputError(f"{path} lists no study")
    for number, row in enumerate(rows, start=1):
        if "expression" not in row:
            raise InputError(f"{path}: study number {number} has no expression file")
    return rows


def _check_header(path: Path, header: list[str], warn: Callable[[str], None]) -> None:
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


def _names(rows: list[dict[str, str]]) -> list[str]:
    """A study without a name takes its file's, or its folder's where files share a name."""
    paths = [Path(row["expression"]) for row in rows]
    stems = [path.name.partition(".")[0] for path in paths]
    uses = Counter(stems)
    return [
        row.get("study", stem if uses[stem] == 1 else path.parent.name or stem)
        for row, path, stem in zip(rows, paths, stems, strict=True)
    ]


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
