"""``labelsift detect``."""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import labelsift as ls
from labelsift.cli import _options as options
from labelsift.cli._console import SUSPECTS_FOUND, say
from labelsift.cli._options import configured, option, printing, repeated
from labelsift.detectors import METHODS

#: The options that ``labelsift.detect`` takes as they are.
_PASSED_ON = ("subject", "sex", "ignore", "expect", "genotypes", "scale", "expected_error_rate")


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
@option(
    "--samples FILE",
    "The sample sheet, unless EXPRESSION holds its own (GEO, GCT 1.3, h5ad, Excel). "
    "A second one, such as the donors', is joined to it.",
    multiple=True,
)
@option("--tx2gene FILE", "A table of transcripts and their genes, by which the rows are summed.")
@repeated("--label COLUMN", "Check this column, and only the others that are named.")
@options.out
@repeated("--batch COLUMN", "A nuisance factor.")
@option("--subject COLUMN", "The patient or donor of each sample.")
@option("--sex COLUMN", "Recorded sex, to compare with XIST and Y genes.")
@repeated("--ignore COLUMN", "Leave it out.")
@repeated(
    "--assay NAME=FILE",
    "A further assay of the same samples, such as protein=lfq.tsv.",
    callback=_assays,
)
@repeated(
    "--expect GENE[:low:CLASS|:high:CLASS]",
    "A gene that should follow the labels, such as Chd8:low:het.",
)
@option("--genotypes FILE", "A comparison of the samples' genotypes, such as somalier's pairs.tsv.")
@option(
    "--reference FILE", "The matrix of an earlier study with the same columns, which is trusted."
)
@option("--reference-samples FILE", "The reference's sample sheet.")
@option("--title TEXT", "The heading of the report.", default="")
@option(
    "--scale NAME",
    "What the values are: auto (the default), counts, tpm, intensity, ratio, log, "
    "log-ratio, ct, log-or-ct or beta.",
    default="auto",
)
@options.method
@options.assignments
@printing(
    "--list-settings",
    "Show each method's settings with their defaults, and exit.",
    lambda: "\n".join(map(options.describe, METHODS)),
)
@options.expected_error_rate
@option("--threads N", "Default: every core.", type=int)
@options.seed
@options.fail_on_suspects
@options.strict
@option("--progress/--no-progress", "Default: shown only on a terminal.", default=None)
@click.pass_context
def detect(context: click.Context, /, **given: Any) -> None:
    """Check a sample sheet against EXPRESSION, a matrix file or a folder of per-sample files.

    With no --label, every column of the sheet is given a role, and all are checked together.

    \b
    Example:
      labelsift detect expression.tsv.gz --samples samples.tsv --out results/
    """
    from labelsift.report._outputs import REPORT, check_folder
    from labelsift.report._terminal import summary

    out: Path | None = given["out"]
    method = configured(given["method"], given["set"])
    how = {"n_jobs": given["threads"], "progress": given["progress"]}
    if given["reference_samples"] and not given["reference"]:
        raise click.UsageError("--reference-samples needs --reference")
    if out:
        files = [*given.values(), *given["samples"], *given["assay"].values()]
        check_folder(out, [file for file in files if isinstance(file, Path) and file is not out])
    read: Any = partial(ls.read_study, **how)
    labels, batch = list(given["label"]) or None, list(given["batch"]) or None
    study = read(given["expression"], given["samples"], label=labels, tx2gene=given["tx2gene"])
    reference = given["reference"] and read(given["reference"], given["reference_samples"])
    if out:
        check_folder(out, [*study.sources, *(reference.sources if reference else ())])
    how |= {name: given[name] for name in _PASSED_ON}
    how |= {"assays": given["assay"], "random_state": given["seed"]}
    result = ls.detect(study, method=method, batch=batch, reference=reference, **how)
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
