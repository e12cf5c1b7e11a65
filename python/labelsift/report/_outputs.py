"""The files of an output folder, and the marks that every release leaves in each.

A writer must keep its marks, or the next run into the same folder is refused.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

import pandas as pd

from labelsift.model._findings import Findings
from labelsift.model._words import Verdict
from labelsift.report import _storage as storage
from labelsift.report._multiqc import section_json, status_json
from labelsift.report._page import report_html
from labelsift.runtime._writing import Recogniser, check_replaceable, check_writable, write_together

# A sign alone, as in receptor status, and a signed number are no formulas.
_FORMULA = re.compile(r"\s*(?![+-](\d+\.?\d*|\.\d+)?([eE][+-]?\d+)?\Z)[=+\-@]")
TABLE = "samples.tsv"
REPORT = "report.html"
MULTIQC = "labelsift_mqc.json"
#: Beside the four outputs, as MultiQC takes a section and General Statistics from separate files.
MULTIQC_STATUS = "labelsift_status_mqc.json"
#: Bytes at the start of a file within which its marks lie.
HEAD = 4096
_RESULT = re.compile(rb'\{\s*"format":\s*"labelsift-result"')
_GENERATOR = b'<meta name="generator" content="labelsift'
#: The reports of 0.1.0 name no generator.
_REPORT_MARKS = (b"content=\"default-src 'none'; script-src", b"<title>Sample label check: ")


def samples_tsv(result: Findings) -> str:
    """``Result.table``, with the names in a first column called ``sample``."""
    columns = [result.table.index.tolist(), *(cells.tolist() for _, cells in result.table.items())]
    return tsv([["sample", *result.table.columns], *zip(*columns, strict=True)])


def tsv(rows: Iterable[Iterable[Any]]) -> str:
    """Rows as text that a spreadsheet opens without running anything in it.

    Missing cells are empty, and an apostrophe goes before a would-be formula.
    """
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


def check_folder(folder: Path, inputs: Iterable[Path], result: Findings | None = None) -> None:
    """Refuse a folder that cannot take the outputs, or where they would replace a user's file.

    Call it before long work. :func:`render` calls it again, with the ``result``.
    """
    check_writable([folder / name for name in RECOGNISERS], inputs)
    coming = None if result is None else [*result.table.columns]
    for name, recognise in (RECOGNISERS | {TABLE: partial(_is_table, coming=coming)}).items():
        check_replaceable(folder / name, recognise)


def result_files(path: Path) -> list[Path]:
    """A stored result, given as its file or its folder, and the outputs that go with it."""
    folders = [path] if path.is_dir() else [path.parent, path.resolve().parent]
    return [path, *(folder / name for folder in folders for name in RECOGNISERS)]


def render(result: Findings, folder: Path) -> dict[Path, bytes]:
    """The content of each output file, if the folder may take it."""
    contents = {name: write(result) for name, write in WRITERS.items()}
    contents[MULTIQC_STATUS] = status_json(result)
    check_folder(folder, result.sources, result)
    return {folder / k: text.encode(errors="backslashreplace") for k, text in contents.items()}


def write_outputs(result: Findings, folder: Path) -> list[Path]:
    """Write every file or none, and return the four outputs."""
    write_together(render(result, folder), result.sources)
    return [folder / name for name in WRITERS]


def _is_table(file: BufferedReader, coming: Collection[str] | None = ()) -> bool:
    """``samples.tsv``, which is also the commonest name of a sample sheet.

    Any column but ours holds a user's work. Ours are those of the result that was written with it,
    and those of the ``coming`` table, as a workflow manager may have removed that result. ``None``
    says that the coming table is not known yet, and that the question will be put again.
    """
    rows = tsv_rows(file)
    header = next(rows, [])
    prefixes = [name.removesuffix("verdict") for name in header if name.endswith("verdict")]
    if header[:1] != ["sample"] or not prefixes or len(set(header)) < len(header):
        return False
    names, prefix = set(map(_unguarded, header[1:])), _unguarded(prefixes[0])
    has_marks = f"{prefix}reason" in names and names & {f"{prefix}score", f"{prefix}probability"}
    stored = _stored_columns(Path(file.name).with_name("result.json"))
    is_ours = names <= set(map(_unguarded, [*stored, *(coming or ())]))
    at = header.index(f"{prefixes[0]}verdict")
    if not (has_marks and (is_ours or (coming is None and not stored))):
        return False
    # A laboratory's own verdicts are other words, such as "pass".
    return all(at < len(row) <= len(header) and row[at] in list(Verdict) for row in rows)


def _unguarded(name: str) -> str:
    """A column's name without what keeps a spreadsheet from running it or breaking its row."""
    return name.lstrip("'").replace("\r", "\n")


def _stored_columns(result: Path) -> list[str]:
    with suppress(OSError, LookupError, TypeError), result.open("rb") as file:
        table = json_object(file)["table"]
        return [*table[0]] if isinstance(table, list) else [one["name"] for one in table["value"]]
    return []


def _is_report(file: BufferedReader) -> bool:
    head = file.read(HEAD)
    return _GENERATOR in head or all(mark in head for mark in _REPORT_MARKS)


def tsv_rows(file: BufferedReader) -> Iterator[list[str]]:
    """The rows of a file that may hold anything. One that cannot be read is empty, and the last."""
    with TextIOWrapper(file, "utf-8", errors="replace", newline="") as text:
        try:
            yield from csv.reader(text, delimiter="\t")
        except csv.Error:
            yield []


def json_object(file: BufferedReader) -> dict[str, Any]:
    """The object in a file that may hold anything, or an empty one."""
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.load(file), dict):
            return document
    return {}


def _is_multiqc(plot: str, file: BufferedReader) -> bool:
    content = json_object(file)
    return str(content.get("id")).startswith("labelsift") and content.get("plot_type") == plot


WRITERS: dict[str, Callable[[Findings], str]] = {
    TABLE: samples_tsv,
    storage.FILE_NAME: storage.result_json,
    REPORT: report_html,
    MULTIQC: section_json,
}
#: Every file of an output folder. The first key of any ``result.json`` names its format.
RECOGNISERS: dict[str, Recogniser] = {
    TABLE: _is_table,
    storage.FILE_NAME: lambda file: bool(_RESULT.match(file.read(HEAD))),
    REPORT: _is_report,
    MULTIQC: partial(_is_multiqc, "table"),
    MULTIQC_STATUS: partial(_is_multiqc, "generalstats"),
}
