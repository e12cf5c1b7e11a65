"""What was recognised and done, and how far each label can be checked, as sentences."""

from collections.abc import Iterator

from labelsift._text import SHOWN, counted, estimated_share, join_words, listing, quoted
from labelsift.model._codes import sizes_of
from labelsift.model._findings import Assay, Assessment, Findings
from labelsift.model._prepared import READS
from labelsift.model._remarks import LabelRemarks, Remarks
from labelsift.model._words import FlagKind, Role, Standing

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
_SOURCES = {
    "given": "was given as",
    "read": "is known from the file to be",
    "recognised": "was recognised as",
}
_SILENCE = {
    Standing.NO_SIGNAL: "Expression predicts {} no better than chance might, so a wrong label "
    "cannot be told from a right one.",
    Standing.OTHER_SPLIT: "The samples fall into groups that too many labels of {} contradict for "
    "errors to be the likely cause. Look for an unrecorded factor such as batch or sex, or give an "
    "expected error rate if that many labels may really be wrong.",
    Standing.TOO_FEW: "Fewer than two classes of {} have enough usable samples to be checked.",
    Standing.OUT_OF_ORDER: "The sex genes fit {} no better than chance, so the sheet as a whole is "
    "out of order.",
}
_HARD = "This method cannot tell a wrong label from a sample that is hard to classify."
#: For one column and for several.
_TAKEN_FOR = {
    Role.LABEL: ("a label", "labels"),
    Role.NUMBER: ("a number", "numbers"),
    Role.OUTCOME: ("an outcome (support only)", "outcomes (support only)"),
    Role.SUBJECT: ("the subject",) * 2,
    Role.SEX: ("the sex",) * 2,
    Role.BATCH: ("a batch", "batches"),
    Role.PLATE: ("the plate",) * 2,
    Role.WELL: ("the well",) * 2,
    Role.DERIVED: ("derived from other columns",) * 2,
}
_OPTIONS = {
    Role.LABEL: "--label",
    Role.SUBJECT: "--subject",
    Role.SEX: "--sex",
    Role.BATCH: "--batch",
}


