"""Whether each sample resembles its own subject's other samples."""

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.checks._outcome import Outcome, blank_column
from labelsift.model._design import Factor, compact, determines
from labelsift.pipeline._prepare import Prepared
from labelsift.runtime._threads import Runtime


def check_subjects(
    prepared: Prepared,
    subject: Factor,
    conditions: list[NDArray[np.int64]],
    twins: NDArray[np.int64],
    runtime: Runtime,
) -> Outcome:
    """Fill ``suggested_subject`` where another subject fits better.

    Parameters
    ----------
    conditions : list of ndarray of shape (samples of the study,)
        The codes of the labels, as corrected by the detector, and of the batches. Their effects
        are removed first.
    twins : ndarray of shape (len(prepared.rows),)
        A code that duplicates share.
    """
    rows, samples = prepared.rows, prepared.study.samples
    subjects = compact(subject.codes[rows])
    # Removing a factor that is the subject under another name would remove the signature.
    factors = [compact(each[rows]) for each in conditions if not determines(each[rows], subjects)]
    tested, matched, informative, mismatches = _core.match_subjects(
        prepared.values, subjects, factors, twins, runtime
    )
    column, reasons = blank_column(len(samples)), {}
    names = subject.values_of(subject.codes)
    for at, partner, similarity, own in mismatches:
        row, other = int(rows[at]), rows[partner]
        column[row] = names[other]
        reasons[row] = (
            f"it matches {samples[other]} of subject {names[other]} (correlation "
            f"{similarity:.2f}) and not its own subject (correlation {own:.2f})"
        )
    note = _note(tested, matched, informative, bool(mismatches))
    return Outcome({"suggested_subject": column}, reasons, (note,))


def _note(tested: int, matched: int, informative: bool, any_mismatch: bool) -> str:
    if not tested:
        return (
            "Subject identity was not checked: it needs 20 genes, and four subjects with several "
            "samples each."
        )
    if not informative:
        return (
            "Subject identity could not be checked: a subject's samples are hardly more alike "
            "than strangers'."
        )
    note = f"{matched:,} of {tested:,} samples resemble their own subject's other samples most."
    if any_mismatch:
        note += (
            " Where two subjects with two samples each are crossed, all four are named: "
            "expression cannot tell in which condition the tubes were exchanged."
        )
    return note
