"""The sentences that findings keep: notes, statements on labels, and reasons for verdicts."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from labelsift._text import SHOWN, counted, join_words, listing, quoted
from labelsift.detectors._base import LabelFindings, Skipped
from labelsift.model._codes import sizes_of
from labelsift.model._findings import DEFAULT_METHOD, Findings, Flag, Repair, SheetColumn
from labelsift.model._prepared import READS
from labelsift.model._words import FlagKind, RepairKind, Role, Standing, Verdict
from labelsift.pipeline._answer import Answer
from labelsift.report._cases import MISFITS, by_row, telling
from labelsift.report._sentences import UNCHECKED, flag_sentence
from labelsift.report._wording import unchecked_parts

#: What each scale is called in a sentence.
SCALES = {
    "counts": "read counts",
    "tpm": "TPM, FPKM or similar abundances",
    "intensity": "unlogged intensities",
    "ratio": "unlogged ratios",
    "log": "log values",
    "log-ratio": "log ratios or standardised values",
    "ct": "qPCR cycle thresholds",
    "beta": "beta values",
}
_HARD = "This method cannot tell a wrong label from a sample that is hard to classify."
#: An apostrophe, and how a shell takes one between apostrophes.
_IN_QUOTES = ("'", "'\\''")
_OPTIONS = (Role.LABEL, Role.SUBJECT, Role.SEX, Role.BATCH)


def statement(label: str, found: LabelFindings) -> str:
    """How well expression predicts one label."""
    details, name = found.details, quoted(label)
    if found.needed_samples:
        return (
            f"With {len(details['samples'])} labelled samples this method can name none: it needs "
            f"at least {found.needed_samples}. The default method can check smaller studies."
        )
    if details.get("passes"):
        said = (
            f"In the last pass, all wrappers predict {details['accuracy'] or 0:.0%} of the "
            f"{details['samples_left']} remaining labels, which is optimistic once suspects are "
            f"gone. {_HARD}"
        ) + details["stopped_early"] * (
            " Removal stopped early, because it would have left a class with fewer than two "
            "samples: expression may not predict these labels at all."
        )
    elif found.standing != Standing.CHECKED:
        return UNCHECKED[found.standing].format(name)
    elif found.leave_one_out:
        said = "Leave-one-out predicts {} of {} labels. ".format(*found.leave_one_out) + _HARD
    else:
        said = f"Expression predicts {name}."
    if small := found.small_classes:
        said += f" Not checked, with under {found.smallest_class} samples: {join_words(small)}."
    return said


def preparation(answer: Answer) -> str:
    """What was done to the values that the detector saw, as a paper would say it."""
    plan, preparation, steps = answer.prepared.plan, answer.inputs.options.method.preparation, []
    if preparation != "gene-scaled" or plan.scale in READS:
        if plan.removes_depth:
            steps.append("normalised for depth" if plan.scale == "counts" else "scaled per sample")
        if plan.scale == "ct":
            steps.append("negated")
        elif plan.scale not in ("log", "log-ratio", "beta"):
            steps.append(f"{'arcsinh' if plan.uses_arcsinh else 'log2'}-transformed")
        if answer.prepared.alignment.is_levelled:
            steps.append("aligned to their mean profile")
    if preparation != "normalised":
        steps.append(f"standardised per {preparation.removesuffix('-scaled')}")
    return f"The values were {join_words(steps) or 'not transformed further'}."


def notes(findings: Findings, answer: Answer) -> Iterator[str]:
    """In the order of the work: reading, the design, the values, and the checks."""
    yield from answer.study.notes
    yield from [*_design(findings, answer), *_values(answer), *_columns(findings, answer)]
    yield from [*answer.told.notes, *answer.inputs.clues.notes]
    yield from (f"{k.name}: {note}" for k in answer.inputs.assays for note in k.study.notes)
    for assay in findings.assays:
        if assay.features:
            shared = f"{counted(assay.shared_features, 'feature')} with the main matrix"
            yield f"{assay.name} was read as {SCALES[assay.scale]}, and shares {shared}."
    if empty := [answer.samples[f.row] for f in findings.flags if f.kind == FlagKind.EMPTY]:
        yield f"Left out {counted(len(empty), 'empty sample')}: {listing(empty)}."


def _design(findings: Findings, answer: Answer) -> Iterator[str]:
    design = answer.design
    for each in design.factors:
        if each.spellings and each.role not in (Role.TECHNICAL, Role.UNUSED):
            merged = "; ".join(map(listing, each.spellings[:SHOWN]))
            yield f"In {quoted(each.name)}, these spellings were read as one: {merged}."
    if design.from_names:
        groups = join_words(design.factors[0].levels.tolist())
        yield f"No column holds a design, so groups were taken from the samples' names: {groups}."
    offered = (each for each in design.factors if not each.named and each.suggested in _OPTIONS)
    suggested = [f"--{each.suggested} '{each.name.replace(*_IN_QUOTES)}'" for each in offered]
    if suggested and findings.settings["method"] == DEFAULT_METHOD:
        options = " ".join(suggested)
        yield f"Only named columns were used. Name no label to check all, or add: {options}"
    if len(tubes := sizes_of(design.tubes)) < len(design.tubes):
        source = quoted(design.tubes_from) if design.tubes_from else "their names"
        yield f"Going by {source}, technical replicates form {counted(len(tubes), 'tube')}."
    if design.controls.any():
        controls = listing(answer.study.samples[design.controls])
        yield f"Taken for pools, blanks or other controls, and not judged: {controls}."


def _values(answer: Answer) -> Iterator[str]:
    plan, kind = answer.prepared.plan, SCALES[answer.prepared.plan.scale]
    if plan.scale == "counts" and plan.has_fractions:
        kind = f"fractional {kind}"
    if plan.scale == "intensity" and plan.has_negatives:
        kind += " with negatives"
    source = "is known from the file to be" if answer.study.scale else "was recognised as"
    said = (
        f"The scale {source if answer.inputs.options.scale == 'auto' else 'was given as'} {kind}."
    )
    if not plan.is_sign_known:
        said = (
            "The values could be logs or qPCR cycle thresholds, which run the other way, so "
            "nothing was used that needs a gene to be high or low. Give --scale log or --scale ct."
        )
    yield f"{said} {preparation(answer)}"
    if dropped := len(answer.study.genes) - len(plan.genes):
        why = "with hardly any reads" if plan.scale in READS else "hardly measured"
        yield f"Left out {counted(dropped, 'gene')}, constant or {why}."
    if missing := int(plan.missing[plan.samples].sum()):
        zeros = ", zeros among them" * plan.zeros_are_missing
        yield f"{counted(missing, 'missing value')} had to be filled without the labels{zeros}."


def _columns(findings: Findings, answer: Answer) -> Iterator[str]:
    if silent := unchecked_parts(findings):
        yield f"Expression cannot check {silent}."
    for each in findings.columns:
        if each.confounded_with and (each.is_main or each.standing == Standing.CHECKED):
            yield (
                f"{quoted(each.name)} is confounded with {listing(each.confounded_with)}, so "
                "the two cannot be told apart, and the findings may reflect either."
            )
    for name in dict.fromkeys(name for each in answer.labels.values() for name in each.centred):
        yield f"Each level of {quoted(name)} was centred, without the labels."
    settings = findings.settings
    unused = ["the subjects"] * bool(settings["subject"])
    unused += ["the expected error rate"] * bool(settings["expected_error_rate"])
    if unused and settings["method"] != DEFAULT_METHOD:
        yield f"The method {settings['method']} judges labels without {join_words(unused)}."


def reasons(
    answer: Answer, repairs: Iterable[Repair], sheet: Iterable[SheetColumn]
) -> dict[str, list[str]]:
    """The table's columns of reasons: for each label, and for each sample as a whole."""
    method, accidents = answer.inputs.options.method.name, _accidents(repairs)
    sentences = {id(flag): flag_sentence(flag, method) for flag in answer.flags}

    def said(flags: list[Flag]) -> list[str]:
        cells = [""] * len(answer.samples)
        for row, own in by_row(flags).items():
            cells[row] = " ".join(sentences[id(flag)] for flag in own)
        return cells

    whole, columns = said(telling(answer.flags, sheet)), {}
    for row in {flag.row for flag in answer.flags if flag.kind in MISFITS}:
        whole[row] += accidents.get(answer.samples[row], "")
    left = answer.found["verdicts"] == Verdict.UNASSESSED.value
    for label, found in answer.labels.items():
        prefix = answer.prefix(label)
        columns[f"{prefix}reason"] = cells = said(answer.flags_on(label))
        rows = np.flatnonzero(found.verdict == Verdict.UNASSESSED.value if prefix else left)
        for row in (row for row in rows.tolist() if not cells[row]):
            cells[row] = _unassessed(label.name, bool(prefix), found, row)
            whole[row] = f"{whole[row]} {cells[row]}".lstrip() if left[row] else whole[row]
    for row in np.flatnonzero(left).tolist():
        whole[row] = whole[row] or "Nothing recorded of it could be checked."
    return columns | {"reason": whole}


def _unassessed(label: str, has_others: bool, found: LabelFindings, row: int) -> str:
    match found.skipped.get(row):
        case Skipped.NO_LABEL:
            return f"It has no {label if has_others else 'label'}."
        case Skipped.SMALL_CLASS:
            return f"Its class in {label} has fewer than {found.smallest_class} samples."
        case Skipped.BLOCKED:
            return "Every wrapper misclassifies it, but removal had to stop before a class emptied."
    if found.needed_samples:
        return f"The method needs at least {found.needed_samples} labelled samples."
    return UNCHECKED.get(found.standing, "Its {} could not be checked.").format(label)


def _accidents(repairs: Iterable[Repair]) -> dict[Any, str]:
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
