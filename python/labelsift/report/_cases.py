"""The flags, gathered so that one accident is one case in every output."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from labelsift.model._findings import Findings, Flag
from labelsift.model._repair import Repair
from labelsift.model._words import FAILURES, MISMATCHES, FlagKind, Verdict, Word


class Concern(Word):
    """What the outputs call a sample, the gravest first. A duplicate is never shown as ok."""

    MISLABELLED = "mislabelled"
    DUPLICATE = "duplicate"
    POSSIBLE = "possible error"
    MIXTURE = "mixture"
    QUALITY = "poor quality"
    NOT_ASSESSED = "not assessed"
    NOTHING = "nothing found"


CONCERN_OF = {
    **dict.fromkeys(MISMATCHES, Concern.MISLABELLED),
    FlagKind.DUPLICATE: Concern.DUPLICATE,
    FlagKind.POSSIBLE: Concern.POSSIBLE,
    FlagKind.MIXTURE: Concern.MIXTURE,
    **dict.fromkeys([FlagKind.EMPTY, *FAILURES], Concern.QUALITY),
}
FLAGGED = tuple(each for each in Concern if each in CONCERN_OF.values())
#: The flags that a repair can explain.
MISFITS = MISMATCHES | {FlagKind.POSSIBLE}
_RANKS = {concern: rank for rank, concern in enumerate(Concern)}


@dataclass(frozen=True)
class Case:
    """A repair with the flags that it explains, a set of duplicates, or one sample's other flags.

    Attributes
    ----------
    flags
        By row.
    samples
        The names of the samples that are flagged, or that the repair changes.
    """

    concern: Concern
    repair: Repair | None
    flags: dict[int, list[Flag]]
    samples: tuple[Any, ...]


def cases_of(result: Findings) -> list[Case]:
    """The gravest first. Within a concern, repairs lead, in their order of probability."""
    names = result.table.index.tolist()
    rows = {name: row for row, name in enumerate(names)}

    def case(repair: Repair | None, flags: dict[int, list[Flag]]) -> Case:
        own = sorted({*flags, *(rows[name] for name in (repair.samples if repair else ()))})
        concern = gravest(each for group in flags.values() for each in group)
        return Case(concern, repair, dict(sorted(flags.items())), tuple(names[at] for at in own))

    touching: dict[int, list[int]] = defaultdict(list)
    struck = []
    for at, repair in enumerate(result.repairs):
        tied = (repair, *repair.alternatives)
        struck.append({name for each in tied for name in (*each.columns, *each.assays)})
        for name in {name for each in tied for name in each.samples}:
            touching[rows[name]].append(at)
    explained: list[list[Flag]] = [[] for _ in result.repairs]
    others = []
    for flag in result.flags:
        if flag.kind in MISFITS and (own := touching.get(flag.row)):
            for at in [at for at in own if flag.column in struck[at]] or own[:1]:
                explained[at].append(flag)
        elif flag.kind != FlagKind.DUPLICATE:
            others.append(flag)
    cases = list(map(case, result.repairs, map(by_row, explained)))
    cases += [case(None, {row: flags}) for row, flags in by_row(others).items()]
    cases += [case(None, flags) for flags in _duplicates(result, rows)]
    return sorted(cases, key=lambda each: _RANKS[each.concern])


def by_row(flags: Iterable[Flag]) -> dict[int, list[Flag]]:
    """Each row's flags, with the rows in the order of their first."""
    groups = defaultdict(list)
    for flag in flags:
        groups[flag.row].append(flag)
    return dict(groups)


def gravest(flags: Iterable[Flag]) -> Concern:
    """A repair that rests on no flag is no more than possible."""
    concerns = (CONCERN_OF[each.kind] for each in flags)
    return min(concerns, key=_RANKS.__getitem__, default=Concern.POSSIBLE)


def concerns_of(verdicts: Iterable[str], flags: Iterable[Flag]) -> list[Concern]:
    """One for each sample. The verdicts say only which of the unflagged were not assessed."""
    concerns = [
        Concern.NOT_ASSESSED if each == Verdict.UNASSESSED else Concern.NOTHING for each in verdicts
    ]
    for row, own in by_row(flags).items():
        concerns[row] = gravest(own)
    return concerns


def samples_by_concern(result: Findings) -> dict[Concern, list[Any]]:
    """Every sample once, under its gravest concern and in input order."""
    groups: dict[Concern, list[Any]] = {concern: [] for concern in Concern}
    concerns = concerns_of(result.table["verdict"].tolist(), result.flags)
    for name, concern in zip(result.table.index.tolist(), concerns, strict=True):
        groups[concern].append(name)
    return groups


def _duplicates(result: Findings, rows: dict[Any, int]) -> Iterator[dict[int, list[Flag]]]:
    """Each duplicate names the first of its set that is not its own technical replicate."""
    flags = [each for each in result.flags if each.kind == FlagKind.DUPLICATE]
    named = {each.row: rows.get(each.suggested, each.row) for each in flags}
    sets = defaultdict(list)
    for flag in flags:
        other = named[flag.row]
        sets[min(flag.row, other, named.get(other, other))].append(flag)
    return map(by_row, sets.values())
