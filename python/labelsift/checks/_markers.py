"""The genes that speak most against each flagged sample's label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._codes import NONE, Codes
from labelsift.model._design import Factor
from labelsift.model._findings import Flag
from labelsift.model._prepared import Prepared
from labelsift.model._study import Study
from labelsift.model._words import MISMATCHES, FlagKind
from labelsift.runtime._threads import Runtime

#: Genes kept for each sample, and the few of them that are named in the table.
MARKERS = 10
NAMED = 3
_COLUMNS = "sample gene value label_mean label_sd other_class other_mean other_sd"
_DOUBTS = MISMATCHES | {FlagKind.POSSIBLE, FlagKind.MIXTURE}
_NO_MARKERS = pd.DataFrame(columns=_COLUMNS.split())


def marker_genes(
    prepared: Prepared, label: Factor, tubes: Codes, flags: list[Flag], runtime: Runtime
) -> tuple[pd.DataFrame, NDArray[Any]]:
    """The table of :attr:`Assessment.markers`, and the study's ``genes_against`` column."""
    study, column = prepared.study, np.full(len(tubes), None)
    own = (f for f in flags if f.kind in _DOUBTS and f.column in (label.name, None))
    if not (doubts := [flag for flag in own if label.codes[flag.row] != NONE]):
        return _NO_MARKERS.copy(), column
    codes, rows = np.where(tubes == NONE, NONE, label.codes), [flag.row for flag in doubts]
    codes[rows] = label.codes[rows]
    classes = {value: code for code, value in enumerate(label.levels.tolist())}
    rivals = {flag.row: classes.get(flag.suggested) for flag in reversed(doubts)}
    found = _core.marker_genes(prepared.values, codes, sorted(rivals.items()), MARKERS, runtime)
    genes = prepared.plan.genes[found["gene"]]
    markers = found | {
        "sample": study.samples[found["sample"]],
        "gene": study.genes[genes],
        "other_class": label.levels[found["other_class"]],
    }
    if study.symbols is not None:
        markers["symbol"] = study.symbols[genes]
    named: dict[int, list[str]] = {}
    for row, name in zip(found["sample"].tolist(), shown_genes(study, genes), strict=True):
        named.setdefault(row, []).append(name)
    column[list(named)] = [", ".join(names[:NAMED]) for names in named.values()]
    return pd.DataFrame(markers), column


def shown_genes(study: Study, genes: Any) -> list[str]:
    """The symbol of the gene at each position, or else its name."""
    symbols = [""] * len(genes) if study.symbols is None else study.symbols[genes].tolist()
    return [str(a or b) for a, b in zip(symbols, study.genes[genes].tolist(), strict=True)]
