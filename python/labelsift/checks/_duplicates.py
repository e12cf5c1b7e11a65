"""The same sample entered more than once."""

import numpy as np
import pandas as pd

from labelsift._text import SHOWN, counted, listing, quoted
from labelsift.checks._outcome import Outcome, blank_column
from labelsift.checks._screening import Screening
from labelsift.detectors._base import NONE
from labelsift.model._design import Design, Factor


def check_duplicates(screening: Screening, samples: pd.Index, design: Design) -> Outcome:
    """Fill ``duplicate_of``. Each twin names the other, as nothing tells which is the original."""
    column, reasons, sets = blank_column(len(samples)), {}, []
    for code in np.flatnonzero(np.bincount(screening.twins) > 1):
        rows = screening.rows[screening.twins == code].tolist()
        names = samples[rows].tolist()
        sets.append(listing(names))
        differing = [quoted(each.name) for each in design.labels if _disagree(each, rows)]
        conflict = f", yet they differ in {' and '.join(differing)}" if differing else ""
        for row in rows:
            column[row] = names[1] if row == rows[0] else names[0]
            reasons[row] = f"looks like the same sample as {column[row]}{conflict}"
    more = f"; and {len(sets) - SHOWN:,} more" if len(sets) > SHOWN else ""
    note = (
        f"Found {counted(len(sets), 'set')} of duplicates, which were not allowed to vouch for "
        f"each other: {'; '.join(sets[:SHOWN])}{more}."
    )
    return Outcome({"duplicate_of": column}, reasons, (note,) if sets else ())


def _disagree(label: Factor, rows: list[int]) -> bool:
    return len(set(label.codes[rows]) - {NONE}) > 1
