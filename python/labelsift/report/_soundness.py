"""Whether the parts of a stored result fit together, so that damage is never a later fault."""

from collections.abc import Container, Iterable
from typing import Any

import pandas as pd

from labelsift.model._findings import Assessment, Findings
from labelsift.model._words import Verdict

_LABEL_COLUMNS = ("label", "verdict", "suggested_label", "reason")
_MARKER_NUMBERS = ("value", "label_mean", "label_sd", "other_mean", "other_sd")


def require_sound(findings: Findings) -> None:
    """Raise ``KeyError`` for what is lacking, and ``ValueError`` or ``TypeError`` for the rest."""
    table, measures = findings.table, findings.measures
    _require(["verdict", "reason"], table)
    _require_numbers(["probability"], table)
    _require_numbers(["x", "y"], findings.coordinates)
    linked = [assay.name for assay in findings.assays if assay.is_linked]
    _require_numbers([*measures, *(f"{name}_own" for name in linked)], measures)
    if (
        table.empty
        or not table.index.is_unique
        or not table.index.equals(findings.coordinates.index)
    ):
        raise ValueError("its tables do not hold each sample once")
    if not all(0 <= flag.row < len(table) for flag in findings.flags):
        raise ValueError("a flag names a sample that its table lacks")
    _require(table["verdict"], list(Verdict))
    used = [column.name for column in findings.columns if column.accuracy is not None]
    used += [assessment.label for assessment in findings.assessments]
    for repair in findings.repairs:
        used += [*repair.columns, *(change.column for change in repair.changes)]
    _require(used, findings.roles.keys() & set(findings.sheet))
    for assessment in findings.assessments:
        _require_sound_label(assessment, table)


def _require_sound_label(assessment: Assessment, table: pd.DataFrame) -> None:
    prefix, details, markers = assessment.prefix, assessment.details, assessment.markers
    _require([prefix + name for name in _LABEL_COLUMNS], table)
    _require_numbers([f"{prefix}score", *table.filter([f"{prefix}position"])], table)
    if len(markers):
        _require(["sample", "gene", "other_class"], markers)
        _require_numbers(_MARKER_NUMBERS, markers)
    if "loopc_wrong" in details:
        _require(details["samples"], table.index)
        if details["loopc_wrong"].shape != (len(details["samples"]),) * 2:
            raise ValueError("its LOOPC matrix does not fit its samples")
    if (genes := details.get("gene_frequencies")) and len(genes["gene"]) != len(genes["frequency"]):
        raise ValueError("its genes do not fit their frequencies")


def _require(names: Iterable[Any], present: Container[Any]) -> None:
    for name in names:
        if name not in present:
            raise KeyError(name)


def _require_numbers(names: Iterable[Any], table: pd.DataFrame) -> None:
    for name in names:
        if table[name].dtype.kind not in "fiu":
            raise ValueError(f"{name!r} holds no numbers")
