"""What ``labelsift correct`` did, and what it left."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelsift._text import counted, join_words, listing
from labelsift.model._findings import Findings
from labelsift.model._mending import Mending
from labelsift.model._repair import Repair
from labelsift.model._words import RepairKind, Status

CAUTION = (
    "Relabelling or dropping samples on expression alone inflates later differential expression "
    "and accuracy. Confirm each change by records or genotype, and report the analysis both with "
    "and without it."
)


def mending_lines(
    findings: Findings, plan: Mending, exchanges: Sequence[tuple[str, str]], out: Path
) -> Iterator[str]:
    """Each change, each repair that was left and why, and what to do next."""
    several = len({each.column for each in plan.changes}) > 1
    for change in plan.changes:
        new = "dropped" if change.sample in plan.dropped else change.new
        yield f"{change.sample}: {f'{change.column} ' * several}{change.old} -> {new}"
    for first, second in exchanges:
        yield f"{first} and {second}: exchanged as confirmed, in {listing(plan.copies)}"
    for repair in plan.left:
        yield f"Left: {repair} {_why_left(repair)}"
    changed = {each.sample for each in plan.changes} | {
        name for each in plan.copies.values() for name in each
    }
    kept = " The old values are in the columns that end in _original." * bool(
        plan.values or plan.copies
    )
    yield f"Wrote {out}, with {counted(len(changed))} changed.{kept}"
    if plan.unmoved:
        pairs = [
            each
            for each in plan.applied
            if each.kind == RepairKind.EXCHANGE and len(each.samples) == 2
        ]
        how = (
            f" If the tubes themselves were exchanged, add {' '.join(map(_option, pairs))}."
            * bool(pairs)
        )
        yield f"Not moved, as expression cannot check them: {listing(plan.unmoved)}.{how}"
    if findings.status == Status.UNCHECKED:
        yield "Nothing was found, but the check would have missed most errors in this study."
    if plan.changes:
        yield f"Caution: {CAUTION}"


def _option(repair: Repair) -> str:
    return shlex.join(["--exchange", *map(str, repair.samples)])


def _why_left(repair: Repair) -> str:
    if not repair.changes:
        return "It calls for no change to the sheet."
    confirm = (
        f" If you confirm it, add {_option(repair)}."
        if repair.kind == RepairKind.EXCHANGE and len(repair.samples) == 2
        else ""
    )
    if repair.alternatives:
        return (
            f"It ties with: {join_words([str(each) for each in repair.alternatives], 2)}{confirm}"
        )
    if repair.is_sure:
        return "Its samples were to be kept, or the sheet lacks its column."
    return f"Its probability is only {repair.probability:.2f}.{confirm}"
