"""The files of an output folder."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from labelsift.model._findings import Findings
from labelsift.report import _ownership as ownership
from labelsift.report import _storage as storage
from labelsift.report._multiqc import section_json, status_json
from labelsift.report._page import report_html
from labelsift.report._spreadsheet import samples_tsv
from labelsift.runtime._writing import Recogniser, check_replaceable, check_writable, write_together

TABLE = "samples.tsv"
REPORT = "report.html"
MULTIQC = "labelsift_mqc.json"
#: Beside the four outputs, as MultiQC takes a section and General Statistics from separate files.
MULTIQC_STATUS = "labelsift_status_mqc.json"
WRITERS: dict[str, Callable[[Findings], str | bytes]] = {
    TABLE: samples_tsv,
    storage.FILE_NAME: storage.result_json,
    REPORT: report_html,
    MULTIQC: section_json,
}
#: Every file of an output folder.
RECOGNISERS: dict[str, Recogniser] = {
    TABLE: ownership.is_table,
    storage.FILE_NAME: ownership.is_result,
    REPORT: ownership.is_report,
    MULTIQC: ownership.is_multiqc_section,
    MULTIQC_STATUS: ownership.is_multiqc_status,
}


def check_folder(folder: Path, inputs: Iterable[Path], result: Findings | None = None) -> None:
    """Refuse a folder that cannot take the outputs, or where they would replace a user's file.

    Call it before long work. :func:`render` calls it again, with the ``result``.
    """
    check_writable([folder / name for name in RECOGNISERS], inputs)
    is_table = partial(
        ownership.is_table, coming=None if result is None else [*result.table.columns]
    )
    for name, recognise in (RECOGNISERS | {TABLE: is_table}).items():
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
    return {
        folder / name: text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
        for name, text in contents.items()
    }


def write_outputs(result: Findings, folder: Path) -> list[Path]:
    """Write every file or none, and return the four outputs."""
    write_together(render(result, folder), result.sources)
    return [folder / name for name in WRITERS]
