"""``summary.tsv``: a row for each study of an audit."""

from collections.abc import Mapping, Sequence

from labelsift.audit._job import Job, Outcome
from labelsift.report._findings import KINDS
from labelsift.report._outputs import REPORT
from labelsift.report._spreadsheet import tsv

SUMMARY = "summary.tsv"
_COUNTS = ("samples", *KINDS, "unassessed")


def summary_tsv(jobs: Sequence[Job], outcomes: Mapping[str, Outcome]) -> str:
    """In the manifest's order. A failed study has its cause under ``message``, and no counts."""
    counts = [name.replace(" ", "_") for name in _COUNTS]
    header = ["study", "status", *counts, "suspects", "message", "report"]
    return tsv([header, *(_row(job, outcomes[job.name]) for job in jobs)])


def _row(job: Job, outcome: Outcome) -> list[object]:
    counts = [outcome.counts.get(name) for name in _COUNTS]
    report = "" if outcome.status == "failed" else f"{job.folder.name}/{REPORT}"
    suspects = ", ".join(outcome.suspects)
    return [job.name, outcome.status, *counts, suspects, outcome.message, report]
