"""What was recognised and done, and how far each label can be checked, as sentences."""

from collections.abc import Iterator

from labelsift._text import SHOWN, counted, join_words, listing, quoted
from labelsift.model._codes import sizes_of
from labelsift.model._findings import Assessment, Findings
from labelsift.model._prepared import READS
from labelsift.model._remarks import LabelRemarks, Remarks
from labelsift.model._words import FlagKind, Role, Standing
from labelsift.report._reasons import UNCHECKED
from labelsift.report._wording import DEFAULT_METHOD, unchecked_parts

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
_HARD = "This method cannot tell a wrong label from a sample that is hard to classify."
#: An apostrophe, and how a shell takes one between apostrophes.
_IN_QUOTES = ("'", "'\\''")
_OPTIONS = (Role.LABEL, Role.SUBJECT, Role.SEX, Role.BATCH)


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
        return UNCHECKED[remarks.standing].format(name)
    elif remarks.leave_one_out:
        said = "Leave-one-out predicts {} of {} labels. ".format(*remarks.leave_one_out) + _HARD
    else:
        said = f"Expression predicts {name}."
    if small := remarks.small_classes:
        said += f" Not checked, with under {remarks.smallest_class} samples: {join_words(small)}."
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
        *remarks.knowledge_notes,
        *remarks.genotype_notes,
        *(f"{name}: {note}" for name, own in remarks.assay_notes.items() for note in own),
        *(
            f"{assay.name} was read as {SCALES[assay.scale]}, and shares "
            f"{counted(assay.shared_features, 'feature')} with the main matrix."
            for assay in findings.assays
            if assay.features
        ),
    ]
    if empty := [findings.table.index[f.row] for f in findings.flags if f.kind == FlagKind.EMPTY]:
        said.append(f"Left out {counted(len(empty), 'empty sample')}: {listing(empty)}.")
    return tuple(dict.fromkeys(said))


def _design(findings: Findings, remarks: Remarks) -> Iterator[str]:
    design = remarks.design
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
        controls = listing(remarks.prepared.study.samples[design.controls])
        yield f"Taken for pools, blanks or other controls, and not judged: {controls}."


def _values(remarks: Remarks) -> Iterator[str]:
    plan, kind = remarks.prepared.plan, SCALES[remarks.prepared.plan.scale]
    if plan.scale == "counts" and plan.has_fractions:
        kind = f"fractional {kind}"
    if plan.scale == "intensity" and plan.has_negatives:
        kind += " with negatives"
    said = f"The scale {_SOURCES[remarks.scale_source]} {kind}."
    if not plan.is_sign_known:
        said = (
            "The values could be logs or qPCR cycle thresholds, which run the other way, so "
            "nothing was used that needs a gene to be high or low. Give --scale log or --scale ct."
        )
    yield f"{said} {preparation_sentence(remarks)}"
    if dropped := len(remarks.prepared.study.genes) - len(plan.genes):
        why = "with hardly any reads" if plan.scale in READS else "hardly measured"
        yield f"Left out {counted(dropped, 'gene')}, constant or {why}."
    if missing := int(plan.missing[plan.samples].sum()):
        zeros = ", zeros among them" * plan.zeros_are_missing
        yield f"{counted(missing, 'missing value')} had to be filled without the labels{zeros}."


def _columns(findings: Findings, remarks: Remarks) -> Iterator[str]:
    if silent := unchecked_parts(findings):
        yield f"Expression cannot check {silent}."
    for each in findings.columns:
        if each.confounded_with and (each.is_main or each.standing == Standing.CHECKED):
            yield (
                f"{quoted(each.name)} is confounded with {listing(each.confounded_with)}, so "
                "the two cannot be told apart, and the findings may reflect either."
            )
    for name in dict.fromkeys(name for each in remarks.labels for name in each.centred):
        yield f"Each level of {quoted(name)} was centred, without the labels."
    settings = findings.settings
    unused = ["the subjects"] * bool(settings["subject"])
    unused += ["the expected error rate"] * bool(settings["expected_error_rate"])
    if unused and settings["method"] != DEFAULT_METHOD:
        yield f"The method {settings['method']} judges labels without {join_words(unused)}."
