"""``summary.tsv``: a row for each study of an audit."""

from collections.abc import Iterable, Mapping, Sequence
from io import BufferedReader
from pathlib import Path

from labelsift.audit._task import COUNTED_FLAGS, StudyRun, Task
from labelsift.report._outputs import REPORT
from labelsift.report._ownership import tsv_rows
from labelsift.report._spreadsheet import tsv
from labelsift.runtime._atomic import check_writable
from labelsift.runtime._replacing import check_replaceable

SUMMARY = "summary.tsv"
_COUNTS = ("samples", *COUNTED_FLAGS, "unassessed", "repairs")
_HEADER = (
    *("study", "status", "check_status", "caught_share"),
    *(*_COUNTS, "suspects", "message", "report"),
)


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
    return tsv([_HEADER, *(_row(task, runs[task.name]) for task in tasks)])


def _row(task: Task, run: StudyRun) -> list[object]:
    counts = [run.counts.get(name) for name in _COUNTS]
    report = "" if run.status == "failed" else f"{task.folder.name}/{REPORT}"
    answer = [task.name, run.status, run.check_status, run.caught_share]
    return [*answer, *counts, ", ".join(run.suspects), run.message, report]
