"""Duplicates, and samples that are empty or have failed."""

from collections.abc import Iterator

import numpy as np

from labelsift import _core
from labelsift.model._codes import compact
from labelsift.model._design import Design
from labelsift.model._findings import Flag
from labelsift.model._prepared import Prepared
from labelsift.model._words import FlagKind, Role
from labelsift.runtime._threads import Runtime

_FAILURES = {
    _core.FailureKind.EMPTY: FlagKind.EMPTY,
    _core.FailureKind.MISSING: FlagKind.MISSING,
    _core.FailureKind.NO_PROFILE: FlagKind.NO_PROFILE,
    _core.FailureKind.SHALLOW: FlagKind.SHALLOW,
    _core.FailureKind.ISOLATED: FlagKind.ISOLATED,
}


def screen(prepared: Prepared, design: Design, runtime: Runtime) -> _core.Screening:
    """Compare every sample with its nearest neighbours."""
    labels = design.having(Role.LABEL)
    # A column that nobody named may be noise, and must not excuse a sample.
    excusing = [each for each in design.having(Role.LABEL, Role.BATCH) if each.named] or labels[:1]
    records = [each.codes for each in design.having(Role.LABEL, Role.SUBJECT, Role.SEX)]
    factors = [compact(each.codes) for each in excusing]
    return _core.screen_samples(
        prepared.values, prepared.plan, factors, records, design.tubes, runtime
    )


def screening_flags(
    screening: _core.Screening, prepared: Prepared, design: Design
) -> Iterator[Flag]:
    """Each duplicate names another, as nothing tells which is the original.

    Technical replicates are alike on purpose.
    """
    for failure in screening.failures:
        yield Flag(failure.sample, _FAILURES[failure.kind], measure=failure.measure)
    for code in np.flatnonzero(np.bincount(screening.duplicates) > 1):
        rows = np.flatnonzero(screening.duplicates == code).tolist()
        for row in rows:
            if others := [other for other in rows if design.tubes[other] != design.tubes[row]]:
                yield Flag(
                    row, FlagKind.DUPLICATE, suggested=prepared.study.samples.tolist()[others[0]]
                )
