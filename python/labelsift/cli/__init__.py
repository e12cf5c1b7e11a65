"""The ``labelsift`` command. NumPy and pandas load inside the subcommands, so help is instant."""

import click

from labelsift.cli._audit import audit
from labelsift.cli._console import Group
from labelsift.cli._correct import correct
from labelsift.cli._demo import demo
from labelsift.cli._detect import detect


def _print_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        from labelsift import __version__

        click.echo(f"labelsift {__version__}")
        context.exit()


@click.group(
    cls=Group,
    commands=[audit, correct, demo, detect],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Find mislabelled samples in gene-expression studies.

    Exit status: 0 ran, 1 stopped by --fail-on-suspects or --strict, 2 bad input or usage.
    """
