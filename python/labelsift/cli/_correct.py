"""``labelsift correct``."""

from pathlib import Path

import click

from labelsift._errors import InputError
from labelsift._text import printable
from labelsift.cli import _options as options
from labelsift.cli._console import say

TEXT_SUFFIXES = ("", ".csv", ".tab", ".tsv", ".txt")


@click.command(short_help="Write a sample sheet with the sure repairs applied.")
@click.argument("result_path", metavar="RESULT", type=options.PATH)
@click.option(
    "--samples",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="The sample sheet that was checked, or the file that holds it.",
)
@click.option("--out", type=options.PATH, required=True, metavar="FILE", help="The new sheet.")
@click.option(
    "--exchange",
    "exchanges",
    nargs=2,
    multiple=True,
    metavar="A B",
    help="Two tubes that you have confirmed were exchanged. All that describes the specimens "
    "moves with them. May be repeated.",
)
@click.option("--drop", is_flag=True, help="Leave the samples with a wrong label out instead.")
@click.option("--label", metavar="COLUMN", help="Mend only this label.")
@click.option(
    "--keep",
    multiple=True,
    metavar="SAMPLE",
    help="A suspect whose record is confirmed, to be left as it is. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace an existing file, unless it is an input.")
def correct(
    result_path: Path,
    samples: Path,
    out: Path,
    exchanges: list[tuple[str, str]],
    drop: bool,
    label: str | None,
    keep: list[str],
    force: bool,
) -> None:
    """Write a new sample sheet from RESULT, a result.json or its folder.

    Each repair with a probability above 0.9 and no rival is applied to the columns that were
    checked, and to those that follow from them. Old values are kept in <column>_original, and
    every other cell stays as typed.

    Relabelling on expression alone inflates later differential expression and accuracy. Confirm
    by records or genotype, and report your analysis both ways.
    """
    from labelsift._result import Result
    from labelsift.io._files import read_sheet
    from labelsift.io._rewrite import corrected_sheet, corrected_suffix
    from labelsift.model._findings import GROUP_FROM_NAMES
    from labelsift.model._mending import checked_cells, mending
    from labelsift.report._mending import mending_lines
    from labelsift.report._outputs import result_files
    from labelsift.runtime._replacing import write_new

    result = Result.load(result_path)
    _check_suffix(out, corrected_suffix(samples))
    checked = checked_cells(result)
    on_file = read_sheet(samples, list(checked)).columns
    columns = {*checked, *on_file} - ({GROUP_FROM_NAMES} - set(on_file))
    plan = mending(result, columns, exchanges=exchanges, keep=keep, label=label, drop=drop)
    sheet, notes = corrected_sheet(
        samples,
        [str(name) for name in result.table.index],
        checked=checked,
        copies={k: {str(a): str(b) for a, b in v.items()} for k, v in plan.copies.items()},
        values={k: {str(a): b for a, b in v.items()} for k, v in plan.values.items()},
        drop=list(map(str, plan.dropped)),
    )
    fingerprints = [(each.size, each.sha256) for each in result.provenance.inputs]
    write_new(
        out, sheet, [samples, *result_files(result_path)], fingerprints=fingerprints, force=force
    )
    say("\n".join(map(printable, [*notes, *mending_lines(result, plan, exchanges, out)])))


def _check_suffix(out: Path, suffix: str) -> None:
    """The new sheet has the old one's format, which its name must not belie."""
    both_text = suffix.lower() in TEXT_SUFFIXES and out.suffix.lower() in TEXT_SUFFIXES
    if not (both_text or out.name.lower().endswith(suffix.lower())):
        raise InputError(f"the new sheet keeps the old one's format, so --out must end in {suffix}")
