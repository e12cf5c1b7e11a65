"""What to check in the laboratory, and the caveats that apply to this result."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from labelsift._text import join_words, quoted
from labelsift.model._findings import MOST, Findings
from labelsift.model._repair import Repair
from labelsift.model._words import MEASUREMENT, FlagKind, RepairKind, Role, Standing, Status
from labelsift.report._cases import MISFITS, Case, Concern
from labelsift.report._mending import CAUTION
from labelsift.report._wording import unchecked_parts

#: Below this many samples, a factor that nobody recorded can split them as cleanly as a label.
SMALL_STUDY = 20

_TUBES = "Check the tube labels and the records of {}."
_ENTRY = "Compare what the sheet says of {} with the original records and the tube labels."
_ASSAY = "Trace the aliquots of {} through each assay."
_PLATE = "Check which way round {} lay at each transfer, and compare its map with the sheet."
_STRETCHES = {
    RepairKind.SHIFT: "Compare {} with the original list. Look for a skipped or an extra line at "
    "either end; the ends may be a row or two off.",
    RepairKind.REVERSAL: "Compare {} with the order in which the tubes were handled; the ends may "
    "be a row or two off.",
    RepairKind.RECODE: "Ask how the codes were entered for {}, and check a few against the source.",
}
_WITHOUT_REPAIR = {
    Concern.MISLABELLED: "Check the records or the genotype of {}.",
    Concern.DUPLICATE: "Trace the libraries of {}. Keep one copy of a sample that was run twice.",
    Concern.POSSIBLE: "Look over the records of {}. The evidence is too weak to change them.",
    Concern.MIXTURE: "Look for contamination, mixed tissue or a borderline diagnosis in {}. Do not "
    "relabel on this evidence.",
    Concern.QUALITY: "Check the quality of the material and the library of {}.",
}


def next_steps(result: Findings, cases: list[Case]) -> list[str]:
    """One step for each kind of accident, however many there are of it."""
    if result.status == Status.PASS:
        unchecked = unchecked_parts(result)
        rest = [f"Confirm {unchecked} against the original records."] if unchecked else []
        return ["Nothing that was checked needs to be changed.", *rest]
    subjects: dict[str, list[Any]] = defaultdict(list)
    for case in cases:
        step, names = _step(case)
        subjects[step] += names
    steps = [step.format(join_words([*dict.fromkeys(names)])) for step, names in subjects.items()]
    if any(each.standing == Standing.OUT_OF_ORDER for each in result.columns):
        steps.insert(
            0,
            "Rebuild the sheet from the original records. One of its columns may have been sorted "
            "alone, or it may belong to other samples.",
        )
    if result.caught_share is None:
        steps.append("Run the default method too, which says how many errors it would miss.")
    elif result.caught_share < MOST:
        which = "the other samples" if cases else "the samples"
        steps.append(
            f"Confirm {which} by genotype, or add to the check something that the data show "
            "well, such as sex, tissue, donor or a second assay."
        )
    if weak := [quoted(each.name) for each in result.assays if each.caught_share < MOST]:
        steps.append(f"Confirm the samples of {join_words(weak)} against the original records.")
    return steps


def _step(case: Case) -> tuple[str, list[Any]]:
    repair = case.repair
    if repair is None or case.concern != Concern.MISLABELLED:
        return _WITHOUT_REPAIR[case.concern], list(case.samples)
    if repair.kind in _STRETCHES:
        is_plate = repair.kind == RepairKind.REVERSAL and repair.extent is not None
        return _PLATE if is_plate else _STRETCHES[repair.kind], [place_of(repair)]
    if repair.assays:
        return _ASSAY, list(case.samples)
    return _TUBES if repair.kind == RepairKind.EXCHANGE else _ENTRY, list(case.samples)


def place_of(repair: Repair) -> str:
    """Where a shift, a reversal or a recode lies."""
    if repair.extent:
        column, value = repair.extent.column, repair.extent.value
        return "the plate" if value is None else f"{column} {value}"
    assert repair.stretch is not None
    span = f"{repair.stretch.first} to {repair.stretch.last}"
    if repair.stretch.order == "sheet":
        return f"rows {span} of the sheet"
    return f"samples {span} of the matrix"


def caveats(result: Findings) -> Iterator[str]:
    """What this result cannot settle."""
    misfits = [each for each in result.flags if each.kind in MISFITS]
    if misfits:
        yield CAUTION
    struck = {each.column for each in misfits}
    if outcomes := [
        quoted(each.name)
        for each in result.columns
        if each.name in struck and Role.OUTCOME in (each.role, each.suggested)
    ]:
        yield f"A sample that does not fit {join_words(outcomes)} may show biology, not a mix-up."
    if len(result.table) < SMALL_STUDY and any(each.kind == FlagKind.LABEL for each in misfits):
        yield "In so small a study, an unrecorded batch or sex can look exactly like an exchange."
    checked = [
        each.name
        for each in result.columns
        if each.standing == Standing.CHECKED
        and each.role not in MEASUREMENT
        and each.name in result.sheet
    ]
    records = list(zip(*(result.sheet[name].tolist() for name in checked), strict=True))
    if len(set(records)) < len(records) and not any(each.is_linked for each in result.assays):
        alike = join_words([quoted(name) for name in checked])
        yield f"An exchange between two samples with the same {alike} cannot be seen."
