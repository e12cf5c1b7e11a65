"""The flags, gathered so that one accident or one cause is one case in every output."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from labelsift.model._codes import grouped
from labelsift.model._findings import Findings, Flag, Repair, SheetColumn
from labelsift.model._words import FAILURES, MISMATCHES, FlagKind, Standing, Verdict, Word


class Concern(Word):
    """What the outputs call a sample, the gravest first. A duplicate is never shown as ok."""

    MISLABELLED = "mislabelled"
    DUPLICATE = "duplicate"
    POSSIBLE = "possible error"
    MIXTURE = "mixture"
    QUALITY = "poor quality"
    SPLIT = "unexplained split"
    NOT_ASSESSED = "not assessed"
    NOTHING = "nothing found"


_MIXTURES = (FlagKind.MIXTURE, FlagKind.FOREIGN_TISSUE, FlagKind.FOREIGN_GENES)
CONCERN_OF = {
    **dict.fromkeys(FlagKind, Concern.POSSIBLE),
    **dict.fromkeys(MISMATCHES, Concern.MISLABELLED),
    **dict.fromkeys(_MIXTURES, Concern.MIXTURE),
    **dict.fromkeys([FlagKind.EMPTY, *FAILURES], Concern.QUALITY),
    FlagKind.DUPLICATE: Concern.DUPLICATE,
    FlagKind.SPLIT: Concern.SPLIT,
}
FLAGGED = tuple(each for each in Concern if each in CONCERN_OF.values())
#: The flags that a repair can explain.
MISFITS = MISMATCHES | {FlagKind.POSSIBLE}
RANKS = {concern: rank for rank, concern in enumerate(Concern)}


@dataclass(frozen=True)
class Case:
    """A repair, with its ``number`` and the flags that it explains, or the flags of one cause.

    ``samples`` are the names of those that are flagged, or that the repair changes.
    """

    concern: Concern
    flags: list[Flag]
    samples: tuple[Any, ...]
    repair: Repair | None
    number: int


def cases_of(result: Findings) -> list[Case]:
    """The gravest first. Within a concern, repairs lead, in their order of probability."""
    names = result.table.index.tolist()
    rows = {name: row for row, name in enumerate(names)}
    # Each duplicate names the first of its set that is not its own technical replicate.
    duplicates = (flag for flag in result.flags if flag.kind == FlagKind.DUPLICATE)
    copies = {flag.row: rows.get(flag.suggested, flag.row) for flag in duplicates}

    def cause(flag: Flag) -> Hashable:
        if flag.kind == FlagKind.DUPLICATE:
            return min(other := copies[flag.row], copies.get(other, other))
        if flag.kind == FlagKind.SAME_INDIVIDUAL:
            return frozenset([flag.recorded if flag.column else names[flag.row], flag.suggested])
        if flag.kind in (FlagKind.REVERSED_GENE, FlagKind.FOREIGN_GENES):
            return frozenset(flag.genes)
        if flag.kind == FlagKind.TISSUE:
            return flag.recorded, flag.suggested
        if flag.kind in MISFITS and flag.probability is None:
            return flag.row  # A paper's method judges each sample alone.
        return None if flag.column else flag.suggested

    def case(flags: list[Flag], repair: Repair | None = None, number: int = 0) -> Case:
        own = {flag.row for flag in flags} | {rows[n] for n in (repair.samples if repair else ())}
        flags = sorted(flags, key=lambda flag: flag.row)
        return Case(gravest(flags), flags, tuple(names[at] for at in sorted(own)), repair, number)

    touching, struck = defaultdict(list), []
    for at, repair in enumerate(result.repairs):
        tied = (repair, *repair.alternatives)
        struck.append({name for each in tied for name in (*each.columns, *each.assays)})
        for name in {name for each in tied for name in each.samples}:
            touching[rows[name]].append(at)
    explained, others = defaultdict(list), defaultdict(list)
    for flag in telling(result.flags, result.columns):
        if flag.kind in MISFITS and (own := touching.get(flag.row)):
            for at in [at for at in own if flag.column in struck[at]] or own[:1]:
                explained[at].append(flag)
        else:
            others[flag.kind, flag.column, cause(flag)].append(flag)
    cases = [case(explained[at], repair, at + 1) for at, repair in enumerate(result.repairs)]
    return sorted([*cases, *map(case, others.values())], key=lambda each: RANKS[each.concern])


def telling(flags: Sequence[Flag], columns: Iterable[SheetColumn]) -> list[Flag]:
    """Without those on a label that shows nothing, and is wrong only because its row moved."""
    blank = {column.name for column in columns if column.standing == Standing.NO_SIGNAL}
    shown = {flag.row for flag in flags if flag.kind in MISMATCHES and flag.column not in blank}
    return [
        f for f in flags if not (f.kind == FlagKind.LABEL and f.column in blank and f.row in shown)
    ]


def by_row(flags: Iterable[Flag]) -> dict[int, list[Flag]]:
    """Each sample's flags."""
    return grouped((flag.row, flag) for flag in flags)


def gravest(flags: Iterable[Flag]) -> Concern:
    """A repair that rests on no flag is no more than possible."""
    concerns = (CONCERN_OF[flag.kind] for flag in flags)
    return min(concerns, key=RANKS.__getitem__, default=Concern.POSSIBLE)


def concerns_of(result: Findings) -> list[Concern]:
    """One for each sample."""
    unflagged = {Verdict.UNASSESSED: Concern.NOT_ASSESSED}
    concerns = [unflagged.get(each, Concern.NOTHING) for each in result.table["verdict"].tolist()]
    for row, own in by_row(result.flags).items():
        concerns[row] = gravest(own)
    return concerns


def samples_by_concern(result: Findings) -> dict[Concern, list[Any]]:
    """Every sample once, under its gravest concern and in input order."""
    groups = grouped(zip(concerns_of(result), result.table.index.tolist(), strict=True))
    return {concern: groups.get(concern, []) for concern in Concern}
