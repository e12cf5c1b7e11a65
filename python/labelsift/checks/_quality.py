"""Empty and failed samples, which take no part in judging the others."""

import numpy as np
import pandas as pd

from labelsift._text import counted, listing
from labelsift.checks._outcome import Outcome
from labelsift.checks._screening import Screening

FAILURES = {
    "missing": "only {:.0%} of its values are present",
    "no-profile": "it lacks the expression profile that the others share (correlation {:.2f})",
    "shallow": "it has {:.2%} of the usual reads and resembles no other sample",
    "isolated": "its nearest sample is {:.1f} times as far away as is usual",
}


def check_empty(screening: Screening, samples: pd.Index) -> Outcome:
    """Explain the samples that hold no measurement."""
    empty = np.ones(len(samples), dtype=bool)
    empty[screening.rows] = False
    rows = np.flatnonzero(empty).tolist()
    if not rows:
        return Outcome()
    reason = "the sample is empty: its values are all zero, missing or the same"
    note = f"Left out {counted(len(rows), 'empty sample')}: {listing(samples[rows])}."
    return Outcome(reasons=dict.fromkeys(rows, reason), notes=(note,))


def check_failures(screening: Screening, samples: pd.Index) -> Outcome:
    """Explain each ``outlier``."""
    reasons = {
        int(screening.rows[at]): FAILURES[kind].format(measure)
        for at, kind, measure in screening.failures
    }
    if not reasons:
        return Outcome()
    note = (
        f"Kept {counted(len(reasons), 'outlier')} out of the check of the other samples: "
        f"{listing(samples[list(reasons)])}."
    )
    return Outcome(reasons=reasons, notes=(note,))
