"""The genes that speak most against each flagged sample's label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._codes import NONE, Codes
from labelsift.model._design import Factor
from labelsift.model._prepared import Prepared
from labelsift.runtime._threads import Runtime

#: Genes kept for each sample, and the few of them that are named in the table.
MARKERS = 10
NAMED = 3
_COLUMNS = [
    "sample",
    "gene",
    "value",
    "label_mean",
    "label_sd",
    "other_class",
    "other_mean",
    "other_sd",
]


def marker_genes(
    prepared: Prepared,
    label: Factor,
    usable: NDArray[np.bool_],
    rivals: dict[int, int],
    runtime: Runtime,
) -> tuple[pd.DataFrame, NDArray[Any]]:
    """The table of :attr:`Assessment.markers`, and the study's ``genes_against`` column.

    ``rivals`` gives each flagged row's other class, or ``NONE`` for the nearest.
    """
    study, column = prepared.study, np.full(len(label.codes), None, dtype=object)
    codes = np.where(usable, label.codes, NONE)
    rivals = {row: rival for row, rival in rivals.items() if codes[row] != NONE}
    if not rivals:
        return pd.DataFrame(columns=_COLUMNS), column
    others: Codes = np.array([each if each in codes else NONE for each in rivals.values()])
    found = _core.marker_genes(
        prepared.values, codes, np.array(list(rivals)), others, MARKERS, runtime
    )
    genes = prepared.plan.genes[found.genes]
    markers = {
        "sample": study.samples[found.samples],
        "gene": study.genes[genes],
        "value": prepared.values[found.samples, found.genes].astype(float),
        "label_mean": found.own_means,
        "label_sd": found.own_spreads,
        "other_class": label.levels[found.rivals],
        "other_mean": found.other_means,
        "other_sd": found.other_spreads,
    }
    shown = study.genes[genes].tolist()
    if study.symbols is not None:
        markers["symbol"] = symbols = study.symbols[genes]
        shown = [symbol or name for symbol, name in zip(symbols, shown, strict=True)]
    named: dict[int, list[str]] = {}
    for row, name in zip(found.samples.tolist(), shown, strict=True):
        named.setdefault(row, []).append(str(name))
    for row, names in named.items():
        column[row] = ", ".join(names[:NAMED])
    return pd.DataFrame(markers), column
