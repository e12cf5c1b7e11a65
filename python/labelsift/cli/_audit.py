"""``labelsift audit``."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labelsift._text import printable
from labelsift.cli import _options as options
from labelsift.cli._console import BAD_INPUT, SUSPECTS_FOUND, say
from labelsift.cli._method_settings import configured
from labelsift.model._words import Status

if TYPE_CHECKING:
    from labelsift.audit._task import StudyRun, Task


@click.command(short_help="Check many studies, here or on a Dask cluster.")
@click.argument("manifest", type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="DIR",
    help="Gets summary.tsv, and a folder for each study.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Studies checked at once on this machine. Default: one for each core.",
)
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Threads for each study. Default: the cores shared among the workers, or 1 on Dask.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
@options.method
@options.assignments
@options.expected_error_rate
@options.seed
@options.fail_on_suspects
@options.strict
@click.pass_context
def audit(context: click.Context, /, manifest: Path, out: Path, **given: Any) -> None:
    """Check each study in MANIFEST, a table with a row for each.

    Its columns are expression and, where needed, study, samples, assays, label, batch, subject,
    sex, ignore and scale. Paths start from the manifest's folder.

    Run again, it reuses each result whose inputs and settings are unchanged. A bad study does not
    stop the others, but makes the exit status 2.
    """
    from labelsift.audit._manifest import read_manifest
    from labelsift.audit._summary import SUMMARY, check_summary, summary_tsv
    from labelsift.report._outputs import RECOGNISERS
    from labelsift.runtime._atomic import check_inputs_spared, write_together

    shared = {
        "method": configured(given["method"], given["assignments"]),
        "expected_error_rate": given["expected_error_rate"],
        "random_state": given["seed"],
    }
    tasks = read_manifest(manifest, out, shared, _warn)
    inputs = [manifest, *(path for task in tasks for path in task.inputs)]
    check_summary(out / SUMMARY, inputs)
    check_inputs_spared([task.folder / name for task in tasks for name in RECOGNISERS], inputs)
    runs = {}
    with closing(_start(tasks, given["scheduler"], given["workers"], given["threads"])) as arriving:
        for run in arriving:
            runs[run.study] = run
            say(printable(f"{run.study}: {_outcome(run)}. {run.message}"))
    summary = summary_tsv(tasks, runs).encode(errors="backslashreplace")
    check_summary(out / SUMMARY, inputs)
    write_together({out / SUMMARY: summary}, inputs)
    found = Counter(run.check_status for run in runs.values() if run.check_status)
    if found:
        say(f"Status: {', '.join(f'{found[word]:,} {word}' for word in Status if found[word])}.")
    statuses = Counter(run.status for run in runs.values())
    tally = ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))
    say(f"{tally}. Summary: {out / SUMMARY}")
    if statuses["failed"]:
        context.exit(BAD_INPUT)
    if any(options.stops_pipeline(status, given) for status in found):
        context.exit(SUSPECTS_FOUND)


def _outcome(run: "StudyRun") -> str:
    """A study that failed to run must not read like one whose status is fail."""
    if run.check_status is None:
        return "could not be run"
    return f"{run.check_status} (reused)" if run.status == "reused" else run.check_status


def _warn(text: str) -> None:
    say(text, err=True)


def _start(
    tasks: "Sequence[Task]", scheduler: str | None, workers: int | None, threads: int | None
) -> "Generator[StudyRun, None, None]":
    from labelsift.audit._cluster import run_on_dask
    from labelsift.audit._workers import run_locally, share_cores

    if scheduler:
        return run_on_dask(tasks, scheduler, threads or 1, _warn)
    return run_locally(tasks, *share_cores(len(tasks), workers, threads))
