"""The table with a row for each sample. Its reasons are left for the report to word."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift.checks._assays import LinkedAssay
from labelsift.checks._sex import Sexes
from labelsift.detectors._base import LabelFindings
from labelsift.detectors._posterior import VERDICTS
from labelsift.model._codes import NONE, names_of
from labelsift.model._design import Factor
from labelsift.model._findings import Flag
from labelsift.model._repair import Repair
from labelsift.model._sexes import SEXES
from labelsift.model._words import FAILURES, MISMATCHES, FlagKind, RepairKind, Role, Verdict
from labelsift.pipeline._flags import belongs_to
from labelsift.pipeline._judge import Judged
from labelsift.pipeline._partners import partners


def sample_table(
    samples: pd.Index,
    labels: list[tuple[Factor, LabelFindings]],
    genes_against: list[NDArray[Any]],
    judged: Judged,
    sexes: Sexes | None,
    assays: list[LinkedAssay],
    flags: list[Flag],
    repairs: tuple[Repair, ...],
) -> pd.DataFrame:
    """A single label's columns have no prefix, and its verdict is that of the whole sample."""
    count = len(samples)

    def flagged(kind: FlagKind, field: str = "suggested") -> NDArray[Any]:
        column = (
            np.full(count, np.nan) if field == "measure" else np.full(count, None, dtype=object)
        )
        for each in flags:
            if each.kind == kind:
                column[each.row] = getattr(each, field)
        return column

    verdicts = np.array([VERDICTS[each] for each in judged.found.verdicts], dtype=object)
    for _, found in labels:
        verdicts[(verdicts == Verdict.UNASSESSED) & (found.verdict != Verdict.UNASSESSED)] = (
            Verdict.OK
        )
    has_probability = all("probability" in found.columns for _, found in labels)
    whole = {
        "verdict": _overlaid(verdicts, flags, MISMATCHES),
        "probability": judged.found.probabilities if has_probability else np.full(count, np.nan),
        "reason": np.full(count, "", dtype=object),
    }
    swapped, fits = _partners(labels, repairs, samples)
    table: dict[str, Any] = {} if len(labels) == 1 else dict(whole)
    for (label, found), genes in zip(labels, genes_against, strict=True):
        own = {
            "label": label.cells.array,
            "verdict": _overlaid(found.verdict, flags),
            # A mixture that was left out of the model ranks by its share.
            "score": np.where(
                np.isnan(found.score), flagged(FlagKind.MIXTURE, "measure"), found.score
            ),
            "suggested_label": label.values_of(found.suggested),
            "reason": np.full(count, "", dtype=object),
            **found.columns,
        }
        if has_probability:
            own["swap_partner"] = names_of(
                samples, np.where(found.suggested == NONE, NONE, swapped)
            )
        own["genes_against"] = genes
        table |= (
            own | whole if len(labels) == 1 else {f"{label.name}_{k}": v for k, v in own.items()}
        )

    table["duplicate_of"] = flagged(FlagKind.DUPLICATE)
    table["mixed_with"] = flagged(FlagKind.MIXTURE)
    table["mixed_share"] = flagged(FlagKind.MIXTURE, "measure")
    if sexes:
        table["inferred_sex"] = names_of(
            pd.Index(SEXES), np.where(judged.tubes == NONE, NONE, sexes.inferred)
        )
        table["sex_mismatch"] = np.isin(
            np.arange(count), [f.row for f in flags if f.kind == FlagKind.SEX]
        )
    if any(each.factor.role == Role.SUBJECT for each in judged.columns):
        table["suggested_subject"] = flagged(FlagKind.SUBJECT)
    if len(labels) > 1:
        table["fits_row_of"] = names_of(samples, fits)
    owners = {assay.name: belongs_to(assay, found, samples) for assay, found in judged.assays}
    for assay in assays:
        table[f"{assay.name}_belongs_to"] = owners.get(
            assay.name, np.full(count, None, dtype=object)
        )
    return pd.DataFrame(table, index=samples)


def _overlaid(
    verdicts: NDArray[Any], flags: list[Flag], mismatches: Collection[FlagKind] = ()
) -> NDArray[Any]:
    """The verdicts as plain text, with those of the flags where they are graver."""
    column = np.array([each.value for each in verdicts], dtype=object)
    for flag in reversed(flags):
        if flag.kind in mismatches:
            column[flag.row] = Verdict.MISLABELLED.value
        elif column[flag.row] != Verdict.MISLABELLED and flag.kind in FAILURES:
            column[flag.row] = Verdict.OUTLIER.value
        elif column[flag.row] in (Verdict.OK, Verdict.UNASSESSED) and flag.kind == FlagKind.MIXTURE:
            column[flag.row] = Verdict.AMBIGUOUS.value
    return column


def _partners(
    labels: list[tuple[Factor, LabelFindings]], repairs: tuple[Repair, ...], samples: pd.Index
) -> tuple[Any, Any]:
    if not any((found.verdict == Verdict.MISLABELLED).any() for _, found in labels):
        return np.full(len(samples), NONE), np.full(len(samples), NONE)
    rows = {name: row for row, name in enumerate(samples.tolist())}
    exchanged = {
        rows[move.sample]: rows[move.source]
        for repair in reversed(repairs)
        for each in (*repair.alternatives, repair)
        if each.kind == RepairKind.EXCHANGE and not each.in_any_order
        for move in each.moves
    }
    believed = [
        np.where(
            (found.verdict == Verdict.MISLABELLED) & (found.suggested != NONE),
            found.suggested,
            label.codes,
        )
        for label, found in labels
    ]
    return partners([label.codes for label, _ in labels], believed, exchanged)
