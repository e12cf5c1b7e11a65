"""``summary.tsv``: a row for each study of an audit."""

from collections.abc import Mapping, Sequence

from labelsift.audit._task import StudyRun, Task
from labelsift.report._findings import KINDS
from labelsift.report._outputs import REPORT
from labelsift.report._spreadsheet import tsv

SUMMARY = "summary.tsv"
_COUNTS = ("samples", *KINDS, "unassessed")


def summary_tsv(tasks: Sequence[Task], runs: Mapping[str, StudyRun]) -> str:
    """In the manifest's order. A failed study has its cause under ``message``, and no counts."""
    counts = [name.replace(" ", "_") for name in _COUNTS]
    header = ["study", "status", *counts, "suspects", "message", "report"]
    return tsv([header, *(_row(task, runs[task.name]) for task in tasks)])


def _row(task: Task, run: StudyRun) -> list[object]:
    counts = [run.counts.get(name) for name in _COUNTS]
    report = "" if run.status == "failed" else f"{task.folder.name}/{REPORT}"
    suspects = ", ".join(run.suspects)
    return [task.name, run.status, *counts, suspects, run.message, report]
