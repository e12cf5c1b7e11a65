"""The four files of an output folder."""

from collections.abc import Iterable
from pathlib import Path

from labelsift.model._result import Result
from labelsift.report import _ownership as ownership
from labelsift.report import _storage as storage
from labelsift.report._multiqc import multiqc_json
from labelsift.report._page import report_html
from labelsift.report._spreadsheet import samples_tsv
from labelsift.runtime._atomic import check_writable, write_together
from labelsift.runtime._replacing import check_replaceable

TABLE = "samples.tsv"
REPORT = "report.html"
MULTIQC = "labelsift_mqc.json"
WRITERS = {
    TABLE: samples_tsv,
    storage.FILE_NAME: storage.result_json,
    REPORT: report_html,
    MULTIQC: multiqc_json,
}
RECOGNISERS = {
    TABLE: ownership.is_table,
    storage.FILE_NAME: ownership.is_result,
    REPORT: ownership.is_report,
    MULTIQC: ownership.is_multiqc_section,
}


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder that cannot take the outputs, or where they would replace a user's file."""
    check_writable([folder / name for name in WRITERS], inputs)
    for name in WRITERS:
        check_replaceable(folder / name, RECOGNISERS[name])


def result_files(path: Path) -> list[Path]:
    """A stored result, given as its file or its folder, and the outputs that go with it."""
    folders = [path] if path.is_dir() else [path.parent, path.resolve().parent]
    return [path, *(folder / name for folder in folders for name in WRITERS)]


def render(result: Result, folder: Path) -> dict[Path, bytes]:
    """The content of each output file."""
    return {
        folder / name: writer(result).encode(errors="backslashreplace")
        for name, writer in WRITERS.items()
    }


def write_outputs(result: Result, folder: Path) -> list[Path]:
    """Write the four files, all or none."""
    files = render(result, folder)
    check_folder(folder, result.sources)
    write_together(files, result.sources)
    return list(files)
