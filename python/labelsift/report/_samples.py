"""A line for each sample, as the report's table and MultiQC's show it."""

import math
from typing import Any, NamedTuple

from labelsift.model._findings import Findings
from labelsift.model._words import DEFAULT_METHOD
from labelsift.report._cases import RANKS, Concern, by_row, concerns_of
from labelsift.report._sentences import evidence


class Line(NamedTuple):
    """One sample. ``number`` is what :func:`number_name` says."""

    row: int
    name: Any
    concern: Concern
    number: float | None
    finding: str


def number_name(result: Findings) -> str | None:
    """The one number that a sample gets. Scores for several labels cannot be made one."""
    if result.settings["method"] == DEFAULT_METHOD:
        return "probability"
    return "score" if len(result.assessments) == 1 else None


def sample_lines(result: Findings) -> list[Line]:
    """The gravest first, and then by falling number."""
    table, flags, column = result.table, by_row(result.flags), number_name(result)
    concerns = concerns_of(result)
    numbers = table[column].astype(float).tolist() if column else [math.nan] * len(table)
    reasons = table["reason"].fillna("").tolist()
    lines = []
    for row, (name, concern) in enumerate(zip(table.index.tolist(), concerns, strict=True)):
        own = flags.get(row, [])
        # Beside a duplicate, say, the low probability of a wrong record would read as comfort.
        is_measured = concern == Concern.NOTHING or any(
            each.probability is not None
            if column == "probability"
            else concern == Concern.MISLABELLED
            for each in own
        )
        number = numbers[row] if is_measured and math.isfinite(numbers[row]) else None
        why = reasons[row] if concern == Concern.NOT_ASSESSED else evidence(result, own)
        lines.append(Line(row, name, concern, number, why))
    return sorted(lines, key=lambda s: (RANKS[s.concern], s.number is None, -(s.number or 0)))
