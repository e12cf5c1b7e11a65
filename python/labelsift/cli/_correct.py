"""``labelsift correct``."""

import filecmp
import stat
from pathlib import Path
from typing import Any

import click

import labelsift as ls
from labelsift._errors import InputError
from labelsift._text import printable
from labelsift.cli import _options as options
from labelsift.cli._console import say
from labelsift.cli._options import option, repeated
from labelsift.runtime._writing import write_new

TEXT_SUFFIXES = ("", ".csv", ".tab", ".tsv", ".txt")


@click.command(short_help="Write a sample sheet with the safe repairs applied.")
@click.argument("result_path", metavar="RESULT", type=options.PATH)
@option(
    "--samples FILE", "The sample sheet that was checked, or the file that holds it.", required=True
)
@option("--out FILE", "The new sheet.", required=True)
@repeated(
    "--accept N|sure",
    "A repair that you have confirmed, by its number, or all that have a probability above "
    "0.9 and no rival.",
)
@repeated(
    "--exchange A B",
    "Two tubes that you have confirmed were exchanged. All that describes the specimens "
    "moves with them.",
    nargs=2,
)
@option("--drop", "Leave the samples with a wrong label out instead.")
@option("--label COLUMN", "Mend only this label.")
@repeated("--keep SAMPLE", "A suspect whose record is confirmed, to be left as it is.")
@option("--force", "Replace an existing file, unless it is an input.")
def correct(result_path: Path, samples: Path, out: Path, force: bool, **given: Any) -> None:
    """Write a new sample sheet from RESULT, a result.json or its folder.

    Each safe repair is applied to the columns that were checked, and to those that follow from
    them. The others are listed by number, for --accept. Old values are kept in <column>_original,
    and every other cell stays as typed.

    Relabelling on expression alone inflates later differential expression and accuracy. Confirm
    by records or genotype, and report your analysis both ways.
    """
    from labelsift.correction import planned
    from labelsift.io._rewrite import corrected_sheet, corrected_suffix, sheet_rows
    from labelsift.model._mending import Request, checked_cells
    from labelsift.report._outputs import result_files
    from labelsift.report._terminal import mending_lines

    result, suffix = ls.Result.load(result_path), corrected_suffix(samples)
    is_text = out.suffix.lower() in TEXT_SUFFIXES and suffix != ".xlsx"
    if not (is_text or out.name.lower().endswith(suffix.lower())):
        raise InputError(f"the new sheet keeps the old one's format, so --out must end in {suffix}")
    names = result.table.index.tolist()
    old, key, rows = sheet_rows(samples, names, [each.label for each in result.assessments])
    checked = checked_cells(result, old.columns)
    given["accept"] = [int(each) if each.isdecimal() else each for each in given["accept"]]
    request = Request(**given)
    plan = planned(result, old, key, rows, request)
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
    marks = [(file.size, file.sha256) for file in result.provenance.inputs if not is_copy]
    inputs, mode = [samples, *result_files(result_path)], stat.S_IMODE(samples.stat().st_mode)
    write_new(out, sheet, inputs, fingerprints=marks, force=force, mode=mode)
    # The same command, which may replace what this one wrote. A path must not read as an option.
    again = ["labelsift", "correct", "./" * str(result_path).startswith("-") + str(result_path)]
    again += ["--samples", str(samples), "--out", str(out), "--force", *["--drop"] * request.drop]
    named = {"--accept": request.accept, "--keep": request.keep}
    named |= {"--label": [request.label]} if request.label else {}
    again += [word for name, own in named.items() for k in own for word in (name, str(k))]
    again += [word for pair in request.exchange for word in ("--exchange", *pair)]
    say("\n".join(map(printable, [*notes, *mending_lines(result, plan, out, again)])))
