"""The genes that speak most against each flagged sample's label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift.checks._outcome import blank_column
from labelsift.detectors._base import NONE, Findings
from labelsift.model._design import Factor, compact
from labelsift.pipeline._prepare import Prepared
from labelsift.runtime._threads import Runtime

#: Genes kept for each sample, and the few of them that are named in the table.
MARKERS = 10
NAMED = 3


def marker_genes(
    prepared: Prepared, label: Factor, findings: Findings, runtime: Runtime
) -> tuple[pd.DataFrame, NDArray[Any]]:
    """The table of :attr:`Assessment.markers`, and the study's ``genes_against`` column."""
    codes = label.codes[prepared.rows]
    flagged = (findings.verdict == "mislabelled") | (findings.verdict == "ambiguous")
    suspects = np.flatnonzero(flagged & (codes != NONE))
    rivals = findings.suggested
    if findings.rival is not None:
        rivals = np.where(rivals == NONE, findings.rival, rivals)
    present = np.unique(codes[codes != NONE])
    found = []
    if len(suspects):
        rivals = np.where(rivals == NONE, NONE, np.searchsorted(present, rivals))[suspects]
        found = _core.marker_genes(
            prepared.values, compact(codes), suspects, rivals, MARKERS, runtime
        )
    fields = np.array(found, dtype=float).reshape(-1, 7).T
    at, gene, rival = fields[:3].astype(np.int64)
    genes = prepared.study.genes[prepared.plan.genes[gene]]
    markers = {
        "sample": prepared.study.samples[prepared.rows[at]],
        "gene": genes,
        "value": prepared.values[at, gene].astype(float),
        "label_mean": fields[3],
        "label_sd": fields[4],
        "other_class": label.levels[present[rival]],
        "other_mean": fields[5],
        "other_sd": fields[6],
    }
    shown = genes.tolist()
    if prepared.study.symbols is not None:
        markers["symbol"] = symbols = prepared.study.symbols[prepared.plan.genes[gene]]
        shown = [symbol or name for symbol, name in zip(symbols, shown, strict=True)]
    named: dict[int, list[str]] = {}
    for row, name in zip(prepared.rows[at].tolist(), shown, strict=True):
        named.setdefault(row, []).append(str(name))
    column = blank_column(len(label.codes))
    for row, names in named.items():
        column[row] = ", ".join(names[:NAMED])
    return pd.DataFrame(markers), column
