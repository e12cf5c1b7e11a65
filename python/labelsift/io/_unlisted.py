"""Telling a sample that the sheet lacks from a column of ratios, p values or peptide counts."""

import re
import warnings
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from labelsift.io._model import Floats
from labelsift.io._vocabulary import LARGEST_LOG

#: Words for what is computed from samples, within a name whose words are parted by spaces.
STATISTIC = re.compile(
    r"\b(ratio|[pq] ?val(ue)?s?|p ?adj|fdr|fold|(log ?\d*)? ?fc|scores?|prob(ability)?|coverage|cv"
    r"|peptides?|psms?|sequences|total|sum|mean|average|avg|median|reference intensity)\b"
)
WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
#: Genes compared. With fewer than the first, one column cannot be told from another.
FEWEST_GENES, MOST_GENES = 20, 1000
#: By what factor a sample's level may lie outside the others', for logs and for other values.
LOG_FACTOR, FACTOR = 3, 50
#: Where samples correlate above the first with their mean, a column below the second is none.
RELATED, UNRELATED = 0.6, 0.3
#: A share of negative values that is no accident.
NEGATIVE_SHARE = 0.2


def named_as_statistics(header: Sequence[str], listed: Collection[int]) -> set[int]:
    """The unlisted columns named by a word for a statistic that no listed sample has."""
    if not listed:
        return set()
    found = [STATISTIC.search(WORD_BREAK.sub(" ", name).lower()) for name in header]
    usual = {word[0] for at in listed if (word := found[at])}
    return {at for at, word in enumerate(found) if word and word[0] not in usual}


def unlike(values: Floats, names: Sequence[str], listed: NDArray[np.bool_]) -> list[int]:
    """The unlisted columns of genes x columns ``values`` that do not look like the listed ones."""
    if listed.all() or listed.sum() < 2 or len(values) < FEWEST_GENES:
        return []
    some = values[:: -(-len(values) // MOST_GENES)]
    with warnings.catch_warnings(action="ignore"):  # about columns without values
        level, logs = np.nanmean(abs(some), axis=0), np.arcsinh(some)
        logs = np.nan_to_num(logs - np.nanmean(logs, axis=0))
        mean = logs[:, listed].mean(axis=1)
        likeness = mean @ logs / np.sqrt((logs**2).sum(axis=0) * (mean**2 @ (logs != 0)))
        odd = (likeness < UNRELATED) & (np.nanmedian(likeness[listed]) > RELATED)
        factor = LOG_FACTOR if np.nanmax(abs(some[:, listed])) < LARGEST_LOG else FACTOR
        odd |= level > factor * np.nanmax(level[listed])
        odd |= level < np.nanmedian(level[listed]) / factor
    negative, fractional = (some < 0).mean(axis=0), (some > np.floor(some)).max(axis=0)
    odd |= (negative > NEGATIVE_SHARE) & ~negative[listed].any()
    odd |= (negative == 0) & (negative[listed] > NEGATIVE_SHARE).all()
    odd |= ~np.isin(fractional, fractional[listed])
    # A column without reads is a failed sample, and S13 beside S12 is a sample however odd.
    forms = np.array([re.sub(r"\d+", "0", re.sub("(?!^)[A-Za-z]", "", name)) for name in names])
    kin = np.isin(forms, [form for form in forms[listed] if "0" in form])
    return list(np.flatnonzero(odd & ~listed & ~kin & (level > 0)))
