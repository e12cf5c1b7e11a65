"""The table with a row for each sample, and the marker genes of the flagged ones."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._codes import NONE, grouped
from labelsift.model._design import Factor
from labelsift.model._sexes import SEXES
from labelsift.model._words import MISMATCHES, FlagKind, Role
from labelsift.pipeline._answer import Answer, shown_genes

#: Genes kept for each sample, and the few of them that are named in the table.
MARKERS = 10
NAMED = 3
_COLUMNS = "sample gene value label_mean label_sd other_class other_mean other_sd"
_DOUBTS = MISMATCHES | {FlagKind.POSSIBLE, FlagKind.MIXTURE}
_NO_MARKERS = pd.DataFrame(columns=_COLUMNS.split())


def sample_table(answer: Answer, genes_against: list[Any], reasons: dict[str, Any]) -> pd.DataFrame:
    """A single label's columns have no prefix, and its verdict is that of the whole sample."""
    found, told, count = answer.found, answer.told, len(answer.samples)
    samples, labels, inputs = _objects(answer.samples), answer.labels, answer.inputs
    extra = {inputs.judged[at]: words for at, words in inputs.known.extra_levels.items()}

    def flagged(kind: FlagKind, field: str = "suggested", of: str | None = None) -> NDArray[Any]:
        column = np.full(count, np.nan if field == "measure" else None)
        for flag in answer.flags:
            if flag.kind == kind and of in (None, flag.column):
                column[flag.row] = getattr(flag, field)
        return column

    whole = {"verdict": found["verdicts"], "probability": found["probabilities"]}
    whole["reason"] = reasons["reason"]
    table: dict[str, Any] = {} if len(labels) == 1 else dict(whole)
    for (label, assessed), genes in zip(labels.items(), genes_against, strict=True):
        classes = _objects(label.levels.tolist() + extra.get(label, []))
        own = {
            "label": label.cells.array.copy(),
            "verdict": assessed.verdict,
            "score": assessed.score,
            "suggested_label": classes[assessed.suggested],
            "reason": reasons[f"{answer.prefix(label)}reason"],
            **assessed.columns,
        }
        if "probability" in own:
            partners = np.where(assessed.suggested == NONE, NONE, found["exchanged"])
            own["swap_partner"] = samples[partners]
        own["genes_against"] = genes
        prefixed = {f"{label.name}_{name}": cells for name, cells in own.items()}
        table |= own | whole if len(labels) == 1 else prefixed

    table["duplicate_of"] = flagged(FlagKind.DUPLICATE)
    table["mixed_with"] = flagged(FlagKind.MIXTURE)
    table["mixed_share"] = flagged(FlagKind.MIXTURE, "measure")
    if answer.design.sexes or told.inferred_sex is not None:
        inferred = NONE if told.inferred_sex is None else told.inferred_sex
        table["inferred_sex"] = _objects(SEXES)[np.where(found["tubes"] == NONE, NONE, inferred)]
    if answer.design.sexes:
        table["sex_mismatch"] = flagged(FlagKind.SEX, "kind").astype(bool)
    if subject := answer.design.first(Role.SUBJECT):
        table["suggested_subject"] = flagged(FlagKind.SUBJECT)
        nearest = found["likeness"][2] if found["likeness"] else np.full(count, np.nan)
        table["nearest_subject"] = subject.values_of(np.nan_to_num(nearest, nan=NONE).astype(int))
    if len(labels) > 1:
        table["fits_row_of"] = samples[found["fitting"]]
    for assay in answer.inputs.assays:
        table[f"{assay.name}_belongs_to"] = flagged(FlagKind.ASSAY, of=assay.name)
    # A copy gathers the columns by their type, which takes long and pays only where they are many.
    return pd.DataFrame(table, index=answer.study.samples, copy=len(labels) > 1)


def _objects(values: Any) -> NDArray[Any]:
    """The values, and last ``None`` for the code ``NONE``."""
    return np.fromiter([*values, None], object, len(values) + 1)


def marker_genes(answer: Answer, label: Factor) -> tuple[pd.DataFrame, NDArray[Any]]:
    """The table of :attr:`Assessment.markers`, and the study's ``genes_against`` column."""
    study, prepared, tubes = answer.study, answer.prepared, answer.found["tubes"]
    column = np.full(len(tubes), None)
    own = (flag for flag in answer.flags_on(label) if flag.kind in _DOUBTS)
    if not (doubts := [flag for flag in own if label.codes[flag.row] != NONE]):
        return _NO_MARKERS.copy(), column
    codes, rows = np.where(tubes == NONE, NONE, label.codes), [flag.row for flag in doubts]
    codes[rows] = label.codes[rows]
    classes = {value: code for code, value in enumerate(label.levels.tolist())}
    suspects = sorted({flag.row: classes.get(flag.suggested) for flag in reversed(doubts)}.items())
    found = _core.marker_genes(prepared.values, codes, suspects, MARKERS, answer.runtime)
    genes = prepared.plan.genes[found["gene"]]
    markers = found | {"sample": study.samples[found["sample"]], "gene": study.genes[genes]}
    markers["other_class"] = label.levels[found["other_class"]]
    if study.symbols is not None:
        markers["symbol"] = study.symbols[genes]
    named = grouped(zip(found["sample"].tolist(), shown_genes(study, genes), strict=True))
    column[list(named)] = [", ".join(names[:NAMED]) for names in named.values()]
    return pd.DataFrame(markers, copy=False), column
