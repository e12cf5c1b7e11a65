"""One of the papers' detectors on the labels, beside what the core found in the rest."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._two_classes import Floats
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.model._codes import NONE, Codes, compact, determines, renumbered
from labelsift.model._design import Factor
from labelsift.model._findings import Flag
from labelsift.model._words import FlagKind, Role, Standing, Status, Verdict
from labelsift.pipeline._answer import Answer
from labelsift.pipeline._prepare import standardised


def by_detector(detector: Detector, answer: Answer) -> None:
    """Judge each label. Its findings, flags, verdicts and status join those in ``answer``."""
    design, found = answer.design, answer.found
    rows = np.flatnonzero(found["tubes"] != NONE)
    values = standardised(answer.prepared, rows, detector.preparation, answer.runtime)
    flags, believed, whole = [], [], found["verdicts"]
    has_failed = whole == Verdict.OUTLIER
    for label in design.having(Role.LABEL):
        answer.labels[label] = own = _assess(detector, answer, values, label)
        own.verdict = np.array([str(verdict) for verdict in own.verdict], dtype=object)
        is_named = own.verdict == Verdict.MISLABELLED
        own.verdict[has_failed] = Verdict.OUTLIER.value
        is_graver = is_named | (whole == Verdict.UNASSESSED)
        whole[is_graver] = own.verdict[is_graver]
        believed.append(np.where(is_named & (own.suggested != NONE), own.suggested, label.codes))
        cells = label.values_of(np.column_stack([label.codes, own.suggested]))
        sizes = np.full(len(cells), np.nan) if own.measure is None else own.measure
        for row in np.flatnonzero(is_named).tolist():
            (given, other), size = cells[row], None if np.isnan(sizes[row]) else float(sizes[row])
            flags.append(Flag(row, FlagKind.LABEL, label.name, given, other, measure=size))
    if answer.labels:
        found["fitting"] = _core.fitting_rows([label.codes for label in answer.labels], believed)
        found["probabilities"][:] = np.nan
    # These methods cannot say what they would have caught, so they clear nothing.
    if flags or found["status"] == Status.PASS:
        found["status"] = Status.FAIL if flags else Status.UNCHECKED
    answer.flags[:0] = flags


def _assess(detector: Detector, answer: Answer, values: Floats, label: Factor) -> LabelFindings:
    """Findings for every sample, in the label's own codes. ``values`` lack the samples of no tube.

    Each batch that leaves the classes apart is centred. Of technical replicates, or else of
    duplicates, one is fitted and its twins are judged by it.
    """
    study, design, tubes = answer.study, answer.design, answer.found["tubes"]
    rows, is_lane = np.flatnonzero(tubes != NONE), np.bincount(design.tubes)[design.tubes] > 1
    twins = renumbered(np.where(is_lane, tubes + len(tubes), answer.found["duplicates"])[rows])
    codes = label.codes[rows]
    labelled = np.flatnonzero(codes != NONE)
    first = np.full(len(twins), NONE)
    first[twins[labelled[::-1]]] = labelled[::-1]
    copies = labelled[first[twins[labelled]] != labelled]
    fitted = codes.copy()
    fitted[copies] = NONE
    present = np.unique(fitted[fitted != NONE])

    def whole(cells: NDArray[Any], blank: Any = np.nan) -> NDArray[Any]:
        column = np.full(len(tubes), blank, dtype=cells.dtype)
        column[rows] = cells
        return column

    if len(present) < 2:
        verdicts, scores = np.full(len(tubes), Verdict.UNASSESSED), np.full(len(tubes), np.nan)
        return LabelFindings(verdicts, scores, np.full(len(tubes), NONE), Standing.TOO_FEW)
    sexes = [sex for sex in design.having(Role.SEX) if not _is_same_split(label.codes, sex.codes)]
    batches = {f.name: renumbered(f.codes[rows]) for f in [*design.having(Role.BATCH), *sexes]}
    if centred := {name: batch for name, batch in batches.items() if not determines(batch, codes)}:
        values = values.copy()
        _core.shrink_batches(values, list(centred.values()), answer.runtime)
    genes = study.genes[answer.prepared.plan.genes]
    problem = Problem(values, study.samples[rows], genes, compact(fitted), label.levels[present])
    found = detector.assess(problem, answer.runtime)
    found.suggested = np.append(present, NONE)[found.suggested]
    for copy, twin in zip(copies, first[twins[copies]], strict=True):
        _judge_by_twin(found, codes, copy, twin)
    return replace(
        found,
        verdict=whole(found.verdict, Verdict.UNASSESSED),
        score=whole(found.score),
        suggested=whole(found.suggested, NONE),
        measure=None if found.measure is None else whole(found.measure),
        columns={name: whole(cells) for name, cells in found.columns.items()},
        skipped={int(rows[at]): why for at, why in found.skipped.items()},
        centred=tuple(centred),
    )


def _is_same_split(first: Codes, second: Codes) -> bool:
    return determines(first, second) and determines(second, first)


def _judge_by_twin(found: LabelFindings, codes: Codes, copy: int, twin: int) -> None:
    for column in (found.verdict, found.score, found.suggested):
        column[copy] = column[twin]
    del found.skipped[copy]
    if why := found.skipped.get(twin):
        found.skipped[copy] = why
    if codes[copy] != codes[twin] and found.verdict[twin] != Verdict.UNASSESSED:
        believed = codes[twin] if found.verdict[twin] == Verdict.OK else found.suggested[twin]
        is_wrong = believed not in (codes[copy], NONE)
        found.verdict[copy] = Verdict.MISLABELLED if is_wrong else Verdict.OK
        found.suggested[copy] = believed if is_wrong else NONE
        found.score[copy] = np.nanmax(found.score) if is_wrong else np.nanmin(found.score)
