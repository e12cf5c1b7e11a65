"""The ``labelsift`` command. NumPy and pandas load inside the subcommands, so help is instant."""

import click

import labelsift as ls
from labelsift.cli._audit import audit
from labelsift.cli._console import Group
from labelsift.cli._correct import correct
from labelsift.cli._demo import demo
from labelsift.cli._detect import detect
from labelsift.cli._options import printing


@click.group(
    cls=Group,
    commands=[audit, correct, demo, detect],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@printing("--version", "Show the version and exit.", lambda: f"labelsift {ls.__version__}")
def main() -> None:
    """Find mislabelled samples in gene-expression studies.

    Exit status: 0 ran, 1 stopped by --fail-on-suspects or --strict, 2 bad input or usage.
    """
