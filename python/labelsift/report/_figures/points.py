"""What every figure knows of the samples, with each column's colours, which are the same in all."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from labelsift.model._codes import NONE
from labelsift.model._findings import Findings, Flag
from labelsift.model._sheet_columns import is_unrecorded
from labelsift.model._words import Role, Standing, Status
from labelsift.report._cases import FLAGGED, Concern, by_row, concerns_of, gravest
from labelsift.report._figures import style
from labelsift.report._figures.style import Trace, short, text

#: The roles that are worth colouring by, the most telling first.
_ORDER = (
    *(Role.LABEL, Role.SEX, Role.SUBJECT, Role.NUMBER, Role.OUTCOME),
    *(Role.BATCH, Role.PLATE, Role.DERIVED, Role.TUBE),
)
#: Columns with this few values get colours that the columns before them have not used.
FEW_LEVELS = 4
UNRECORDED = "not recorded"
#: Columns whose values show when the pointer rests on a sample.
HOVER_COLUMNS = 4
#: More than this, or a dozen short names, would hide the points.
NAMED_CHARACTERS = 120
#: The pixels that a typical name takes.
NAME_WIDTH, NAME_HEIGHT = 70, 18


@dataclass(frozen=True)
class Colouring:
    """One column, whose ``codes`` give each sample's position in ``levels``, or ``NONE``.

    Its colours start at ``first`` in the palette. A number gets a scale of colours instead.
    """

    column: str
    levels: list[Any]
    codes: list[int]
    first: int = 0
    is_number: bool = False
    #: Whether it says something that the columns before it do not, and so is shown unasked.
    is_telling: bool = True

    def codes_of(self, values: Iterable[Any]) -> list[int]:
        """``NONE`` for a value that no sample has."""
        positions = {level: code for code, level in enumerate(self.levels)}
        return [positions.get(value, NONE) for value in values]

    def value(self, code: int) -> Any:
        """A level, or the words for an empty cell."""
        return UNRECORDED if code == NONE else self.levels[code]

    def marker(self, code: int) -> dict[str, Any]:
        """The colour and shape of a level."""
        if code == NONE:
            return style.UNRECORDED_MARKER
        return {
            "color": style.COLOURS[(self.first + code) % len(style.COLOURS)],
            "symbol": style.SYMBOLS[code % len(style.SYMBOLS)],
        }

    def painted(self, codes: Iterable[int], blank: str | None = style.GRID) -> dict[str, Any]:
        """A marker with a colour for each of these levels."""
        if self.is_number:
            shades, scale = [*map(_number, self.levels)], style.NUMBER_SCALE
            low, high = shades[0], shades[-1]
        else:
            low, high = 0, len(style.COLOURS) - 1
            shades = [(self.first + code) % len(style.COLOURS) for code in range(len(self.levels))]
            scale = [[at / high, each] for at, each in enumerate(style.COLOURS)]
        colours = [blank if code == NONE else shades[code] for code in codes]
        return {"color": colours, "colorscale": scale, "cmin": low, "cmax": high}

    def bar(self, codes: list[int], x: list[Any], y: float) -> Trace:
        """A strip with a coloured cell at each ``x``."""
        paint = self.painted(codes, None)
        scale, ends = paint["colorscale"], (paint["cmin"], paint["cmax"])
        said = [f"{text(self.column)}: {text(self.value(code))}" for code in codes]
        cells = {"x": x, "y": [y - 0.42, y + 0.42], "text": [said], "hoverinfo": "x+text"}
        return style.heat_map([paint["color"]], scale, ends, showscale=False, **cells)

    def legend(self, codes: Iterable[int]) -> list[Trace]:
        """Entries for the levels in a :meth:`bar`, unless colours repeat. A number has its ends."""
        shown = sorted(set(codes) - {NONE})
        colours = {code: self.marker(code)["color"] for code in shown}
        if self.is_number:
            colours = {0: style.NUMBER_SCALE[0][1], len(self.levels) - 1: style.NUMBER_SCALE[-1][1]}
        elif len(set(colours.values())) < len(shown):
            return []
        group = {"legendgroup": text(self.column), "legendgrouptitle": {"text": short(self.column)}}
        return [
            style.dots([None], [None], {"color": colour, "symbol": "square"}, **group)
            | {"name": short(self.levels[code])}
            for code, colour in colours.items()
        ]


def _colourings(result: Findings) -> dict[str, Colouring]:
    """The columns that were used: the main ones first, and then those that were checked."""
    stated = {each.label: at for at, each in enumerate(result.assessments)}
    columns = sorted(
        (each for each in result.columns if each.role in _ORDER and each.name in result.sheet),
        key=lambda each: (
            not each.is_main,
            each.status == Status.UNCHECKED,
            each.standing not in (Standing.CHECKED, Standing.OUT_OF_ORDER),
            stated.get(each.name, len(stated)),
            _ORDER.index(each.role),
        ),
    )
    found, first = {}, 0
    for column in columns:
        cells = result.sheet[column.name].tolist()
        levels = [each for each in dict.fromkeys(cells) if not is_unrecorded(each)]
        is_numeric = bool(levels) and all(math.isfinite(_number(each)) for each in levels)
        levels.sort(key=_number if is_numeric else str)
        positions = {level: code for code, level in enumerate(levels)}
        codes = [positions.get(each, NONE) for each in cells]
        if levels or column.name in stated:
            is_number = is_numeric and column.role == Role.NUMBER
            is_idle = column.follows or column.standing == Standing.NO_SIGNAL
            is_telling = column.is_main or not (is_idle or column.role == Role.DERIVED)
            found[column.name] = Colouring(column.name, levels, codes, first, is_number, is_telling)
            first += len(levels) if len(levels) <= FEW_LEVELS or not first else 0
    return found


def _number(value: Any) -> float:
    with suppress(ValueError):
        return float(str(value).replace(",", "."))
    return math.nan


@dataclass(frozen=True)
class Points:
    """The lists have an entry for each sample. Scatter plots take the colours of ``column``."""

    result: Findings
    names: list[Any]
    concerns: list[Concern]
    hover: list[str]
    colourings: dict[str, Colouring]
    column: str | None = None

    @classmethod
    def of(cls, result: Findings) -> Self:
        """Gathered once for all figures."""
        names, colourings = result.table.index.tolist(), _colourings(result)
        concerns = concerns_of(result)
        lines = [[f"<b>{text(name)}</b>" for name in names], list(map(str, concerns))]
        for each in list(colourings.values())[:HOVER_COLUMNS]:
            said = {at: f"{short(each.column)}: {short(each.value(at))}" for at in set(each.codes)}
            lines.append([said[code] for code in each.codes])
        hover = list(map("<br>".join, zip(*lines, strict=True)))
        return cls(result, names, concerns, hover, colourings)

    def marking(self, flags: Iterable[Flag], column: str | None = None) -> Self:
        """For a figure on which only these flags have a bearing, perhaps in other colours."""
        own = {row: gravest(group) for row, group in by_row(flags).items()}
        concerns = [own.get(row, Concern.NOTHING) for row in range(len(self.names))]
        return replace(self, concerns=concerns, column=column or self.column)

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
        traces = []
        for concern in FLAGGED:
            if own := [at for at, row in enumerate(rows) if self.concerns[row] == concern]:
                look = style.CONCERN_MARKERS[concern] | {"size": style.point_size(2 * len(own)) - 1}
                more |= {"name": str(concern), "hovertext": [self.hover[rows[at]] for at in own]}
                traces.append(style.dots([x[at] for at in own], [0] * len(own), look, **more))
        return traces
