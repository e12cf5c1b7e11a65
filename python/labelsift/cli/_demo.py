"""``labelsift demo``."""

import hashlib
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

import labelsift as ls
from labelsift.cli import _options as options
from labelsift.cli._console import say
from labelsift.runtime._writing import check_replaceable, has_digest, write_together

#: The inputs go in a subfolder, as the sheet and the table of results are both samples.tsv.
INPUT_FOLDER = "input"
#: The SHA-256 of each input as earlier releases wrote it.
RELEASED_INPUTS = {
    "expression.tsv": ["57b4b2c717f7417c537113fe8859eb2bd6402109405146154174949841486666"],
    "samples.tsv": ["4f7a708eb5a83b3dd8e38446e49eb3f0abdcf6480066d98ef96f752b68d09a11"],
}


@click.command(short_help="Check a small made-up study with a planted swap.")
@options.out
def demo(out: Path | None) -> None:
    """Make a small study in which two tubes were exchanged, and check it.

    With --out, the study's own two files are written too, in DIR/input.
    """
    from labelsift.cli._demo_study import SWAPPED, demo_files, demo_study
    from labelsift.model._findings import InputFile
    from labelsift.report._outputs import REPORT, check_folder, render
    from labelsift.report._terminal import summary

    study = demo_study()
    result, command = ls.detect(study), "labelsift demo"
    if out:
        inputs = {out / INPUT_FOLDER / name: data for name, data in demo_files(study).items()}
        digests = {path: hashlib.sha256(data).hexdigest() for path, data in inputs.items()}
        made = tuple(InputFile(path.name, len(inputs[path]), digests[path]) for path in inputs)
        expression, samples = (shlex.quote(str(path)) for path in inputs)
        command = f"labelsift detect {expression} --samples {samples} --out {shlex.quote(str(out))}"
        stored = "labelsift detect expression.tsv --samples samples.tsv"
        origin = replace(result.provenance, study="demo", inputs=made, command=stored)
        files = render(replace(result, provenance=origin), out) | inputs
        check_folder(out, [])
        # A study's files bear no mark of ours, so only an exact copy is taken for an earlier one.
        for path, digest in digests.items():
            ours = [digest, *RELEASED_INPUTS.get(path.name, [])]
            check_replaceable(path, partial(has_digest, ours))
        write_together(files, [])
    say(f"In this made-up study, the tubes of {' and '.join(SWAPPED)} were exchanged.\n")
    say(summary(result, command))
    if out:
        say(f"Report: {out / REPORT}")
        say(f"To repeat it: {command}")
