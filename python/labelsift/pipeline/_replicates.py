"""Mixtures and poor replicates, where nothing that the model found explains them."""

import numpy as np

from labelsift import _core
from labelsift.checks._replicates import replicate_flags
from labelsift.model._codes import NONE, combined
from labelsift.model._findings import Flag
from labelsift.model._prepared import Prepared
from labelsift.model._words import FlagKind, Role
from labelsift.pipeline._judge import Judged
from labelsift.runtime._progress import Progress

#: A sample that is named, and lies this far towards another group, is of that group.
MOSTLY_OTHER = 0.75


def against_replicates(
    prepared: Prepared,
    screening: _core.Screening,
    judged: Judged,
    isolated: list[int],
    bar: Progress,
) -> list[Flag]:
    """The groups are those of the labels that could be checked, or else of the likeliest."""
    labels = [each for each in judged.columns if each.factor.role == Role.LABEL]
    checked = [
        each for each in labels if not each.sexes and each.found.standing == _core.Standing.CHECKED
    ]
    used, count = [each.factor for each in checked or labels[:1]], len(judged.named)
    usable = (judged.tubes != NONE) | np.isin(np.arange(count), isolated)
    runtime = bar.stage("Comparing replicates")
    explained = {
        judged.tubes[sample]
        for each in judged.found.repairs
        if each.accident != _core.Accident.RELABEL and each.probability > _core.SURE
        for _, sample, _ in each.changes
    }
    groups = combined((each.codes for each in used), count)
    shown = zip(judged.batches, judged.found.batches_shown, strict=True)
    batches = combined((each.codes for each, is_shown in shown if is_shown), count)
    positions = [each.found.positions for each in checked]

    def stands(flag: Flag) -> bool:
        row = flag.row
        if flag.kind == FlagKind.POOR_REPLICATE:
            # A sample is rightly far from replicates that were measured in another batch.
            beside = batches[groups == groups[row]] == batches[row]
            return bool(checked) and 2 * beside.sum() >= len(beside)
        if not judged.named[row]:
            return True
        shares = [flag.measure or 0, *(each[row] for each in positions)]
        return np.nanmax(shares) < MOSTLY_OTHER and judged.tubes[row] not in explained

    flags = replicate_flags(prepared, screening, used, usable, judged.named, runtime)
    return list(filter(stands, flags))
