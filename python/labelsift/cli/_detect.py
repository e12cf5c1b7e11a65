"""``labelsift detect``."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from labelsift.cli import _options as options
from labelsift.cli._console import SUSPECTS_FOUND, say
from labelsift.cli._method_settings import configured, describe
from labelsift.detectors import METHODS

#: The options that ``labelsift.detect`` takes as they are.
_PASSED_ON = (
    "subject",
    "sex",
    "ignore",
    "assays",
    "expect",
    "genotypes",
    "scale",
    "expected_error_rate",
)


def _list_settings(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        say("\n".join(map(describe, METHODS)))
        context.exit()


def _assays(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Path]:
    parts = [each.partition("=") for each in given]
    assays = {name.strip(): Path(path) for name, _, path in parts if name.strip() and path}
    if len(assays) < len(given):
        raise click.BadParameter("give each as NAME=FILE, under a name of its own")
    return assays


def _command(context: click.Context, *, with_folders: bool) -> str:
    """The command as it could be typed again. Results are passed on, and so hold no folders."""

    def typed(value: object) -> str:
        if not isinstance(value, Path):
            return str(value)
        name = str(value) if with_folders else value.name
        return f"./{name}" if name.startswith("-") else name

    words = ["labelsift", "detect"]
    for parameter in context.command.params:
        if context.get_parameter_source(str(parameter.name)) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[str(parameter.name)]
        if isinstance(value, dict):
            value = tuple(f"{name}={typed(path)}" for name, path in value.items())
        for each in value if isinstance(value, tuple) else [value]:
            option = parameter.secondary_opts[:1] if each is False else parameter.opts[:1]
            words += option if isinstance(parameter, click.Option) else []
            words += [] if isinstance(each, bool) else [typed(each)]
    return shlex.join(words)


@click.command(short_help="Check the sample sheet of one study.")
@click.argument("expression", type=options.PATH)
@click.option(
    "--samples",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="The sample sheet, unless EXPRESSION holds its own (GEO, GCT 1.3, h5ad, Excel). "
    "A second one, such as the donors', is joined to it.",
)
@click.option(
    "--tx2gene",
    type=options.PATH,
    metavar="FILE",
    help="A table of transcripts and their genes, by which the rows are summed.",
)
@click.option(
    "--label",
    multiple=True,
    metavar="COLUMN",
    help="Check this column, and only the others that are named. May be repeated.",
)
@options.out
@click.option(
    "--batch", multiple=True, metavar="COLUMN", help="A nuisance factor. May be repeated."
)
@click.option("--subject", metavar="COLUMN", help="The patient or donor of each sample.")
@click.option("--sex", metavar="COLUMN", help="Recorded sex, to compare with XIST and Y genes.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave it out. May be repeated.")
@click.option(
    "--assay",
    "assays",
    multiple=True,
    metavar="NAME=FILE",
    callback=_assays,
    help="A further assay of the same samples, such as protein=lfq.tsv. May be repeated.",
)
@click.option(
    "--expect",
    multiple=True,
    metavar="GENE[:low:CLASS|:high:CLASS]",
    help="A gene that should follow the labels, such as Chd8:low:het. May be repeated.",
)
@click.option(
    "--genotypes",
    type=options.PATH,
    metavar="FILE",
    help="A comparison of the samples' genotypes, such as somalier's pairs.tsv.",
)
@click.option(
    "--reference",
    type=options.PATH,
    metavar="FILE",
    help="The matrix of an earlier study with the same columns, which is trusted.",
)
@click.option(
    "--reference-samples", type=options.PATH, metavar="FILE", help="The reference's sample sheet."
)
@click.option("--title", default="", metavar="TEXT", help="The heading of the report.")
@click.option(
    "--scale",
    default="auto",
    metavar="NAME",
    help="What the values are: auto (the default), counts, tpm, intensity, ratio, log, "
    "log-ratio, ct or beta.",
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
@options.strict
@click.option("--progress/--no-progress", default=None, help="Default: shown only on a terminal.")
@click.pass_context
def detect(context: click.Context, /, **given: Any) -> None:
    """Check a sample sheet against EXPRESSION, a matrix file or a folder of per-sample files.

    With no --label, every column of the sheet is given a role, and all are checked together.

    \b
    Example:
      labelsift detect expression.tsv.gz --samples samples.tsv --out results/
    """
    import labelsift as ls
    from labelsift.report._outputs import REPORT, check_folder
    from labelsift.report._terminal import summary

    out: Path | None = given["out"]
    method = configured(given["method"], given["assignments"])
    how = {"n_jobs": given["threads"], "progress": given["progress"]}
    if given["reference_samples"] and not given["reference"]:
        raise click.UsageError("--reference-samples needs --reference")
    if out:
        files = [*given.values(), *given["samples"], *given["assays"].values()]
        check_folder(out, [file for file in files if isinstance(file, Path) and file is not out])
    labels = list(given["label"]) or None
    study = ls.read_study(
        given["expression"], given["samples"], label=labels, tx2gene=given["tx2gene"], **how
    )
    reference = given["reference"] and ls.read_study(
        given["reference"], given["reference_samples"], **how
    )
    if out:
        check_folder(out, [*study.sources, *(reference.sources if reference else ())])
    result = ls.detect(
        study,
        method=method,
        batch=list(given["batch"]) or None,
        reference=reference,
        random_state=given["seed"],
        **{name: given[name] for name in _PASSED_ON},
        **how,
    )
    command = _command(context, with_folders=False)
    provenance = replace(result.provenance, command=command, title=given["title"])
    result = replace(result, provenance=provenance)
    try:
        if out:
            result.write(out)
    finally:
        # Even when the disk has filled up meanwhile, the findings need not be lost.
        say(summary(result, _command(context, with_folders=True)))
    if out:
        say(f"Report: {out / REPORT}")
    if options.stops_pipeline(result.status, given):
        context.exit(SUSPECTS_FOUND)
