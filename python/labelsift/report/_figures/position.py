"""A row for each recorded class, with its samples along their position or their score."""

import math
from collections import defaultdict
from typing import Any

from labelsift.model._codes import NONE
from labelsift.model._findings import Assessment, Findings
from labelsift.model._words import FlagKind
from labelsift.report._cases import FLAGGED, concerns_of
from labelsift.report._figures import style
from labelsift.report._figures.points import NAME_HEIGHT, Points, name_at, worth_naming
from labelsift.report._figures.style import Figure, short

#: Its multiples spread points evenly across a row, with no random numbers.
GOLDEN_RATIO = 0.618034


def measure_of(result: Findings, assessment: Assessment) -> str | None:
    """``position``, ``score``, or ``None`` if no sample has either."""
    # Positions between classes that cannot be told apart would show a separation that is not there.
    for measure in ("position", "score") if assessment.informative else ("score",):
        cells = result.table.get(assessment.prefix + measure)
        if cells is not None and cells.notna().any():
            return measure
    return None


def position_figure(
    result: Findings, points: Points, assessment: Assessment, measure: str
) -> Figure:
    """Only what stands against this label is marked."""
    colouring = points.colourings[assessment.label]
    classes, codes = colouring.levels, colouring.codes
    concerns = concerns_of(
        result.table[f"{assessment.prefix}verdict"].tolist(),
        (
            each
            for each in result.flags
            if each.column in (None, assessment.label) and each.kind != FlagKind.DUPLICATE
        ),
    )
    x = result.table[assessment.prefix + measure].astype(float).tolist()
    if measure == "position" and len(classes) == 2:
        x = [1 - each if code else each for each, code in zip(x, codes, strict=True)]
    rows = [row for row, code in enumerate(codes) if code != NONE and math.isfinite(x[row])]
    named = sorted(worth_naming(rows, concerns), key=x.__getitem__)
    row_height = 110 if len(classes) <= 3 else 56 if len(classes) <= 12 else 30
    y = _heights(codes, rows, named, row_height // NAME_HEIGHT)
    size = style.point_size(len(rows))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": str(concern),
            "x": style.numbers(x[row] for row in own),
            "y": style.numbers(y[row] for row in own),
            "hovertext": [points.hover[row] for row in own],
            "hoverinfo": "text",
            "marker": marker
            | ({"size": size + 2} if concern in FLAGGED else {"size": size - 1, "opacity": 0.7}),
        }
        for concern, marker in style.CONCERN_MARKERS.items()
        if (own := [row for row in rows if concerns[row] == concern])
    ]
    across = style.axis("score (higher is more suspicious)")
    beside = {"showarrow": False, "xanchor": "left", "xshift": 8}
    return style.figure(
        traces,
        80 + row_height * len(classes),
        xaxis=_position_axis(classes, [x[at] for at in rows]) if measure == "position" else across,
        yaxis=style.row_axis([*map(short, classes)], f"recorded {short(assessment.label)}"),
        shapes=style.stripes(len(classes)),
        annotations=[name_at(points.names[row], x[row], y[row]) | beside for row in named],
        showlegend=True,
    )


def _heights(codes: list[int], rows: list[int], named: list[int], lanes: int) -> dict[int, float]:
    """Scattered within each class's row, but with the named samples in lanes of their own."""
    heights = {
        row: codes[row] + 0.7 * ((at * GOLDEN_RATIO + 0.5) % 1 - 0.5) for at, row in enumerate(rows)
    }
    by_class = defaultdict(list)
    for row in named:
        by_class[codes[row]].append(row)
    for code, members in by_class.items():
        used = min(len(members), lanes)
        for at, row in enumerate(members):
            heights[row] = code + 0.9 * ((at % used + 0.5) / used - 0.5)
    return heights


def _position_axis(classes: list[Any], positions: list[float]) -> dict[str, Any]:
    ends = ["own group", "nearest other group"]
    if len(classes) == 2:
        ends = [f"typical {short(name)}" for name in classes]
    low, high = min([-0.1, *positions]), max([1.1, *positions])
    # The room on the right is for names.
    span = [low - 0.03 * (high - low), high + 0.1 * (high - low)]
    ticks = {"tickvals": [0, 0.5, 1], "ticktext": [ends[0], "halfway", ends[1]]}
    return style.axis(range=span, gridcolor="#b8c0c9", griddash="dot", **ticks)
