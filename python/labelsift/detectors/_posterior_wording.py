"""The default detector's findings as sentences."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift._text import estimated_share
from labelsift.detectors._base import NONE, Problem

#: Why nothing could be told: for each sample, and for the study.
SILENCE = {
    "NoSignal": (
        "Expression does not predict these labels, so this one could not be checked.",
        "Expression{adjusted} predicts these labels no better than chance might, so a wrong label "
        "cannot be told from a right one and nobody is accused.",
    ),
    "OtherSplit": (
        "The samples group in a way that many labels contradict, so this one could not be checked.",
        "The samples fall into groups that too many labels contradict for errors to be the likely "
        "cause, so nobody is accused. Look for an unrecorded factor such as batch or sex, or give "
        "an expected error rate if that many labels may really be wrong.",
    ),
    "Confounded": (
        "Batch and label cannot be told apart, so this label could not be checked.",
        "The batches (or sex) determine the label, so the two cannot be told apart and nobody is "
        "accused. Checked without them, a suspect may reflect either.",
    ),
    "TooFew": (
        "Fewer than two classes are large enough to check.",
        "Fewer than two classes have enough samples, so no label could be checked.",
    ),
}


def statement(problem: Problem, found: dict[str, Any]) -> str:
    """How well expression predicts the labels, and how much that lets one see."""
    if found["outcome"] in SILENCE:
        adjusted = ", with the batches (or sex) removed," if len(problem.batches) else ""
        said = SILENCE[str(found["outcome"])][1].format(adjusted=adjusted)
        few: bool = bool(found["small_study"]) and found["outcome"] == "NoSignal"
        return said + " With so few samples, little but a strong difference can be shown." * few
    share = estimated_share(found["caught_share"])
    said = f"Expression predicts these labels with a balanced accuracy of {found['accuracy']:.0%}"
    if not found["small_study"]:
        return f"{said}, and {share} of wrong labels would have been caught."
    return (
        f"{said}, and {share} of swaps would have been caught. With only "
        f"{np.isfinite(found['probability']).sum()} samples these figures are rough, and little "
        "can be shown about causes: a swap and an unrecorded factor can give the very same data."
    )


def reasons(problem: Problem, found: dict[str, Any]) -> NDArray[Any]:
    """One sentence for each sample that is not ``ok``."""
    said = np.full(len(problem.codes), "", dtype=object)
    for row, verdict in enumerate(found["verdict"]):
        if verdict == "unassessed":
            said[row] = _unassessed(problem, found, row)
        elif verdict != "ok":
            said[row] = _flagged(problem, found, row) + _partner(problem, found, row)
    return said


def _unassessed(problem: Problem, found: dict[str, Any], row: int) -> str:
    if problem.codes[row] == NONE:
        return "It has no label."
    if found["outcome"] in SILENCE:
        return SILENCE[found["outcome"]][0]
    if np.count_nonzero(problem.codes == problem.codes[row]) < 3 or problem.subjects is None:
        return "Its class has too few samples to check."
    return "Subjects differ more than classes, and its subject has no sample of another class."


def _flagged(problem: Problem, found: dict[str, Any], row: int) -> str:
    own, rival = problem.classes[problem.codes[row]], problem.classes[found["rival"][row]]
    if found["verdict"][row] == "ambiguous":
        return (
            f"It lies {found['position'][row]:.0%} of the way from {own} to {rival}, far outside "
            "the spread of its class."
        )
    if found["small_study"]:
        return f"It groups with {rival}, as a swap or an unrecorded factor would make it."
    return f"It looks like {rival}, not {own}."


def _partner(problem: Problem, found: dict[str, Any], row: int) -> str:
    partner = found["swap_partner"][row]
    if partner == NONE:
        return ""
    name = problem.samples[partner]
    if problem.subjects is not None and problem.subjects[row] == problem.subjects[partner]:
        return f" {name}, of the same subject, has the opposite error: a swap within a pair."
    return f" {name} has the opposite error, so the two may have been swapped."
