"""``labelsift correct``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labelsift._errors import InputError
from labelsift._text import counted, printable
from labelsift.cli import _options as options
from labelsift.cli._console import say

if TYPE_CHECKING:
    from labelsift.model._result import Result

TEXT_SUFFIXES = ("", ".csv", ".tab", ".tsv", ".txt")


@click.command(short_help="Write a sample sheet with the suspects relabelled or dropped.")
@click.argument("result_path", metavar="RESULT", type=options.PATH)
@click.option(
    "--samples",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="The sample sheet that was checked, or the file that holds it.",
)
@click.option("--out", type=options.PATH, required=True, metavar="FILE", help="The new sheet.")
@click.option("--drop", is_flag=True, help="Leave the mislabelled samples out; do not relabel.")
@click.option("--label", metavar="COLUMN", help="The column to correct, if several were checked.")
@click.option(
    "--keep",
    multiple=True,
    metavar="SAMPLE",
    help="A suspect whose label the records confirm, to be left as it is. May be repeated.",
)
def correct(
    result_path: Path, samples: Path, out: Path, drop: bool, label: str | None, keep: list[str]
) -> None:
    """Write a new sample sheet from RESULT, a result.json or its folder.

    Mislabelled samples get their suggested label, or are dropped where there is none. Every other
    cell stays as typed, and the original labels are kept in a new column.

    Relabelling on expression alone inflates later differential expression and accuracy. Confirm
    by records or genotype, and report your analysis both ways.
    """
    from labelsift.io._rewrite import corrected_sheet, corrected_suffix
    from labelsift.model._result import Result
    from labelsift.report._storage import FILE_NAME
    from labelsift.report._wording import LIMITS
    from labelsift.runtime._atomic import write_together

    result = Result.load(result_path)
    assessment = result.assessment(label)
    changes = _changes(result, assessment.label, drop, keep)
    _check_suffix(out, corrected_suffix(samples))
    sheet, notes = corrected_sheet(
        samples,
        [str(name) for name in result.table.index],
        checked={assessment.label: result.table[f"{assessment.prefix}label"].tolist()},
        values={
            assessment.label: {name: new for name, (_, new) in changes.items() if new is not None}
        },
        drop=[name for name, (_, new) in changes.items() if new is None],
    )
    write_together({out: sheet}, [samples, result_path, result_path / FILE_NAME])
    if not assessment.informative:
        say(printable(f"Nothing can be told about these labels. {assessment.statement}"))
    for name, (old, new) in changes.items():
        say(printable(f"{name}: {old} -> {'dropped' if new is None else new}"))
    say(f"Wrote {out}, with {counted(len(changes))} changed. Its last column has the old labels.")
    for note in notes:
        say(printable(note))
    say("\n".join(f"Caution: {limit}" for limit in LIMITS))


def _check_suffix(out: Path, suffix: str) -> None:
    """The new sheet has the old one's format, which its name must not belie."""
    both_text = suffix.lower() in TEXT_SUFFIXES and out.suffix.lower() in TEXT_SUFFIXES
    if not (both_text or out.name.lower().endswith(suffix.lower())):
        raise InputError(f"the new sheet keeps the old one's format, so --out must end in {suffix}")


def _changes(
    result: "Result", label: str, drop: bool, keep: list[str]
) -> dict[str, tuple[Any, Any]]:
    """Each suspect's old label, and its new one or ``None``."""
    import pandas as pd

    import labelsift as ls

    prefix = result.assessment(label).prefix
    suspect = result.table[f"{prefix}verdict"] == "mislabelled"
    old = result.table.loc[suspect, f"{prefix}label"]
    new = ls.correct(result, label=label, action="drop" if drop else "relabel")[suspect]
    changes = {
        str(name): (before, None if pd.isna(after) else after)
        for name, before, after in zip(old.index, old, new, strict=True)
    }
    if unknown := [name for name in keep if name not in changes]:
        raise InputError(f"--keep {unknown[0]}: no mislabelled sample has that name")
    return {name: change for name, change in changes.items() if name not in keep}
