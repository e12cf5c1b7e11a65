"""``labelsift detect``."""

from pathlib import Path
from typing import Any

import click

from labelsift.cli import _options as options
from labelsift.cli._console import SUSPECTS_FOUND, say
from labelsift.cli._method_settings import configured, describe
from labelsift.detectors import METHODS


def _list_settings(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        say("\n".join(map(describe, METHODS)))
        context.exit()


@click.command(short_help="Check the labels of one study.")
@click.argument("expression", type=options.PATH)
@click.option(
    "--samples",
    type=options.PATH,
    metavar="FILE",
    help="The sample sheet, unless EXPRESSION holds its own (GEO, GCT 1.3, h5ad, Excel).",
)
@click.option("--label", multiple=True, metavar="COLUMN", help="What to check. May be repeated.")
@options.out
@click.option(
    "--batch", multiple=True, metavar="COLUMN", help="A nuisance factor. May be repeated."
)
@click.option("--subject", metavar="COLUMN", help="The patient or donor of each sample.")
@click.option("--sex", metavar="COLUMN", help="Recorded sex, to compare with XIST and Y genes.")
@click.option(
    "--scale",
    default="auto",
    metavar="NAME",
    help="What the values are: auto (the default), counts, tpm, intensity, ratio, log or "
    "log-ratio.",
)
@options.method
@options.assignments
@click.option(
    "--list-settings",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_settings,
    help="Show each method's settings with their defaults, and exit.",
)
@options.expected_error_rate
@click.option("--threads", type=int, metavar="N", help="Default: every core.")
@options.seed
@options.fail_on_suspects
@click.option("--progress/--no-progress", default=None, help="Default: shown only on a terminal.")
@click.pass_context
def detect(context: click.Context, /, **given: Any) -> None:
    """Check the labels of the study in EXPRESSION, a matrix file or a folder of per-sample files.

    \b
    Example:
      labelsift detect expression.tsv.gz --samples samples.tsv --label condition --out results/
    """
    import labelsift as ls
    from labelsift.report._outputs import REPORT, check_folder

    out: Path | None = given["out"]
    method = configured(given["method"], given["assignments"])
    how = {"n_jobs": given["threads"], "progress": given["progress"]}
    if out:
        check_folder(out, filter(None, [given["expression"], given["samples"]]))
    labels = list(given["label"]) or None
    study = ls.read_study(given["expression"], given["samples"], label=labels, **how)
    if out:
        check_folder(out, study.sources)
    result = ls.detect(
        study,
        method=method,
        batch=list(given["batch"]) or None,
        random_state=given["seed"],
        **{name: given[name] for name in ("subject", "sex", "scale", "expected_error_rate")},
        **how,
    )
    try:
        if out:
            result.write(out)
    finally:
        # Even when the disk has filled up meanwhile, the findings need not be lost.
        say(result.summary())
    if out:
        say(f"Report: {out / REPORT}")
    if given["fail_on_suspects"] and result.has_suspects:
        context.exit(SUSPECTS_FOUND)
