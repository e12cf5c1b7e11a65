"""Samples along one axis, in a row for each recorded class or for each gene."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from labelsift.model._codes import NONE
from labelsift.report._cases import FLAGGED
from labelsift.report._figures import style
from labelsift.report._figures.colouring import Colouring
from labelsift.report._figures.points import NAME_HEIGHT, Points
from labelsift.report._figures.style import Axis, Figure, short

#: Its multiples spread points evenly across a row, with no random numbers.
GOLDEN_RATIO = 0.618034


class Mark(NamedTuple):
    """The sample ``row``, in one of the strips."""

    strip: int
    row: int
    x: float


def class_figure(points: Points, colouring: Colouring, x: list[float], across: Axis) -> Figure:
    """Each sample in the strip of its recorded class. A class with nothing to show has none."""
    shown = {
        row: code
        for row, code in enumerate(colouring.codes)
        if code != NONE and math.isfinite(x[row])
    }
    strips = {code: at for at, code in enumerate(sorted(set(shown.values())))}
    marks = [Mark(strips[code], row, x[row]) for row, code in shown.items()]
    names = [colouring.levels[code] for code in strips]
    return strip_figure(points, marks, names, across, f"recorded {colouring.column}")


def strip_figure(
    points: Points, marks: list[Mark], strips: list[Any], across: Axis, title: str = ""
) -> Figure:
    """The marks are scattered within each strip, but named ones have lanes of their own."""
    marks = [mark for mark in marks if math.isfinite(mark.x)]
    height = 100 if len(strips) <= 3 else 56 if len(strips) <= 12 else 30
    y = {
        mark: mark.strip + 0.7 * ((at * GOLDEN_RATIO + 0.5) % 1 - 0.5)
        for at, mark in enumerate(marks)
    }
    rows, named = set(points.worth_naming([mark.row for mark in marks])), defaultdict(list)
    for mark in sorted((mark for mark in marks if mark.row in rows), key=lambda mark: mark.x):
        named[mark.strip].append(mark)
    for strip, members in named.items():
        lanes = min(len(members), height // NAME_HEIGHT)
        y |= {
            mark: strip + 0.9 * ((at % lanes + 0.5) / lanes - 0.5)
            for at, mark in enumerate(members)
        }
    size = style.point_size(len(marks))
    traces = [
        style.dots(
            style.numbers(mark.x for mark in own),
            style.numbers(y[mark] for mark in own),
            marker | ({"size": size + 2} if concern in FLAGGED else {"size": size, "opacity": 0.7}),
            name=str(concern) if concern in FLAGGED else "other samples",
            hovertext=[points.hover[mark.row] for mark in own],
        )
        for concern, marker in style.CONCERN_MARKERS.items()
        if (own := [mark for mark in marks if points.concerns[mark.row] == concern])
    ]
    low, high = (end((mark.x for mark in marks), default=0) for end in (min, max))
    names = [
        points.name_at(mark.row, mark.x, y[mark], showarrow=False)
        # Names point inwards, so that none leaves the figure.
        | {"xanchor": "left" if side > 0 else "right", "xshift": 8 * side}
        for members in named.values()
        for mark in members
        for side in [1 if 2 * mark.x < low + high else -1]
    ]
    return style.figure(
        traces,
        80 + height * len(strips),
        xaxis=across,
        **style.striped_rows([*map(short, strips)], short(title)),
        annotations=names,
    )


def position_axis(classes: list[Any]) -> Axis:
    """From a sample's own class to the other."""
    ends = ["own group", "other group"]
    if len(classes) == 2:
        ends = [f"typical {short(name)}" for name in classes]
    ticks = {"tickvals": [0, 0.5, 1], "ticktext": [ends[0], "halfway", ends[1]]}
    span = {"include": [-0.1, 1.1]}
    return style.axis(autorangeoptions=span, gridcolor="#b8c0c9", griddash="dot", **ticks)
