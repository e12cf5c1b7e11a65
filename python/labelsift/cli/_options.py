"""Options that several subcommands share."""

from pathlib import Path

import click

from labelsift.detectors import METHODS

#: Unchecked here: the readers and writers name the cause better.
PATH = click.Path(path_type=Path, readable=False)

method = click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default="posterior",
    metavar="NAME",
    help=f"One of {', '.join(METHODS)}. The first is the default.",
)
assignments = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=VALUE",
    help="A setting of the method, such as classifier=knn. May be repeated; "
    "`labelsift detect --list-settings` shows them all.",
)
expected_error_rate = click.option(
    "--expected-error-rate",
    type=float,
    metavar="R",
    help="The share of labels that you expect to be wrong, if it is more than a few in a hundred.",
)
seed = click.option(
    "--seed", type=int, default=0, metavar="N", help="Recorded; no built-in method is random."
)
fail_on_suspects = click.option(
    "--fail-on-suspects",
    is_flag=True,
    help="Exit with status 1 on a mislabelled sample, a duplicate, or a sex or subject mismatch.",
)
out = click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Write samples.tsv, result.json, report.html and labelsift_mqc.json here.",
)
