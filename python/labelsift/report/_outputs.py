"""The four files of an output folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from labelsift._errors import InputError
from labelsift.model._result import Result
from labelsift.report import _storage as storage
from labelsift.report._multiqc import multiqc_json
from labelsift.report._page import report_html
from labelsift.report._spreadsheet import samples_tsv
from labelsift.runtime._atomic import check_writable, write_together

TABLE = "samples.tsv"
REPORT = "report.html"
WRITERS = {
    TABLE: samples_tsv,
    storage.FILE_NAME: storage.result_json,
    REPORT: report_html,
    "labelsift_mqc.json": multiqc_json,
}


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder that cannot take the outputs, or where they would replace a user's file."""
    check_writable([folder / name for name in WRITERS], inputs)
    table = Path(os.path.realpath(folder / TABLE))
    # Sample sheets often bear this name too, and one that was read by other means, or not at all,
    # is not among the inputs.
    if table.exists() and not _is_our_table(table):
        raise InputError(f"{folder / TABLE} was not written by labelsift; write elsewhere")


def render(result: Result, folder: Path) -> dict[Path, bytes]:
    """The content of each output file."""
    return {
        folder / name: writer(result).encode(errors="backslashreplace")
        for name, writer in WRITERS.items()
    }


def write_outputs(result: Result, folder: Path) -> list[Path]:
    """Write the four files, all or none."""
    check_folder(folder, result.sources)
    files = render(result, folder)
    write_together(files, result.sources)
    return list(files)


def _is_our_table(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline()
    return not header or (b"verdict" in header and b"suggested_label" in header)