def statement(assessment: Assessment, remarks: LabelRemarks) -> str:
    """How well expression predicts one label."""
    details, name = assessment.details, quoted(assessment.label)
    if remarks.needed_samples:
        return (
            f"With {len(details['samples'])} labelled samples this method can name none: it needs "
            f"at least {remarks.needed_samples}. The default method can check smaller studies."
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
    elif remarks.standing != Standing.CHECKED:
        return _SILENCE[remarks.standing].format(name)
    elif remarks.leave_one_out:
        said = "Leave-one-out predicts {} of {} labels. ".format(*remarks.leave_one_out) + _HARD
    else:
        said = (
            f"Expression predicts {name} with a balanced accuracy of "
            f"{details.get('accuracy') or 0:.0%}."
        )
    if small := remarks.small_classes:
        said += (
            f" Not checked, with fewer than {remarks.smallest_class} samples: {join_words(small)}."
        )
    return said


def preparation_sentence(remarks: Remarks) -> str:
    """What was done to the values that the detector saw, as a paper would say it."""
    plan, preparation, steps = remarks.prepared.plan, remarks.preparation, []
    if preparation != "gene-scaled" or plan.scale in READS:
        if plan.removes_depth:
            steps.append("normalised for depth" if plan.scale == "counts" else "scaled per sample")
        if plan.scale == "ct":
            steps.append("negated")
        elif plan.scale not in ("log", "log-ratio", "beta"):
            steps.append(f"{'arcsinh' if plan.uses_arcsinh else 'log2'}-transformed")
        if remarks.prepared.alignment.is_levelled:
            steps.append("aligned to their mean profile")
    if preparation != "normalised":
        steps.append(f"standardised per {preparation.removesuffix('-scaled')}")
    return f"The values were {join_words(steps) or 'not transformed further'}."


def notes(findings: Findings, remarks: Remarks) -> tuple[str, ...]:
    """In the order of the work: reading, the design, the values, and the checks."""
    said = [
        *remarks.prepared.study.notes,
        *_design(findings, remarks),
        *_values(remarks),
        *_columns(findings, remarks),
        *_sex(findings, remarks),
        *(
            note
            for each in findings.assays
            for note in _assay(each, remarks.assay_notes[each.name])
        ),
        *_left_out(findings),
    ]
    return tuple(dict.fromkeys(said))


def _design(findings: Findings, remarks: Remarks) -> Iterator[str]:
    design = remarks.design
    for each in design.factors:
        if each.spellings and each.role not in (Role.TECHNICAL, Role.UNUSED):
            merged = "; ".join(map(listing, each.spellings[:SHOWN]))
            yield f"In {quoted(each.name)}, these spellings were read as one: {merged}."
    if design.from_names:
        groups = join_words(design.factors[0].levels.tolist())
        yield (
            f"No column holds a design, so the groups were taken from the samples' names: {groups}."
        )
    guessed = [each for each in design.factors[design.from_names :] if not each.named]
    taken = [
        f"{listing(names)} as {what[len(names) > 1]}"
        for role, what in _TAKEN_FOR.items()
        if (names := [each.name for each in guessed if each.role == role])
    ]
    if taken:
        yield f"Took {'; '.join(taken)}."
    suggested = [
        f"{_OPTIONS[f.suggested]} {quoted(f.name)}" for f in guessed if f.suggested in _OPTIONS
    ]
    if suggested and findings.settings["method"] == "posterior":
        yield (
            "Only the named columns were used. Name no label to check the whole sheet, or add "
            f"{join_words(suggested)}."
        )
    if len(tubes := sizes_of(design.tubes)) < len(design.tubes):
        source = quoted(design.tubes_from) if design.tubes_from else "their names"
        yield (
            f"The samples are technical replicates of {counted(len(tubes), 'tube')}, going by "
            f"{source}. Each tube was judged as one."
        )


def _values(remarks: Remarks) -> Iterator[str]:
    plan, kind = remarks.prepared.plan, SCALES[remarks.prepared.plan.scale]
    if plan.scale == "counts" and plan.has_fractions:
        kind = f"fractional {kind}"
    if plan.scale == "intensity" and plan.has_negatives:
        kind += " with negatives"
    yield f"The scale {_SOURCES[remarks.scale_source]} {kind}. {preparation_sentence(remarks)}"
    if dropped := len(remarks.prepared.study.genes) - len(plan.genes):
        why = "with hardly any reads" if plan.scale in READS else "hardly measured"
        yield f"Left out {counted(dropped, 'gene')}, constant or {why}."
    if missing := int(plan.missing[plan.samples].sum()):
        zeros = ", zeros among them," if plan.zeros_are_missing else ""
        yield (
            f"{missing:,} missing {'value was' if missing == 1 else f'values{zeros} were'} "
            "filled, without the labels."
        )


def _columns(findings: Findings, remarks: Remarks) -> Iterator[str]:
    stated = {each.label for each in findings.assessments}
    tested = (Role.LABEL, Role.NUMBER, Role.OUTCOME, Role.SUBJECT, Role.SEX)
    others = [each for each in findings.columns if each.role in tested and each.name not in stated]
    if checked := [each.name for each in others if each.standing == Standing.CHECKED]:
        yield f"Expression {'also ' * bool(stated)}checks {listing(checked)}."
    if silent := [
        each.name
        for each in others
        if each.standing not in (Standing.CHECKED, Standing.OUT_OF_ORDER, None)
    ]:
        yield f"Expression cannot check {listing(silent)}."
    for each in findings.columns:
        if each.standing == Standing.OUT_OF_ORDER and each.name not in stated:
            yield _SILENCE[each.standing].format(quoted(each.name))
        if each.confounded_with and (each.name in stated or each.standing == Standing.CHECKED):
            batches = listing(each.confounded_with)
            yield (
                f"{quoted(each.name)} is confounded with {batches}, so the two cannot be told "
                f"apart: the findings may reflect either, and {batches} was not removed for it."
            )
    for name in dict.fromkeys(name for each in remarks.labels for name in each.centred):
        yield f"Each level of {quoted(name)} was centred, without the labels."
    settings = findings.settings
    given = {
        "the subjects": settings["subject"],
        "the expected error rate": settings["expected_error_rate"],
    }
    if (
        unused := [name for name, value in given.items() if value]
    ) and findings.caught_share is None:
        yield (
            f"The method {settings['method']} judges labels without {join_words(unused)}, unlike "
            "the default method."
        )


def _sex(findings: Findings, remarks: Remarks) -> Iterator[str]:
    if remarks.sex is None:
        return
    used = " and ".join({"xist": "XIST", "y": "Y genes"}[each] for each in remarks.sex.markers)
    if not used:
        yield (
            "XIST and the Y genes are absent from the matrix (looked for by human or mouse "
            "symbol and id)."
        )
    elif not remarks.sex.called:
        yield f"The values of {used} give no clear signal of sex."
    elif not remarks.sex.is_readable:
        yield (
            f"Sex was inferred from {used}, but {quoted(findings.settings['sex'])} does not read "
            "as sexes."
        )
    else:
        yield f"Sex was inferred from {used} for {counted(remarks.sex.called)}."


def _assay(assay: Assay, reading: tuple[str, ...]) -> Iterator[str]:
    yield from (f"{assay.name}: {note}" for note in reading)
    shared = counted(assay.shared_features, "feature") if assay.shared_features else "no features"
    said = (
        f"{assay.name} ({SCALES[assay.scale]}) shares {counted(assay.samples)} and {shared} with "
        "the main matrix."
    )
    if assay.is_linked:
        yield (
            f"{said} Of exchanges among its tubes, {estimated_share(assay.caught_share)} would "
            "have been caught."
        )
    else:
        yield (
            f"{said} No link was found between the two, so it was not checked. They may be "
            "unrelated, or its samples may be out of order as a whole."
        )


def _left_out(findings: Findings) -> Iterator[str]:
    empty = [
        findings.table.index[each.row] for each in findings.flags if each.kind == FlagKind.EMPTY
    ]
    if empty:
        yield f"Left out {counted(len(empty), 'empty sample')}: {listing(empty)}."
