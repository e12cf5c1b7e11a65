"""The distances between samples as a heat map, under bars for the sheet's columns."""

from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from labelsift.model._codes import NONE, grouped
from labelsift.report._cases import FLAGGED
from labelsift.report._figures import style
from labelsift.report._figures.points import Colouring, Points
from labelsift.report._figures.style import Figure, Trace, short, text

#: Samples a side, at four pixels each. Averaging more would blur the one that is out of place.
MOST_SAMPLES = 150
#: The most names that fit along a side, and bars and legend entries that fit above and beside it.
MOST_NAMES, MOST_BARS, MOST_ENTRIES = 50, 6, 24
DOTS_IN_A_ROW = 8
BAR_PIXELS, MAP_PIXELS = 18, 640
#: The palest colour starts at this quantile, so that one failed sample does not take the scale.
FAR = 0.95
_SHADES = [[0, "#12395b"], [0.5, "#7fa9cc"], [1, "#f7fafd"]]


def shown_rows(points: Points, rows: list[int], subject: Colouring | None) -> list[int]:
    """Of too many samples, the flagged ones and an even spread of the rest, by whole subjects."""
    if len(rows) <= MOST_SAMPLES:
        return rows
    codes = subject.codes if subject else [NONE] * len(points.names)
    sets = grouped((NONE - row if codes[row] == NONE else codes[row], row) for row in rows).values()
    sides = grouped((any(points.concerns[row] in FLAGGED for row in own), own) for own in sets)
    flagged, others = sides.get(True, []), sides.get(False, [])
    kept = _spread(flagged, max(MOST_SAMPLES // 4, MOST_SAMPLES - sum(map(len, others))))
    return kept + _spread(others, MOST_SAMPLES - len(kept))


def _spread(sets: list[list[int]], room: int) -> list[int]:
    """Evenly spaced sets, with about as many rows in all as there is room for."""
    count = min(len(sets), max(len(sets) * room // max(sum(map(len, sets)), 1), 2))
    rows = [row for at in range(count) for row in sets[at * len(sets) // count]]
    return [rows[at * len(rows) // room] for at in range(room)] if len(rows) > room else rows


def pairs_of(subject: Colouring, rows: list[int]) -> list[tuple[int, int]]:
    """Each two samples of one subject, both ways round, unless they would fill the map."""
    codes = subject.codes
    pairs = [(a, b) for a, b in permutations(rows, 2) if codes[a] == codes[b] != NONE]
    return pairs if len(pairs) <= DOTS_IN_A_ROW * len(rows) else []


def distance_figure(
    points: Points, components: NDArray[np.float64], rows: list[int], pairs: list[tuple[int, int]]
) -> Figure:
    """The samples are sorted by their records, and the ``pairs`` get a dot."""
    bars = [each for each in points.colourings.values() if each.is_telling][:MOST_BARS]
    rows = sorted(rows, key=lambda row: (*(each.codes[row] for each in bars), components[row, 0]))
    distinct: dict[str, int] = {}
    for row in rows:
        name = text(points.names[row])
        while name in distinct:  # Equal names would be one category. The space has no width.
            name += "\u200b"
        distinct[name] = row
    names = list(distinct)
    flagged = [at for at, row in enumerate(rows) if points.concerns[row] in FLAGGED]
    traces = [_heat_map(components[rows], names)]
    if pairs:
        name_of, size = dict(zip(rows, names, strict=True)), 6 if len(rows) <= MOST_NAMES else 2.5
        x, y = ([name_of[row] for row in side] for side in zip(*pairs, strict=True))
        dot = {"color": style.AMBER, "size": size, "line": {"color": style.INK, "width": size / 8}}
        traces.append(style.dots(x, y, dot, hoverinfo="skip", showlegend=False))
    entries: list[Trace] = []
    for at, bar in enumerate(bars, 1):
        codes = [bar.codes[row] for row in rows]
        traces.append(bar.bar(codes, names, at) | {"yaxis": "y2"})
        legend = bar.legend(codes)
        entries += legend if len(entries) + len(legend) + at <= MOST_ENTRIES else []
    traces += points.flag_marks(rows, names, yaxis="y2") + entries
    titles = ["flagged" * bool(flagged), *(short(each.column) for each in bars)]
    height = BAR_PIXELS * len(titles) + min(MAP_PIXELS, 240 + 14 * len(rows))
    top = BAR_PIXELS * len(titles) / height
    # All of a few samples are named, or else the flagged ones whose names do not touch.
    named: list[int] = []
    for at in range(len(rows)) if len(rows) <= MOST_NAMES else flagged:
        if not named or at - named[-1] >= len(rows) / MOST_NAMES:
            named.append(at)
    side = {
        "type": "category",
        "tickvals": named,
        "ticktext": [short(points.names[rows[at]]) for at in named],
        "tickfont": {"size": 12 if len(rows) <= MOST_NAMES * 2 / 3 else 10},
        "showticklabels": bool(named),
        "showgrid": False,
        "ticks": "",
    }
    return style.figure(
        traces,
        max(height + 60, 220 + 24 * len(entries)),
        xaxis=style.axis(tickangle=-90, range=[-0.5, len(rows) - 0.5], **side),
        yaxis=style.axis(domain=[0, 0.995 - top], range=[len(rows) - 0.5, -0.5], **side),
        yaxis2=style.row_axis(titles) | {"domain": [1 - top, 1], "anchor": "x", "ticks": ""},
        legend=style.FIXED_LEGEND,
    )


def _heat_map(places: NDArray[np.float64], names: list[str]) -> Trace:
    distances = np.linalg.norm(places[:, None] - places[None], axis=2)
    between = np.sort(distances[np.triu_indices(len(places), 1)])
    near, far = between[0], between[int(FAR * (len(between) - 1))]
    shades = np.clip((distances - near) / (far - near or 1), 0, 1)
    cells = {"x": names, "y": names, "hovertemplate": "%{x}<br>%{y}<extra></extra>"}
    z = (100 * shades).round().astype(int).tolist()
    return style.heat_map(z, _SHADES, (0, 100), showscale=False, **cells)
