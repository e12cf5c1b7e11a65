"""Each sample against the others of its group: a mixture, or a poor replicate."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.checks._sex import Sexes
from labelsift.model._codes import NONE, combined, sizes_of
from labelsift.model._design import Factor
from labelsift.model._findings import Flag
from labelsift.model._prepared import Prepared
from labelsift.model._sexes import FEMALE, MALE, SEXES
from labelsift.model._words import FlagKind
from labelsift.runtime._threads import Runtime


def replicate_flags(
    prepared: Prepared,
    screening: _core.Screening,
    labels: Sequence[Factor],
    usable: NDArray[np.bool_],
    suspects: NDArray[np.bool_],
    runtime: Runtime,
) -> Iterator[Flag]:
    """The groups are the combinations of as many ``labels`` as leave most samples replicates."""
    used: list[Factor] = []
    for label in labels:
        sizes = sizes_of(combined((each.codes for each in [*used, label]), len(usable)))
        if sizes[sizes > 1].sum() >= 0.8 * usable.sum():
            used.append(label)
    if not used:
        return
    groups = np.where(usable, combined((each.codes for each in used), len(usable)), NONE)
    is_linear = prepared.plan.scale == "beta"
    found = _core.against_replicates(
        prepared.values,
        screening.variances,
        prepared.alignment,
        groups,
        suspects.tolist(),
        is_linear,
        runtime,
    )
    for row in np.flatnonzero(found.mixed_group != NONE).tolist():
        member = np.flatnonzero(groups == found.mixed_group[row])[0]
        parts = [each.cells.iloc[member] for each in used]
        other = parts[0] if len(parts) == 1 else " ".join(map(str, parts))
        if (source := found.mixed_source[row]) != NONE:
            other = prepared.study.samples.tolist()[source]
        yield Flag(row, FlagKind.MIXTURE, suggested=other, measure=float(found.mixed_share[row]))
    for row in np.flatnonzero(np.isfinite(found.poor) & (found.mixed_group == NONE)).tolist():
        yield Flag(row, FlagKind.POOR_REPLICATE, measure=float(found.poor[row]))


def both_sexes_flags(sexes: Sexes, usable: NDArray[np.bool_]) -> Iterator[Flag]:
    """The samples that express XIST and Y genes, each as mixed with the sex that it is not."""
    shares = sexes.found.male_shares
    for row in np.flatnonzero(np.isfinite(shares) & usable).tolist():
        own = sexes.recorded[row] if sexes.recorded[row] != NONE else int(shares[row] > 0.5)
        other, share = (MALE, shares[row]) if own == FEMALE else (FEMALE, 1 - shares[row])
        yield Flag(
            row, FlagKind.MIXTURE, sexes.column.name, None, SEXES[other], measure=float(share)
        )
