"""Options that several subcommands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from labelsift.detectors import METHODS
from labelsift.model._words import Status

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
    help="Exit with status 1 if the status is fail: a sample is mislabelled or duplicated.",
)
out = click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Write samples.tsv, result.json, report.html and the two files for MultiQC here.",
)
strict = click.option(
    "--strict", is_flag=True, help="Exit with status 1 unless the status is pass."
)


def stops_pipeline(status: Status, given: Mapping[str, Any]) -> bool:
    """Whether --fail-on-suspects or --strict calls for the exit status 1."""
    return bool(
        status != Status.PASS
        if given["strict"]
        else status == Status.FAIL and given["fail_on_suspects"]
    )
