"""What ``labelsift correct`` did, and what it left."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelsift._text import counted, join_words, listing
from labelsift.model._findings import Findings
from labelsift.model._mending import ACCEPTABLE, Mending, Obstacle
from labelsift.model._repair import Repair
from labelsift.model._words import RepairKind, Status

CAUTION = (
    "Relabelling or dropping samples on expression alone inflates later differential expression "
    "and accuracy. Confirm each change by records or genotype, and report the analysis both with "
    "and without it."
)


def mending_lines(
    findings: Findings, plan: Mending, out: Path, command: Sequence[str]
) -> Iterator[str]:
    """Each change, each repair that was left and why, and how to extend the ``command``."""
    several = len({each.column for each in plan.changes}) > 1
    for change in plan.changes:
        new = "dropped" if change.sample in plan.dropped else change.new
        yield f"{change.sample}: {f'{change.column} ' * several}{change.old} -> {new}"
    for first, second in plan.exchanged:
        columns = listing(name for name, moves in plan.copies.items() if first[0] in moves)
        yield f"{first[0]} and {second[0]}: exchanged as confirmed, in {columns or 'no column'}"
    if plan.moves_files:
        yield "The sheet holds only names and files, so each name now has the other's files."
    for number, obstacle in sorted(plan.left.items()):
        repair = findings.repairs[number - 1]
        yield f"Left repair {number}: {repair} {_why_left(repair, obstacle)}"
        confirm = ["--accept", str(number)] if obstacle in ACCEPTABLE else []
        if obstacle == Obstacle.NO_COLUMN:
            confirm = _exchange(repair)
        if confirm:
            yield f"  If you confirm it: {shlex.join([*command, *confirm])}"
    changed = {each.sample for each in plan.changes}.union(*plan.copies.values())
    if changed:
        kept = " The old values are in the columns that end in _original."
        kept *= bool(plan.values or plan.copies)
        yield f"Wrote {out}, with {counted(len(changed))} changed.{kept}"
    else:
        why = "No repair is safe to apply unasked" if plan.left else "There is nothing to mend"
        why = "No repair was found" if findings.has_suspects and not plan.left else why
        yield f"{why}, so {out} is an unchanged copy."
    if plan.unmoved:
        yield f"Not moved, as expression cannot check them: {listing(plan.unmoved)}."
        if options := [word for each in plan.applied for word in _exchange(each)]:
            yield f"  If the tubes themselves were exchanged: {shlex.join([*command, *options])}"
    if findings.status == Status.UNCHECKED:
        yield "Nothing was found, but the check would have missed most errors in this study."
    if plan.changes:
        yield f"Caution: {CAUTION}"


def _exchange(repair: Repair) -> list[str]:
    is_pair = repair.kind == RepairKind.EXCHANGE and len(repair.samples) == 2
    return ["--exchange", *map(str, repair.samples)] if is_pair else []


def _why_left(repair: Repair, obstacle: Obstacle) -> str:
    if obstacle != Obstacle.UNSAFE or repair.is_sure:
        return f"{obstacle.capitalize()}."
    if repair.alternatives:
        return f"It ties with: {join_words([str(each) for each in repair.alternatives], 2)}"
    return f"Its probability is only {repair.probability:.2f}."
