"""Why each sample has its verdict."""

from typing import Any

import pandas as pd

from labelsift._text import join_words
from labelsift.model._findings import UNKNOWN, Assessment, Findings, Flag
from labelsift.model._remarks import LabelRemarks, Remarks, Skipped
from labelsift.model._repair import Repair
from labelsift.model._words import FlagKind, RepairKind, Standing, Verdict
from labelsift.report._cases import MISFITS, by_row

#: The sentences that take nothing but the fields of their flag.
_PLAIN = {
    FlagKind.NO_MATCH: "It does not match its {column}, {recorded}, nor clearly any other.",
    FlagKind.DUPLICATE: "It looks like the same sample as {suggested}.",
    FlagKind.SAME_INDIVIDUAL: "In {column}, {recorded} and {suggested} look like one individual.",
    FlagKind.REVERSED_GENE: "{genes} runs the wrong way round in {recorded}, so the codes of "
    "{column} may be exchanged throughout.",
    FlagKind.FOREIGN_GENES: "A few genes are high in it and in none of its replicates: {genes}.",
    FlagKind.SPLIT: "The samples split strongly across {column}, and no column says why.",
    FlagKind.EMPTY: "The sample is empty: its values are all zero, missing or the same.",
    FlagKind.MISSING: "Only {measure:.0%} of its values are present.",
    FlagKind.NO_PROFILE: "It lacks the profile that the others share (correlation {measure:.2f}).",
    FlagKind.SHALLOW: "It has {measure:.2%} of the usual reads and resembles no other sample.",
    FlagKind.ISOLATED: "Its nearest sample is {measure:.1f} times as far away as is usual.",
    FlagKind.POOR_REPLICATE: "It lies {measure:.1f} times as far from its replicates as is usual.",
}
_BY_METHOD = {
    "cl-stability": " It was misclassified in {:.0f} of the perturbed fits.",
    "looe-sensitivity": " Flipping its label lowers the leave-one-out errors by {:.0f}.",
    "mfmw-outlier": " Every wrapper misclassified it in pass {:.0f}.",
    "loo": " An SVM fitted to the other samples misclassifies it, with a margin of {:.2g}.",
    "furey": " It was misclassified in all {:.0f} leave-one-out runs.",
}
#: Why a column, whose name fills the gap, could not be checked.
UNCHECKED = {
    Standing.NO_SIGNAL: "Expression does not predict {}, so a wrong entry would not show.",
    Standing.OTHER_SPLIT: "The samples fall into groups that {} does not explain.",
    Standing.TOO_FEW: "The groups of {} are too few or too small to check.",
    Standing.OUT_OF_ORDER: "The samples fit {} no better than if the sheet were out of order.",
}


def evidence(result: Findings, flags: list[Flag]) -> str:
    """What one sample's flags say."""
    return " ".join(flag_sentence(flag, result.settings["method"]) for flag in flags)


