"""``labelsift audit``."""

from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from labelsift._text import printable
from labelsift.cli import _options as options
from labelsift.cli._console import BAD_INPUT, SUSPECTS_FOUND, say
from labelsift.cli._options import configured, option
from labelsift.model._words import Status
from labelsift.runtime._writing import check_inputs_spared, write_together


@click.command(short_help="Check many studies, here or on a Dask cluster.")
@click.argument("manifest", type=options.PATH)
@option("--out DIR", "Gets summary.tsv, and a folder for each study.", required=True)
@option(
    "--workers N",
    "Studies checked at once on this machine. Default: one for each core.",
    type=click.IntRange(min=1),
)
@option(
    "--threads N",
    "Threads for each study. Default: the cores shared among the workers, or 1 on Dask.",
    type=click.IntRange(min=1),
)
@option("--scheduler ADDRESS", "Use the Dask cluster at this address.")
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
    from labelsift.audit._tables import SUMMARY, check_summary, read_manifest, summary_tsv
    from labelsift.audit._workers import run_locally, run_on_dask, share_cores
    from labelsift.report._outputs import RECOGNISERS

    shared = {"method": configured(given["method"], given["set"]), "random_state": given["seed"]}
    shared["expected_error_rate"] = given["expected_error_rate"]
    warn, runs = partial(say, err=True), {}
    tasks = read_manifest(manifest, out, shared, warn)
    inputs = [manifest, *(path for task in tasks for path in task.inputs)]
    check_summary(out / SUMMARY, inputs)
    check_inputs_spared([task.folder / name for task in tasks for name in RECOGNISERS], inputs)
    if given["scheduler"]:
        arriving = run_on_dask(tasks, given["scheduler"], given["threads"] or 1, warn)
    else:
        arriving = run_locally(tasks, *share_cores(len(tasks), given["workers"], given["threads"]))
    with closing(arriving):
        for run in arriving:
            runs[run.study] = run
            # A study that failed to run must not read like one whose status is fail.
            outcome = (run.check_status or "could not be run") + " (reused)" * (
                run.status == "reused"
            )
            say(printable(f"{run.study}: {outcome}. {run.message}"))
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
