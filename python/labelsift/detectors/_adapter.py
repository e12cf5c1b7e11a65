"""Putting a study before one of the papers' detectors, which take a matrix and one label."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.model._codes import NONE, Codes, compact, determines, renumbered
from labelsift.model._design import Factor
from labelsift.model._prepared import Prepared
from labelsift.model._remarks import LabelRemarks
from labelsift.model._words import Standing, Verdict
from labelsift.runtime._threads import Runtime


def assess(
    detector: Detector,
    prepared: Prepared,
    values: NDArray[np.float64],
    rows: Codes,
    label: Factor,
    batches: list[Factor],
    twins: Codes,
    runtime: Runtime,
) -> LabelFindings:
    """Findings for every sample of the study, in the label's own codes.

    ``values`` are those of ``rows``. Each batch that leaves the classes apart is centred. Of the
    samples that share a code in ``twins``, one is fitted, and the others are judged by it.
    """
    codes, twins = label.codes[rows], renumbered(twins[rows])
    labelled = np.flatnonzero(codes != NONE)
    first = np.full(len(twins), NONE)
    first[twins[labelled[::-1]]] = labelled[::-1]
    copies = labelled[first[twins[labelled]] != labelled]
    fitted = codes.copy()
    fitted[copies] = NONE
    present = np.unique(fitted[fitted != NONE])
    if len(present) < 2:
        return _unassessed(len(label.codes))

    centred = [each for each in batches if not determines(renumbered(each.codes[rows]), codes)]
    if centred:
        values = values.copy()
        _core.shrink_batches(values, [renumbered(each.codes[rows]) for each in centred], runtime)
    study = prepared.study
    genes = study.genes[prepared.plan.genes]
    problem = Problem(values, study.samples[rows], genes, compact(fitted), label.levels[present])
    found = detector.assess(problem, runtime)
    found = replace(found, suggested=np.append(present, NONE)[found.suggested])
    for copy, twin in zip(copies, first[twins[copies]], strict=True):
        _judge_by_twin(found, codes, copy, twin)
    skipped = {int(rows[at]): why for at, why in found.remarks.skipped.items()}
    remarks = replace(found.remarks, skipped=skipped, centred=tuple(each.name for each in centred))
    return _spread(replace(found, remarks=remarks), rows, len(label.codes))


def _judge_by_twin(found: LabelFindings, codes: Codes, copy: int, twin: int) -> None:
    for column in (found.verdict, found.score, found.suggested):
        column[copy] = column[twin]
    del found.remarks.skipped[copy]
    if why := found.remarks.skipped.get(twin):
        found.remarks.skipped[copy] = why
    if codes[copy] != codes[twin] and found.verdict[twin] != Verdict.UNASSESSED:
        believed = codes[twin] if found.verdict[twin] == Verdict.OK else found.suggested[twin]
        is_wrong = believed not in (codes[copy], NONE)
        found.verdict[copy] = Verdict.MISLABELLED if is_wrong else Verdict.OK
        found.suggested[copy] = believed if is_wrong else NONE
        found.score[copy] = np.nanmax(found.score) if is_wrong else np.nanmin(found.score)


def _spread(found: LabelFindings, rows: Codes, count: int) -> LabelFindings:
    def whole(cells: NDArray[Any], blank: Any = np.nan) -> NDArray[Any]:
        column = np.empty(count, dtype=cells.dtype)
        column[:] = blank
        column[rows] = cells
        return column

    return replace(
        found,
        verdict=whole(found.verdict, Verdict.UNASSESSED),
        score=whole(found.score),
        suggested=whole(found.suggested, NONE),
        measure=None if found.measure is None else whole(found.measure),
        columns={name: whole(cells) for name, cells in found.columns.items()},
    )


def _unassessed(count: int) -> LabelFindings:
    verdict = np.array([Verdict.UNASSESSED] * count, dtype=object)
    remarks = LabelRemarks(Standing.TOO_FEW)
    return LabelFindings(verdict, np.full(count, np.nan), np.full(count, NONE), remarks)
