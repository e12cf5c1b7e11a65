"""The table with a row for each sample. Its reasons are left for the report to word."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift.model._codes import NONE
from labelsift.model._sexes import SEXES
from labelsift.model._words import FlagKind, Role
from labelsift.pipeline._naming import Labels, Names


def sample_table(names: Names, labels: Labels, genes_against: list[NDArray[Any]]) -> pd.DataFrame:
    """A single label's columns have no prefix, and its verdict is that of the whole sample."""
    found, told, count = names.found, names.told, len(names.samples)
    samples = _objects(names.samples)
    extra = {
        names.inputs.judged[at]: words for at, words in names.inputs.known.extra_levels.items()
    }

    def flagged(kind: FlagKind, field: str = "suggested", of: str | None = None) -> NDArray[Any]:
        column = np.full(count, np.nan if field == "measure" else None)
        for flag in names.flags:
            if flag.kind == kind and of in (None, flag.column):
                column[flag.row] = getattr(flag, field)
        return column

    reasons = np.full(count, "", dtype=object)
    whole = {"verdict": found["verdicts"], "probability": found["probabilities"], "reason": reasons}
    table: dict[str, Any] = {} if len(labels) == 1 else dict(whole)
    for (label, assessed), genes in zip(labels, genes_against, strict=True):
        classes = _objects(label.levels.tolist() + extra.get(label, []))
        own = {
            "label": label.cells.array,
            "verdict": assessed.verdict,
            "score": assessed.score,
            "suggested_label": classes[assessed.suggested],
            "reason": reasons,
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
    if names.design.sexes or told.inferred_sex is not None:
        inferred = NONE if told.inferred_sex is None else told.inferred_sex
        table["inferred_sex"] = _objects(SEXES)[np.where(found["tubes"] == NONE, NONE, inferred)]
    if names.design.sexes:
        table["sex_mismatch"] = flagged(FlagKind.SEX, "kind").astype(bool)
    if subject := names.design.first(Role.SUBJECT):
        table["suggested_subject"] = flagged(FlagKind.SUBJECT)
        nearest = found["likeness"][2] if found["likeness"] else np.full(count, np.nan)
        table["nearest_subject"] = subject.values_of(np.nan_to_num(nearest, nan=NONE).astype(int))
    if len(labels) > 1:
        table["fits_row_of"] = samples[found["fitting"]]
    for assay in names.inputs.assays:
        table[f"{assay.name}_belongs_to"] = flagged(FlagKind.ASSAY, of=assay.name)
    return pd.DataFrame(table, index=names.study.samples)


def _objects(values: Any) -> NDArray[Any]:
    """The values, and last ``None`` for the code ``NONE``."""
    return np.fromiter([*values, None], object, len(values) + 1)
