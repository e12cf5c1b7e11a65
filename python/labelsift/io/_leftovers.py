"""Columns of numbers that are no samples, and rows of numbers that are no genes."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift._text import listing
from labelsift.io._model import Floats, Matrix
from labelsift.io._vocabulary import LARGEST_LOG, WORD_BREAK, is_remark, non_genes

#: Words for what is computed from samples, within a name whose words are parted by spaces.
STATISTIC = re.compile(
    r"\b(ratio|[pq] ?val(ue)?s?|p ?adj|fdr|fold|(log ?\d*)? ?fc|scores?|prob(ability)?|coverage|cv"
    r"|peptides?|psms?|sequences|total|sum|mean|average|avg|median|reference intensity)\b"
)
#: Genes compared. With fewer than the first, one column cannot be told from another.
FEWEST_GENES, MOST_GENES = 20, 1000
#: By what factor a sample's level may lie outside the others', for logs and for other values.
LOG_FACTOR, FACTOR = 3, 50
#: Where samples correlate above the first with their mean, a column below the second is none.
RELATED, UNRELATED = 0.6, 0.3
#: A share of negative values that is no accident.
NEGATIVE_SHARE = 0.2
#: Columns in which a last row must be the sum of the others, in order to count as a total.
SUMMED_COLUMNS = 8
#: Bytes moved at a time when rows are dropped, so that no second matrix is made.
MOVED_BYTES = 2**22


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


def genes_only(matrix: Matrix) -> Matrix:
    """The matrix without counters, totals, remarks and decoys. A nameless gene gets its number."""
    values, names = matrix.values.T, list(map(str.strip, matrix.genes))
    rows = {*matrix.decoys, *non_genes(names)}
    if isinstance(values, np.ndarray):
        rows.update(remarks(values, names), _total(values))
    genes = [name or f"row {at + 1}" for at, name in enumerate(names)] if "" in names else names
    if not rows:
        return replace(matrix, genes=genes)
    named = listing(genes[at] for at in sorted(rows))
    note = f"Left out rows that are not genes, or are decoys or contaminants: {named}."
    kept = replace(matrix, values=without_rows(values, rows).T, notes=(*matrix.notes, note))
    return replace(kept, genes=without(genes, rows), symbols=without(matrix.symbols, rows))


def remarks(values: Floats, names: Sequence[str]) -> list[int]:
    """The rows with no value, and no name or a sentence, as a note under the table has."""
    blank = np.flatnonzero(np.isnan(values[:, :1]).all(axis=1)).tolist()
    return [at for at in blank if is_remark(names[at]) and np.isnan(values[at]).all()]


def _total(values: Floats) -> list[int]:
    """The last row if it adds up the others, whatever it is called."""
    if len(some := values[:, :SUMMED_COLUMNS]) <= SUMMED_COLUMNS:
        return []
    with np.errstate(all="ignore"):
        is_sum = (abs(np.nansum(some[:-1], axis=0) / some[-1] - 1) < 1e-4).all()
    return [len(values) - 1] if is_sum else []


def without(items: Sequence[str], positions: Collection[int]) -> list[str]:
    """The items that are not at these positions."""
    return [item for at, item in enumerate(items) if at not in positions]


def without_rows(values: Any, rows: Collection[int]) -> Any:
    """The other rows. Dense ones are moved together within ``values`` itself."""
    kept = np.delete(np.arange(values.shape[0]), list(rows))
    if not isinstance(values, np.ndarray):
        return values[kept]
    step = max(MOVED_BYTES // max(values[:1].nbytes, 1), 1)
    for start in range(min(rows, default=len(kept)), len(kept), step):
        moved = kept[start : start + step]
        values[start : start + len(moved)] = values[moved]
    return values[: len(kept)]
