"""``labelsift correct``."""

import filecmp
import stat
from pathlib import Path

import click

from labelsift._errors import InputError
from labelsift._text import printable
from labelsift.cli import _options as options
from labelsift.cli._console import say

TEXT_SUFFIXES = ("", ".csv", ".tab", ".tsv", ".txt")


@click.command(short_help="Write a sample sheet with the safe repairs applied.")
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
    "--accept",
    multiple=True,
    metavar="N|sure",
    help="A repair that you have confirmed, by its number, or all that have a probability above "
    "0.9 and no rival. May be repeated.",
)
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
    accept: list[str],
    exchanges: list[tuple[str, str]],
    drop: bool,
    label: str | None,
    keep: list[str],
    force: bool,
) -> None:
    """Write a new sample sheet from RESULT, a result.json or its folder.

    Each safe repair is applied to the columns that were checked, and to those that follow from
    them. The others are listed by number, for --accept. Old values are kept in <column>_original,
    and every other cell stays as typed.

    Relabelling on expression alone inflates later differential expression and accuracy. Confirm
    by records or genotype, and report your analysis both ways.
    """
    from labelsift._result import Result
    from labelsift.correction import planned
    from labelsift.io._rewrite import corrected_sheet, corrected_suffix, sheet_rows
    from labelsift.model._mending import Request, checked_cells
    from labelsift.report._mending import mending_lines
    from labelsift.report._outputs import result_files
    from labelsift.runtime._replacing import write_new

    result, suffix = Result.load(result_path), corrected_suffix(samples)
    is_text = out.suffix.lower() in TEXT_SUFFIXES and suffix != ".xlsx"
    if not (is_text or out.name.lower().endswith(suffix.lower())):
        raise InputError(f"the new sheet keeps the old one's format, so --out must end in {suffix}")
    names = result.table.index.tolist()
    old, key, rows = sheet_rows(samples, names, [each.label for each in result.assessments])
    checked = checked_cells(result, old.columns)
    accepted = [int(each) if each.isdecimal() else each for each in accept]
    plan = planned(result, old, key, rows, Request(accepted, exchanges, keep, label, drop))
    sheet, notes = corrected_sheet(
        samples,
        list(map(str, names)),
        checked=checked,
        copies={k: {str(a): str(b) for a, b in v.items()} for k, v in plan.copies.items()},
        values={k: {str(a): b for a, b in v.items()} for k, v in plan.values.items()},
        drop=list(map(str, plan.dropped)),
        compress=not is_text,
    )
    # An unchanged copy from an earlier call is no input, although it has the sheet's fingerprint.
    is_copy = out.is_file() and filecmp.cmp(out, samples, shallow=False)
    write_new(
        out,
        sheet,
        [samples, *result_files(result_path)],
        fingerprints=[(each.size, each.sha256) for each in result.provenance.inputs if not is_copy],
        force=force,
        mode=stat.S_IMODE(samples.stat().st_mode),
    )
    # The same command, which may replace what this one wrote. A path must not read as an option.
    again = ["labelsift", "correct", "./" * str(result_path).startswith("-") + str(result_path)]
    again += ["--samples", str(samples), "--out", str(out), "--force", *["--drop"] * drop]
    given = {"--accept": accept, "--keep": keep, "--label": [label] if label else []}
    again += [word for option, words in given.items() for each in words for word in (option, each)]
    again += [word for pair in exchanges for word in ("--exchange", *pair)]
    say("\n".join(map(printable, [*notes, *mending_lines(result, plan, out, again)])))
