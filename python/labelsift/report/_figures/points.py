"""What every figure knows of the samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from labelsift.model._findings import Findings, Flag
from labelsift.report._cases import FLAGGED, Concern, by_row, concerns_of, gravest
from labelsift.report._figures import style
from labelsift.report._figures.colouring import Colouring, colourings_of
from labelsift.report._figures.style import short, text

#: Columns whose values show when the pointer rests on a sample.
HOVER_COLUMNS = 4
#: More than this, or a dozen short names, would hide the points.
NAMED_CHARACTERS = 120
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
        concerns = concerns_of(result)
        lines = [[f"<b>{text(name)}</b>" for name in names], list(map(str, concerns))]
        for each in list(colourings.values())[:HOVER_COLUMNS]:
            said = {at: f"{short(each.column)}: {short(each.value(at))}" for at in set(each.codes)}
            lines.append([said[code] for code in each.codes])
        return cls(names, concerns, list(map("<br>".join, zip(*lines, strict=True))), colourings)

    def marking(self, flags: Iterable[Flag]) -> Self:
        """For a figure on which only these flags have a bearing."""
        own = {row: gravest(group) for row, group in by_row(flags).items()}
        concerns = [own.get(row, Concern.NOTHING) for row in range(len(self.names))]
        return replace(self, concerns=concerns)

    def worth_naming(self, rows: list[int]) -> list[int]:
        """All of a few samples, or else the flagged ones, or else the mislabelled, if they fit."""
        for concerns in (tuple(Concern), FLAGGED, FLAGGED[:1]):
            own = [row for row in rows if self.concerns[row] in concerns]
            if sum(max(len(str(self.names[row])), 10) for row in own) <= NAMED_CHARACTERS:
                return own
        return []

    def name_at(self, row: int, x: float, y: float, **more: Any) -> dict[str, Any]:
        """An annotation."""
        look = {"font": {"size": 12}, "bgcolor": "rgba(255,255,255,0.75)", "borderpad": 0}
        return look | {"x": float(x), "y": float(y), "text": short(self.names[row])} | more

    def flag_marks(self, rows: list[int], x: list[Any], **more: Any) -> list[style.Trace]:
        """A line of marks at the height 0, one for each of the ``rows`` that is flagged."""
        return [
            style.dots(
                [x[at] for at in own],
                [0] * len(own),
                style.CONCERN_MARKERS[concern] | {"size": style.point_size(2 * len(own)) - 1},
                name=str(concern),
                hovertext=[self.hover[rows[at]] for at in own],
                **more,
            )
            for concern in FLAGGED
            if (own := [at for at, row in enumerate(rows) if self.concerns[row] == concern])
        ]
