"""The colours of a column of the sheet, which are the same in every figure."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from labelsift.model._codes import NONE
from labelsift.model._findings import Findings
from labelsift.model._sheet_columns import is_unrecorded
from labelsift.model._words import Role, Standing, Status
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

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def code_of(self, value: Any) -> int:
        """``NONE`` for a value that no sample has."""
        return self._positions.get(value, NONE)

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


def colourings_of(result: Findings) -> dict[str, Colouring]:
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
