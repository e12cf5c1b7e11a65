"""One of the papers' detectors on the labels, beside what the core found in the rest."""

from dataclasses import replace

import numpy as np

from labelsift import _core
from labelsift.detectors._adapter import assess
from labelsift.detectors._base import Detector
from labelsift.model._codes import NONE, determines
from labelsift.model._design import Factor
from labelsift.model._findings import Flag
from labelsift.model._words import FlagKind, Role, Status, Verdict
from labelsift.pipeline._naming import Labels, Names
from labelsift.pipeline._prepare import standardised
from labelsift.runtime._threads import Runtime


def by_detector(detector: Detector, names: Names, runtime: Runtime) -> Labels:
    """The findings of each label. Their flags, verdicts and status join those in ``names``."""
    prepared, design, found = names.prepared, names.design, names.found
    rows = np.flatnonzero(found["tubes"] != NONE)
    values = standardised(prepared, rows, detector.preparation, runtime)
    # Technical replicates, or else duplicates.
    is_lane = np.bincount(design.tubes)[design.tubes] > 1
    twins = np.where(is_lane, found["tubes"] + len(is_lane), found["duplicates"])
    labels, flags, believed, whole = [], [], [], found["verdicts"]
    has_failed = whole == Verdict.OUTLIER
    for label in design.having(Role.LABEL):
        sexes = [sex for sex in design.having(Role.SEX) if not _is_same_split(label, sex)]
        batches = list({each.name: each for each in [*design.having(Role.BATCH), *sexes]}.values())
        own = assess(detector, prepared, values, rows, label, batches, twins, runtime)
        verdicts = np.array([str(verdict) for verdict in own.verdict], dtype=object)
        verdicts[has_failed], is_named = Verdict.OUTLIER.value, verdicts == Verdict.MISLABELLED
        is_graver = is_named | (whole == Verdict.UNASSESSED)
        whole[is_graver] = verdicts[is_graver]
        labels.append((label, replace(own, verdict=verdicts)))
        believed.append(np.where(is_named & (own.suggested != NONE), own.suggested, label.codes))
        cells = label.values_of(np.column_stack([label.codes, own.suggested]))
        sizes = np.full(len(cells), np.nan) if own.measure is None else own.measure
        for row in np.flatnonzero(is_named).tolist():
            (given, other), size = cells[row], None if np.isnan(sizes[row]) else float(sizes[row])
            flags.append(Flag(row, FlagKind.LABEL, label.name, given, other, measure=size))
    if labels:
        found["fitting"] = _core.fitting_rows([label.codes for label, _ in labels], believed)
        found["probabilities"][:] = np.nan
    # These methods cannot say what they would have caught, so they clear nothing.
    if flags or found["status"] == Status.PASS:
        found["status"] = Status.FAIL if flags else Status.UNCHECKED
    names.flags[:0] = flags
    return labels


def _is_same_split(first: Factor, second: Factor) -> bool:
    return determines(first.codes, second.codes) and determines(second.codes, first.codes)
