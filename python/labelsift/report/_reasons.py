"""Why each sample has its verdict."""

from collections import defaultdict
from typing import Any

import pandas as pd

from labelsift.model._findings import UNKNOWN, Assessment, Findings, Flag
from labelsift.model._remarks import LabelRemarks, Remarks, Skipped
from labelsift.model._repair import Repair
from labelsift.model._words import MISMATCHES, FlagKind, RepairKind, Standing, Verdict

_FAILURES = {
    FlagKind.EMPTY: "The sample is empty: its values are all zero, missing or the same.",
    FlagKind.MISSING: "Only {:.0%} of its values are present.",
    FlagKind.NO_PROFILE: (
        "It lacks the expression profile that the others share (correlation {:.2f})."
    ),
    FlagKind.SHALLOW: "It has {:.2%} of the usual reads and resembles no other sample.",
    FlagKind.ISOLATED: "Its nearest sample is {:.1f} times as far away as is usual.",
    FlagKind.POOR_REPLICATE: "It lies {:.1f} times as far from its replicates as is usual.",
}
_BY_METHOD = {
    "cl-stability": "It was misclassified in {:.0f} of the perturbed fits.",
    "looe-sensitivity": "Flipping its label lowers the leave-one-out errors by {:.0f}.",
    "mfmw-outlier": "Every wrapper misclassified it in pass {:.0f}.",
    "loo": "An SVM fitted to the other samples misclassifies it, with a margin of {:.2g}.",
    "furey": "It was misclassified in all {:.0f} leave-one-out runs.",
}
_UNCHECKED = {
    Standing.NO_SIGNAL: "Expression does not predict {}, so it could not be checked.",
    Standing.OTHER_SPLIT: (
        "The samples group in a way that {} does not explain, so it could not be checked."
    ),
    Standing.TOO_FEW: "The classes of {} are too few or too small to check.",
}


def flag_sentence(flag: Flag, method: str) -> str:
    """What one flag says of its sample."""
    match flag.kind:
        case FlagKind.LABEL | FlagKind.SEX | FlagKind.SUBJECT:
            looks = (
                "does not fit that" if flag.suggested is None else f"looks like {flag.suggested}"
            )
            record = (
                "says otherwise" if flag.recorded is None else f"is recorded as {flag.recorded}"
            )
            said = f"Its {flag.column} {record}, but its expression {looks}."
            if flag.measure is not None and method in _BY_METHOD:
                said += " " + _BY_METHOD[method].format(flag.measure)
            return said
        case FlagKind.ASSAY if flag.suggested is None:
            return f"Its material stands under another name in {flag.column}."
        case FlagKind.ASSAY:
            whose = "no sample of the main matrix" if flag.suggested == UNKNOWN else flag.suggested
            return f"Its entry in {flag.column} matches {whose}."
        case FlagKind.DUPLICATE:
            return f"It looks like the same sample as {flag.suggested}."
        case FlagKind.POSSIBLE if flag.recorded is None:
            return f"Its entry in {flag.column} may be another sample's."
        case FlagKind.POSSIBLE:
            other = "" if flag.suggested is None else f", and may be {flag.suggested}"
            return f"Its {flag.column} is recorded as {flag.recorded}{other}; the evidence is weak."
        case FlagKind.MIXTURE if flag.measure is None:
            return "It lies between its own class and another."
        case FlagKind.MIXTURE if flag.column:
            return (
                f"It expresses both XIST and Y genes, as it would with {flag.measure:.0%} of "
                f"{flag.suggested} material in it, or with an XXY genotype."
            )
        case FlagKind.MIXTURE:
            return f"About {flag.measure:.0%} of its material looks like {flag.suggested}."
    return (
        "It resembles no other sample."
        if flag.measure is None
        else _FAILURES[flag.kind].format(flag.measure)
    )


def with_reasons(findings: Findings, remarks: Remarks) -> pd.DataFrame:
    """The table with its reasons: for each label, and for each sample as a whole."""
    table, method = findings.table, findings.settings["method"]
    flags: dict[int, list[Flag]] = defaultdict(list)
    for flag in findings.flags:
        flags[flag.row].append(flag)
    accidents = _accidents(findings.repairs)
    whole: list[list[str]] = [[] for _ in range(len(table))]
    names = table.index.tolist()
    for row, own in flags.items():
        whole[row] = [flag_sentence(each, method) for each in own]
        if any(each.kind in MISMATCHES or each.kind == FlagKind.POSSIBLE for each in own):
            whole[row] += accidents.get(names[row], [])[:1]
    unassessed = (table["verdict"] == Verdict.UNASSESSED).tolist()

    reasons = {}
    for assessment, about in zip(findings.assessments, remarks.labels, strict=True):
        column = []
        for row, verdict in enumerate(table[f"{assessment.prefix}verdict"].tolist()):
            said = [
                flag_sentence(f, method)
                for f in flags.get(row, ())
                if f.column in (None, assessment.label)
            ]
            if verdict == Verdict.UNASSESSED and not said:
                said = [_unassessed(assessment, about, row)]
                whole[row] += said if unassessed[row] else []
            column.append(" ".join(said))
        reasons[f"{assessment.prefix}reason"] = column
    reasons["reason"] = [
        " ".join(said) or "Nothing that is recorded of it could be checked." * is_unassessed
        for said, is_unassessed in zip(whole, unassessed, strict=True)
    ]
    return table.assign(**reasons)


def _unassessed(assessment: Assessment, remarks: LabelRemarks, row: int) -> str:
    why = remarks.skipped.get(row)
    if why == Skipped.NO_LABEL:
        return f"It has no {assessment.label if assessment.prefix else 'label'}."
    if why == Skipped.SMALL_CLASS:
        return (
            f"Its class in {assessment.label} has fewer than {remarks.smallest_class} samples, "
            "too few to check."
        )
    if why == Skipped.BLOCKED:
        return "Every wrapper misclassifies it, but removal had to stop before it emptied a class."
    if remarks.needed_samples:
        return f"The method needs at least {remarks.needed_samples} labelled samples."
    return _UNCHECKED.get(remarks.standing, "Its {} could not be checked.").format(assessment.label)


def _accidents(repairs: tuple[Repair, ...]) -> dict[Any, list[str]]:
    """For each sample, the repairs that it is part of, with their alternatives."""
    found = defaultdict(list)
    for repair in repairs:
        tied = (repair, *repair.alternatives)
        if repair.kind == RepairKind.RELABEL and not repair.alternatives:
            continue  # Its flag says the same.
        for own in tied:
            others = [_clause(each) for each in tied if each is not own]
            rival = (
                f" The data fit this about as well: {'; or '.join(others[:2])}." if others else ""
            )
            for sample in own.samples:
                found[sample].append(f"Suggested repair: {_clause(own)}.{rival}")
    return found


def _clause(repair: Repair) -> str:
    return repair.sentence[0].lower() + repair.sentence[1:-1]
