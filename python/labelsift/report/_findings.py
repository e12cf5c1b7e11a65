"""What stands against each sample, gathered from the table once for every output."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from labelsift.model._findings import Assessment, Findings

#: The kinds of finding that point to a mix-up, and so fail ``--fail-on-suspects``.
SERIOUS = ("mislabelled", "duplicate", "sex mismatch", "subject mismatch")
KINDS = (*SERIOUS, "ambiguous", "outlier")
FLAGGED_VERDICTS = ("mislabelled", "ambiguous", "outlier")
LABEL_COLUMNS = (
    *("label", "verdict", "score", "suggested_label", "reason"),
    *("probability", "position", "swap_partner"),
)

Record = dict[Any, Any]


@dataclass(frozen=True)
class Finding:
    """One thing that stands against one sample.

    Attributes
    ----------
    row : int
        The sample's position in ``Result.table``.
    kind : str
        One of ``KINDS``.
    claim : str
        The finding in a few words.
    assessment, cells
        For a verdict: its label column, and the cells of :func:`label_table` that are filled.
    """

    row: int
    sample: Any
    kind: str
    claim: str
    assessment: Assessment | None = None
    cells: Record | None = None


def label_table(result: Findings, assessment: Assessment) -> pd.DataFrame:
    """One label's standard columns without their prefix, indexed by position."""
    names = {assessment.prefix + name: name for name in LABEL_COLUMNS}
    table = result.table[[name for name in names if name in result.table]]
    return table.rename(columns=names).reset_index(drop=True)


def filled_cells(column: "pd.Series[Any]") -> Iterator[tuple[int, Any]]:
    """The position and value of each cell that is not missing."""
    filled = column.reset_index(drop=True).dropna()
    return zip(filled.index.tolist(), filled.tolist(), strict=True)


def list_findings(result: Findings) -> list[Finding]:
    """Every finding, the gravest kind first and then the highest score."""
    found = [each for assessment in result.assessments for each in _verdicts(result, assessment)]
    found.extend(_identity_findings(result))
    return sorted(found, key=lambda each: KINDS.index(each.kind))


def group_by_sample(findings: list[Finding]) -> dict[int, list[Finding]]:
    """The findings of each row, with rows in the order of their gravest finding."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.row].append(finding)
    return dict(groups)


def rows_by_suspicion(result: Findings, findings: list[Finding]) -> list[int]:
    """Every row: the flagged ones first, and the rest by falling score."""
    flagged = list(group_by_sample(findings))
    scores = label_table(result, result.assessments[0])["score"].drop(flagged)
    return [*flagged, *scores.sort_values(ascending=False, kind="stable").index.tolist()]


def samples_of_kind(findings: list[Finding], kind: str) -> list[Any]:
    """The samples with a finding of one kind, each once."""
    return list({each.row: each.sample for each in findings if each.kind == kind}.values())


def markers_by_sample(assessment: Assessment) -> dict[Any, list[Record]]:
    """The rows of ``assessment.markers`` for each sample that has some."""
    groups = defaultdict(list)
    for marker in assessment.markers.to_dict("records"):
        groups[marker["sample"]].append(marker)
    return dict(groups)


def probability_text(probability: float) -> str:
    """Two decimals, but never a certainty that the evidence cannot give."""
    if probability < 0.01:
        return "below 0.01"
    return "above 0.99" if probability > 0.99 else f"{probability:.2f}"


def _verdicts(result: Findings, assessment: Assessment) -> Iterator[Finding]:
    table = label_table(result, assessment)
    flagged = table[table["verdict"].isin(FLAGGED_VERDICTS)]
    flagged = flagged.sort_values("score", ascending=False, kind="stable")
    samples = result.table.index.tolist()
    markers = assessment.markers
    rivals = dict(zip(markers.get("sample", []), markers.get("other_class", []), strict=True))
    for row, record in zip(flagged.index, flagged.to_dict("records"), strict=True):
        cells = {name: cell for name, cell in record.items() if not pd.isna(cell)}
        verb = "groups with" if assessment.details.get("small_study") else "looks like"
        claim = _claim(cells, rivals.get(samples[row], "another class"), verb)
        if cells["verdict"] == "outlier":
            # A failed sample is one under every label, and is listed once.
            if assessment is not result.assessments[0]:
                continue
        elif assessment.prefix:
            claim = f"{assessment.label}: {claim}"
        yield Finding(row, samples[row], cells["verdict"], claim, assessment, cells)


def _claim(cells: Record, rival: Any, verb: str) -> str:
    if cells["verdict"] == "outlier":
        return "looks like no other sample"
    label, other = cells["label"], cells.get("suggested_label")
    if cells["verdict"] == "ambiguous":
        return f"labelled {label}, lies part of the way to {rival}"
    claim = f"labelled {label}, " + ("does not fit it" if other is None else f"{verb} {other}")
    if "probability" in cells:
        claim += f" (probability {probability_text(cells['probability'])})"
    if "swap_partner" in cells:
        claim += f", perhaps swapped with {cells['swap_partner']}"
    return claim


def _identity_findings(result: Findings) -> Iterator[Finding]:
    table = result.table
    empty = pd.Series(None, index=table.index, dtype=object)
    mismatch = table.get("sex_mismatch", empty).isin([True])
    claims = {
        "duplicate": (table.get("duplicate_of", empty), "looks like the same sample as"),
        "sex mismatch": (table.get("inferred_sex", empty).where(mismatch), "its sex genes look"),
        "subject mismatch": (table.get("suggested_subject", empty), "looks like subject"),
    }
    samples = table.index.tolist()
    for kind, (column, words) in claims.items():
        for row, other in filled_cells(column):
            yield Finding(row, samples[row], kind, f"{words} {other}")
