"""Which cells of a sheet to change, given the findings and what the user has confirmed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.model._findings import GROUP_FROM_NAMES, Findings
from labelsift.model._repair import Change, Repair
from labelsift.model._words import MEASUREMENT, FlagKind, RepairKind, Role, Standing


@dataclass(frozen=True)
class Mending:
    """The changes to a sheet.

    Attributes
    ----------
    values, copies
        By column and sample: its new value, or the sample whose old cell it takes.
    applied, left
        The repairs that are carried out, and those that are not.
    unmoved
        The specimen's other columns, which stay as they are unless the tubes are confirmed.
    """

    values: dict[str, dict[Any, Any]] = field(default_factory=dict)
    copies: dict[str, dict[Any, Any]] = field(default_factory=dict)
    dropped: list[Any] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    applied: list[Repair] = field(default_factory=list)
    left: list[Repair] = field(default_factory=list)
    unmoved: list[str] = field(default_factory=list)


def mending(
    findings: Findings,
    columns: Collection[str],
    *,
    exchanges: Iterable[Sequence[Any]] = (),
    keep: Iterable[Any] = (),
    label: str | None = None,
    drop: bool = False,
    other_roles: Mapping[str, Role] | None = None,
) -> Mending:
    """Apply the sure repairs, and the confirmed ``exchanges``, to a sheet that has ``columns``.

    Samples to ``keep`` stay as they are. With ``label``, only that column is mended. With ``drop``,
    samples with a wrong label go instead. ``other_roles`` are those of columns that were not seen.
    """
    pairs = [_pair(findings, each) for each in exchanges]
    confirmed = [name for pair in pairs for tube in pair for name in tube]
    if twice := [name for name in confirmed if confirmed.count(name) > 1]:
        raise InputError(f"sample {quoted(twice[0])} is in more than one confirmed exchange")
    kept = {_sample(findings, each) for each in keep}
    if idle := kept - set(findings.suspects):
        raise InputError(
            f"cannot keep {quoted(min(map(str, idle)))}: no mislabelled sample has that name"
        )
    only = label and findings.assessment(label).label
    plan = Mending()

    for repair in findings.repairs:
        if not set(repair.samples).isdisjoint(confirmed):
            continue
        is_applied = repair.is_sure and bool(repair.changes) and set(repair.columns) <= set(columns)
        (plan.applied if is_applied and not kept >= set(repair.samples) else plan.left).append(
            repair
        )
    # Stretches first, as the old values of a later exchange or slip take them for granted.
    in_order = sorted(
        plan.applied, key=lambda each: each.kind in (RepairKind.EXCHANGE, RepairKind.RELABEL)
    )
    suspects = _suspects(findings, columns)
    changes = [change for each in in_order for change in each.changes] + suspects
    labels = {name for name, role in findings.roles.items() if role == Role.LABEL}
    for change in changes:
        if change.sample in kept or change.sample in confirmed or only not in (None, change.column):
            continue
        has_no_label = change.new is None and change in suspects
        if (drop or has_no_label) and change.column in labels:
            plan.dropped.extend({change.sample} - set(plan.dropped))
            plan.changes.append(change)
        elif not drop:
            plan.values.setdefault(change.column, {})[change.sample] = change.new
            plan.changes.append(change)

    roles = findings.roles | dict(other_roles or {})
    specimen = [name for name, role in roles.items() if role not in MEASUREMENT and name in columns]
    for first, second in pairs:
        for name in specimen:
            moves = dict.fromkeys(first, second[0]) | dict.fromkeys(second, first[0])
            plan.copies.setdefault(name, {}).update(moves)
    if any(each.moves for each in plan.applied) and not drop:
        mended = {each.name for each in findings.columns if each.follows} | set(plan.values)
        plan.unmoved.extend(
            name for name in specimen if name not in mended and name not in _checked(findings)
        )
    return plan


def _checked(findings: Findings) -> set[str]:
    """The columns that were checked, or that are the same in every row."""
    return {
        each.name
        for each in findings.columns
        if each.standing == Standing.CHECKED or each.values in (0, 1)
    }


def _suspects(findings: Findings, columns: Collection[str]) -> list[Change]:
    """The wrong labels that no repair covers, as the papers' methods and 0.1.0 find them."""
    if findings.settings["method"] == "posterior" and findings.version != "0.1.0":
        return []
    names = findings.table.index.tolist()
    flags = (
        each for each in findings.flags if each.kind == FlagKind.LABEL and each.column in columns
    )
    return [
        Change(names[each.row], str(each.column), each.recorded, each.suggested) for each in flags
    ]


def _sample(findings: Findings, name: Any) -> Any:
    """The result's own name for a sample that may have been typed as text."""
    found = [
        each for each in findings.table.index.tolist() if each == name or str(each) == str(name)
    ]
    if not found:
        raise InputError(f"the result has no sample {quoted(name)}")
    return found[0]


def _pair(findings: Findings, pair: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Both tubes of an exchange, each with all its technical replicates."""
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError(f"an exchange is a pair of sample names, not {quoted(pair)}")
    tubes = findings.measures.get("tube")
    first, second = (
        [name] if tubes is None else tubes.index[tubes == tubes[name]].tolist()
        for name in (_sample(findings, each) for each in pair)
    )
    if first == second:
        raise InputError(f"cannot exchange {quoted(pair[0])} with itself")
    return first, second


def checked_cells(findings: Findings) -> dict[str, list[Any]]:
    """The recorded values on which the findings rest. A sheet that differs in them is another."""
    assessed = {each.label for each in findings.assessments}
    names = [
        each.name for each in findings.columns if each.name in assessed or each.accuracy is not None
    ]
    names += [name for each in findings.repairs for name in each.columns]
    return {name: findings.sheet[name].tolist() for name in names if name != GROUP_FROM_NAMES}
