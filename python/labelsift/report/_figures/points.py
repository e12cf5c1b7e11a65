"""What every figure knows of the samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from labelsift.model._findings import Findings, Flag
from labelsift.model._words import Verdict
from labelsift.report._cases import FLAGGED, Concern, concerns_of
from labelsift.report._figures.colouring import Colouring, colourings_of
from labelsift.report._figures.style import short, text

#: Columns whose values show when the pointer rests on a sample.
HOVER_COLUMNS = 4
#: More names than this would hide the points.
NAMED_SAMPLES = 12
#: The pixels that a typical name takes.
NAME_WIDTH, NAME_HEIGHT = 70, 18


@dataclass(frozen=True)
class Points:
    """The lists have an entry for each sample."""

    names: list[Any]
    concerns: list[Concern]
    hover: list[str]
    colourings: dict[str, Colouring]

    @classmethod
    def of(cls, result: Findings) -> Self:
        """Gathered once for all figures."""
        names, colourings = result.table.index.tolist(), colourings_of(result)
        concerns = concerns_of(result.table["verdict"].tolist(), result.flags)
        lines = [[f"<b>{text(name)}</b>" for name in names], list(map(str, concerns))]
        for each in list(colourings.values())[:HOVER_COLUMNS]:
            said = {at: f"{short(each.column)}: {short(each.value(at))}" for at in set(each.codes)}
            lines.append([said[code] for code in each.codes])
        return cls(names, concerns, list(map("<br>".join, zip(*lines, strict=True))), colourings)

    def marking(self, flags: Iterable[Flag]) -> Self:
        """For a figure on which only these flags have a bearing."""
        return replace(self, concerns=concerns_of([Verdict.OK] * len(self.names), flags))


def worth_naming(rows: list[int], concerns: list[Concern]) -> list[int]:
    """All of a few samples, or else the flagged ones if those are few."""
    if len(rows) <= NAMED_SAMPLES:
        return rows
    flagged = [row for row in rows if concerns[row] in FLAGGED]
    return flagged if len(flagged) <= NAMED_SAMPLES else []


def name_at(name: Any, x: float, y: float) -> dict[str, Any]:
    """An annotation."""
    look = {"font": {"size": 12}, "bgcolor": "rgba(255,255,255,0.75)", "borderpad": 0}
    return look | {"x": x, "y": y, "text": short(name)}
