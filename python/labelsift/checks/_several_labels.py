"""A sample that is wrong in several columns and fits another sample's row of the sheet."""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._text import listing, quoted
from labelsift.checks._outcome import Outcome, blank_column
from labelsift.model._design import Factor


def check_rows(
    labels: tuple[Factor, ...], believed: list[NDArray[np.int64]], samples: pd.Index
) -> Outcome:
    """Fill ``fits_row_of``, given the codes that expression suggests for each label column.

    A row that many samples share names none of them, unless one is wrong in the opposite way.
    """
    recorded = [tuple(row) for row in np.column_stack([each.codes for each in labels]).tolist()]
    fitting = [tuple(row) for row in np.column_stack(believed).tolist()]
    holders = defaultdict(list)
    for row, codes in enumerate(recorded):
        holders[codes].append(row)
    names = samples.tolist()
    column, reasons = blank_column(len(names)), {}
    for row, (given, fits) in enumerate(zip(recorded, fitting, strict=True)):
        wrong = [
            quoted(each.name) for each, a, b in zip(labels, given, fits, strict=True) if a != b
        ]
        if len(wrong) < 2 or not holders[fits]:
            continue
        mirrors = [other for other in holders[fits] if fitting[other] == given]
        others = [names[other] for other in mirrors or holders[fits]]
        column[row] = others[0] if len(others) == 1 else None
        whose = str(others[0]) if len(others) == 1 else f"any of {listing(others, 3)}"
        reasons[row] = f"it is wrong in {' and '.join(wrong)}, and fits the row of {whose}"
        if mirrors:
            reasons[row] += ", which fits its row in turn: the two were probably swapped"
    note = (
        "Wrong in several labels while fitting another sample's row, which is the strongest "
        f"evidence of a swap: {listing(names[row] for row in reasons)}."
    )
    return Outcome({"fits_row_of": column}, reasons, (note,) if reasons else ())
