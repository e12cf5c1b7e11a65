"""Which cells of a sheet to change, given the findings and what the user has confirmed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from numbers import Integral
from typing import Any

from labelsift._errors import InputError
from labelsift._text import counted, quoted
from labelsift.model._findings import DEFAULT_METHOD, GROUP_FROM_NAMES, Change, Findings, Repair
from labelsift.model._words import FlagKind, RepairKind, Role

Tube = list[Any]


class Obstacle(StrEnum):
    """Why a repair is left. Accepting it by its number overcomes those in ``ACCEPTABLE``."""

    UNSAFE = "the data alone cannot settle it"
    IN_PART = "only a part of it was asked for"
    NO_CHANGE = "it changes no cell that is to be mended"
    NO_COLUMN = "the sheet lacks a column that it changes"
    OVERLAP = "it overlaps a confirmed exchange, or a repair that it needs or contradicts"


ACCEPTABLE = (Obstacle.UNSAFE, Obstacle.IN_PART)
NARROW = (RepairKind.EXCHANGE, RepairKind.RELABEL)


@dataclass(frozen=True)
class Request:
    """What the user has confirmed and asked for."""

    #: Numbers of repairs, from 1, or ``"sure"`` for all that are very probable and unrivalled.
    accept: Sequence[int | str] = ()
    exchange: Sequence[Sequence[Any]] = ()
    #: Samples that stay as they are, the one column to mend, and whether samples go instead.
    keep: Sequence[Any] = ()
    label: str | None = None
    drop: bool = False


@dataclass
class Mending:
    """The changes to a sheet."""

    #: The confirmed pairs of tubes. ``moves_files`` where the sheet holds nothing else of them.
    exchanged: list[tuple[Tube, Tube]]
    moves_files: bool = False
    #: By column and sample: its new value, or the sample whose old cell it takes.
    values: dict[str, dict[Any, Any]] = field(default_factory=dict)
    copies: dict[str, dict[Any, Any]] = field(default_factory=dict)
    dropped: list[Any] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    applied: list[Repair] = field(default_factory=list)
    #: The repairs that are not carried out, by their numbers.
    left: dict[int, Obstacle] = field(default_factory=dict)
    #: The specimen's other columns, which stay as they are unless the tubes are confirmed.
    unmoved: list[str] = field(default_factory=list)

    def add(self, change: Change, *, drop: bool) -> None:
        """Make the change, or else drop its sample."""
        self.changes.append(change)
        if not drop:
            self.values.setdefault(change.column, {})[change.sample] = change.new
        elif change.sample not in self.dropped:
            self.dropped.append(change.sample)


def mending(findings: Findings, columns: Collection[str], request: Request) -> Mending:
    """Apply the safe and the accepted repairs, each whole, to a sheet that has ``columns``."""
    plan = Mending(_exchanged(findings, request.exchange))
    numbers = {_number(findings, each) for each in request.accept if each != "sure"}
    kept = {_suspect(findings, name) for name in request.keep}
    only = request.label and findings.assessment(request.label).label
    wanted = {k.name for k in findings.columns if not only or only in (k.name, *k.follows)}

    def asked_for(changes: Iterable[Change]) -> list[Change]:
        return [k for k in changes if k.sample not in kept and k.column in wanted]

    def obstacles(repair: Repair, changes: list[Change]) -> Iterator[Obstacle]:
        """What stands against these changes of a repair, the gravest first."""
        changed, mended = set(repair.columns), {change.column for change in changes}
        subject = changed & {k.name for k in findings.columns if k.role == Role.SUBJECT}
        # A second sheet, joined by the subject, follows by itself when the subject moves.
        is_joined = repair.moves and not subject.isdisjoint(columns)
        if not changes:
            yield Obstacle.NO_CHANGE
        if not (request.drop or is_joined or changed.issubset(columns)):
            yield Obstacle.NO_COLUMN
        if not blocked.isdisjoint(repair.samples):
            yield Obstacle.OVERLAP
        if not (repair.is_safe or (repair.is_sure and "sure" in request.accept)):
            yield Obstacle.UNSAFE
        # One label cannot move without the subject, or without the other parts of a joint column.
        needed = subject.union(*(k.follows for k in findings.columns if k.name in mended))
        if not request.drop and (kept & set(repair.samples) or needed & changed - mended):
            yield Obstacle.IN_PART

    # Stretches come first. A repair takes for granted that of those before it, just the sure ones
    # are applied, so it is blocked at the samples where that is not so.
    confirmed = {name for first, second in plan.exchanged for name in first + second}
    blocked = set(confirmed)
    for number, repair in sorted(enumerate(findings.repairs, 1), key=lambda k: k[1].kind in NARROW):
        if confirmed.issuperset(repair.samples):
            continue
        changes = asked_for(repair.changes)
        obstacle = next(obstacles(repair, changes), None)
        if repair.is_sure != (not obstacle or number in numbers) and not request.drop:
            blocked.update(each.sample for each in repair.changes)
        if obstacle and number not in numbers:
            plan.left[number] = obstacle
        elif obstacle and obstacle not in ACCEPTABLE:
            raise InputError(f"cannot accept repair {number}: {obstacle}")
        else:
            plan.applied.append(repair)
            for change in (each for each in changes if request.drop or each.column in columns):
                plan.add(change, drop=request.drop)
    # The papers' methods find wrong labels, and know of no repairs.
    flags = () if findings.settings["method"] == DEFAULT_METHOD else findings.flags
    names, wrong = findings.table.index.tolist(), (f for f in flags if f.kind == FlagKind.LABEL)
    labels = (Change(names[f.row], str(f.column), f.recorded, f.suggested) for f in wrong)
    for change in asked_for(labels):
        if change.column in columns and change.sample not in confirmed:
            plan.add(change, drop=request.drop or change.new is None)
    return plan


def _number(findings: Findings, number: Any) -> int:
    count = len(findings.repairs)
    if isinstance(number, bool) or not isinstance(number, Integral) or not 0 < int(number) <= count:
        raise InputError(
            f"cannot accept {quoted(number)}: give 'sure', or the number of a repair. "
            f"The result has {counted(count, 'repair')}, and numbers count from 1"
        )
    return int(number)


def _suspect(findings: Findings, name: Any) -> Any:
    sample = _sample(findings, name)
    if sample in findings.suspects or any(sample in each.samples for each in findings.repairs):
        return sample
    raise InputError(f"cannot keep {quoted(name)}: no mislabelled sample has that name")


def _sample(findings: Findings, name: Any) -> Any:
    """The result's own name for a sample that may have been typed as text."""
    for sample in findings.table.index.tolist():
        if sample == name or str(sample) == str(name):
            return sample
    raise InputError(f"the result has no sample {quoted(name)}")