def flag_sentence(flag: Flag, method: str) -> str:
    """What one flag says of its sample."""
    column, other, share = flag.column, flag.suggested, flag.measure
    genes = f" ({join_words(flag.genes, 4)})" if flag.genes else ""
    match flag.kind:
        case FlagKind.SAME_INDIVIDUAL if column is None:
            return f"It has the genotype of {other}."
        case FlagKind.LABEL | FlagKind.SEX | FlagKind.SUBJECT | FlagKind.TISSUE:
            record = (
                "says otherwise" if flag.recorded is None else f"is recorded as {flag.recorded}"
            )
            looks = "does not fit that" if other is None else f"looks like {other}"
            count = "" if share is None else _BY_METHOD.get(method, "").format(share)
            return f"Its {column} {record}, but it {looks}{genes}.{count}"
        case FlagKind.ASSAY if other is None:
            return f"Its material stands under another name in {column}."
        case FlagKind.ASSAY:
            whose = "no sample of the main matrix" if other == UNKNOWN else other
            return f"Its entry in {column} matches {whose}."
        case FlagKind.POSSIBLE if flag.recorded is None:
            return f"Its entry in {column} may be another sample's."
        case FlagKind.POSSIBLE:
            maybe = "may be wrong" if other is None else f"may be {other}"
            return (
                f"Its {column} is recorded as {flag.recorded}, and {maybe}; the evidence is weak."
            )
        case FlagKind.ODD_SEX:
            whose = f"the other samples of its {column}" if column else "all the other samples"
            return f"Its sex genes are {other}, unlike those of {whose}."
        case FlagKind.MIXTURE if share is None:
            return "It lies between its own class and another."
        case FlagKind.MIXTURE if column or other in ("female", "male"):
            return (
                f"It expresses genes of both sexes, as it would with {share:.0%} of {other} "
                "material in it, or with an XXY genotype."
            )
        case FlagKind.MIXTURE | FlagKind.FOREIGN_TISSUE:
            part = "It" if share is None else f"About {max(share, 0.01):.0%} of its material"
            return f"{part} looks like {other}{genes}."
    if share is None and "{measure" in _PLAIN[flag.kind]:
        return "It resembles no other sample."
    return _PLAIN[flag.kind].format_map(vars(flag) | {"genes": join_words(flag.genes, 4)})


def with_reasons(findings: Findings, remarks: Remarks) -> pd.DataFrame:
    """The table with its reasons: for each label, and for each sample as a whole."""
    table, flags, accidents = findings.table, by_row(findings.flags), _accidents(findings.repairs)
    whole = {row: evidence(findings, own) for row, own in flags.items()}
    for row, own in flags.items():
        if any(flag.kind in MISFITS for flag in own):
            whole[row] += accidents.get(table.index[row], "")
    reasons, left = {}, _unassessed_rows(table["verdict"])
    for label, about in zip(findings.assessments, remarks.labels, strict=True):
        said = {
            row: evidence(findings, [flag for flag in own if flag.column in (None, label.label)])
            for row, own in flags.items()
        }
        for row in _unassessed_rows(table[f"{label.prefix}verdict"]) if label.prefix else left:
            if not said.get(row):
                said[row] = _unassessed(label, about, row)
                if row in left:
                    whole[row] = f"{whole.get(row, '')} {said[row]}".lstrip()
        reasons[f"{label.prefix}reason"] = said
    reasons["reason"] = dict.fromkeys(left, "Nothing recorded of it could be checked.") | whole
    rows = range(len(table))
    filled = {name: [said.get(row, "") for row in rows] for name, said in reasons.items() if said}
    return table.assign(**filled) if filled else table


def _unassessed_rows(verdicts: pd.Series) -> set[int]:
    return {row for row, each in enumerate(verdicts.tolist()) if each == Verdict.UNASSESSED}


def _unassessed(label: Assessment, remarks: LabelRemarks, row: int) -> str:
    match remarks.skipped.get(row):
        case Skipped.NO_LABEL:
            return f"It has no {label.label if label.prefix else 'label'}."
        case Skipped.SMALL_CLASS:
            return f"Its class in {label.label} has fewer than {remarks.smallest_class} samples."
        case Skipped.BLOCKED:
            return "Every wrapper misclassifies it, but removal had to stop before a class emptied."
    if remarks.needed_samples:
        return f"The method needs at least {remarks.needed_samples} labelled samples."
    return UNCHECKED.get(remarks.standing, "Its {} could not be checked.").format(label.label)


def _accidents(repairs: tuple[Repair, ...]) -> dict[Any, str]:
    """For each sample, the likeliest repair that it is part of. Its flag tells of a lone slip."""
    found: dict[Any, str] = {}
    for repair in repairs:
        if repair.kind != RepairKind.RELABEL or repair.alternatives:
            tied = (repair, *repair.alternatives)
            for own in tied:
                others = " Or: ".join([str(each) for each in tied if each is not own][:2])
                said = f" Suggested repair: {own}" + f" Or, as likely: {others}" * bool(others)
                found |= {sample: said for sample in own.samples if sample not in found}
    return found
