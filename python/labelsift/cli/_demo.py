"""``labelsift demo``."""

import shlex
from pathlib import Path

import click

from labelsift.cli import _options as options
from labelsift.cli._console import say

#: The inputs go in a subfolder, as the sheet and the table of results are both samples.tsv.
INPUT_FOLDER = "input"


@click.command(short_help="Check a small made-up study with a planted swap.")
@options.out
def demo(out: Path | None) -> None:
    """Make a small study in which two tubes were exchanged, and check it.

    With --out, the study's own two files are written too, in DIR/input.
    """
    import labelsift as ls
    from labelsift.cli._demo_study import LABEL, SWAPPED, demo_files, demo_study
    from labelsift.report._outputs import REPORT, check_folder, render
    from labelsift.runtime._atomic import write_together

    study = demo_study()
    result = ls.detect(study)
    if out:
        inputs = {out / INPUT_FOLDER / name: data for name, data in demo_files(study).items()}
        check_folder(out, [])
        others = [path for path in inputs if path.is_file() and path.read_bytes() != inputs[path]]
        write_together(render(result, out) | inputs, others)
    say(f"In this made-up study, the tubes of {' and '.join(SWAPPED)} were exchanged.\n")
    say(result.summary())
    if out:
        expression, samples = (shlex.quote(str(path)) for path in inputs)
        say(f"Report: {out / REPORT}")
        say(f"To repeat it: labelsift detect {expression} --samples {samples} --label {LABEL}")