def _exchanged(findings: Findings, pairs: Iterable[Sequence[Any]]) -> list[tuple[Tube, Tube]]:
    """Both tubes of each exchange, with all their technical replicates."""
    tubes, found, seen = findings.measures.get("tube"), [], set[Any]()
    for pair in pairs:
        if isinstance(pair, str) or len(pair) != 2:
            raise InputError(f"an exchange is a pair of sample names, not {quoted(pair)}")
        first, second = (
            [name] if tubes is None else tubes.index[tubes == tubes[name]].tolist()
            for name in (_sample(findings, each) for each in pair)
        )
        if first == second:
            raise InputError(f"cannot exchange {quoted(pair[0])} with itself")
        if twice := [name for name in first + second if name in seen]:
            raise InputError(f"sample {quoted(twice[0])} is in more than one confirmed exchange")
        seen |= {*first, *second}
        found.append((first, second))
    return found


def checked_cells(findings: Findings, columns: Collection[str]) -> dict[str, list[Any]]:
    """The recorded values on which the findings rest. A sheet that differs in them is another.

    Some may have come from a second sheet, so only those of ``columns`` are given.
    """
    names = [each.label for each in findings.assessments]
    names += [each.name for each in findings.columns if each.accuracy is not None]
    names += [name for each in findings.repairs for name in each.columns]
    if not set(names) & set(columns) and (lacked := set(names) - {GROUP_FROM_NAMES}):
        raise InputError(f"the sheet has no column {quoted(min(lacked))}, which was checked")
    return {name: findings.sheet[name].tolist() for name in names if name in columns}
