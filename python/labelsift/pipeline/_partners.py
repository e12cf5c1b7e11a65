"""Whose row a mislabelled sample fits."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from labelsift.model._codes import NONE, Codes


def partners(
    recorded: Sequence[Codes], believed: Sequence[Codes], exchanged: dict[int, int]
) -> tuple[Codes, Codes]:
    """Each sample's swap partner, and the only row that it fits if it is wrong in several labels.

    Beside those known to be ``exchanged``, two samples are partners if each is the only one with
    the other's error reversed. Both arrays hold ``NONE`` for the rest.
    """
    given, fitting = (
        [tuple(row) for row in np.column_stack(each).tolist()] for each in (recorded, believed)
    )
    wrong = np.column_stack(recorded) != np.column_stack(believed)
    swapped, fits = np.full(len(given), NONE), np.full(len(given), NONE)
    holders, errors = defaultdict(list), defaultdict(list)
    for row, record in enumerate(given):
        holders[record].append(row)
        errors[record, fitting[row]].append(row)
    for row in np.flatnonzero(wrong.any(axis=1)).tolist():
        own, mirrors = errors[given[row], fitting[row]], errors[fitting[row], given[row]]
        swapped[row] = exchanged.get(row, mirrors[0] if len(own) == len(mirrors) == 1 else NONE)
        if wrong[row].sum() > 1:
            only = holders[fitting[row]]
            fits[row] = only[0] if swapped[row] == NONE and len(only) == 1 else swapped[row]
    return swapped, fits
