"""Figures with the sheet's columns as bars: distances between samples, and an accident's place."""

import math
import re
from itertools import permutations
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift.model._codes import NONE, grouped
from labelsift.model._findings import Extent, Repair, Stretch
from labelsift.model._words import RepairKind, Role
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
#: Rows that are shown on either side of a stretch.
MARGIN = 8
MOST_COLUMNS = 3
_WELL = re.compile(r"\s*([A-Za-z])\D*(\d{1,2})\s*")
#: The rows and columns of the plates of 96 and 384 wells, and the pixels of a well on each.
_PLATES = ((8, 12, 22), (16, 24, 11))
#: A column, with the code of each sample as recorded and as repaired.
Struck = tuple[Colouring, list[int], list[int]]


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


def layout_figure(points: Points, repair: Repair) -> Figure | None:
    """For a stretch or a turned plate. Other repairs have no place."""
    if not (repair.stretch or repair.kind == RepairKind.REVERSAL):
        return None
    struck = []
    for name in [name for name in points.colourings if name in repair.columns][:MOST_COLUMNS]:
        colouring = points.colourings[name]
        new = {k.sample: k.new for k in repair.changes if k.column == name}
        codes = dict(zip(new, colouring.codes_of(new.values()), strict=True))
        repaired = list(map(codes.get, points.names, colouring.codes))
        struck.append((colouring, colouring.codes, repaired))
    if repair.stretch:
        return _rows_figure(points, repair.stretch, struck)
    return _plate_figure(points, repair.extent, struck) if repair.extent else None


def _rows_figure(points: Points, stretch: Stretch, struck: list[Struck]) -> Figure:
    places: list[float] = list(range(1, len(points.names) + 1))
    if stretch.order == "sheet" and "sheet_row" in points.result.measures:
        places = points.result.measures["sheet_row"].tolist()
    at = {int(place): row for row, place in enumerate(places) if math.isfinite(place)}
    x = list(range(max(stretch.first - MARGIN, 1), min(stretch.last + MARGIN, max(at)) + 1))
    filled = [place for place in x if place in at]
    traces = points.flag_marks([at[place] for place in filled], filled)
    titles = ["flagged"]
    entries: list[Trace] = []
    for colouring, *states in struck:
        for state, codes in zip(("recorded", "repaired"), states, strict=True):
            shown = [codes[at[place]] if place in at else NONE for place in x]
            gap = {"xgap": 1 if len(x) < 150 else 0}
            traces.append(colouring.bar(shown, x, len(titles)) | gap)
            titles.append(f"{short(colouring.column)}, {state}")
        legend = colouring.legend(codes[at[place]] for codes in states for place in filled)
        entries += legend if len(entries) + len(legend) <= MOST_ENTRIES // 2 else []
    frame = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": style.INK}}
    title = "row of the sheet" if stretch.order == "sheet" else "sample of the matrix"
    return style.figure(
        traces + entries,
        max(90 + 28 * len(titles), 140 + 22 * (len(entries) + len(struck))),
        xaxis=style.axis(title, range=[x[0] - 0.5, x[-1] + 0.5], showgrid=False, tickformat="d"),
        yaxis=style.row_axis(titles),
        shapes=[frame | {"x0": stretch.first - 0.5, "x1": stretch.last + 0.5}],
        legend=style.FIXED_LEGEND,
    )


def _plate_figure(points: Points, plate: Extent, struck: list[Struck]) -> Figure | None:
    sheet, roles = points.result.sheet, points.result.roles
    cells = next((sheet[name].tolist() for name in roles if roles[name] == Role.WELL), [])
    plates = sheet[plate.column].tolist() if plate.column else [plate.value] * len(cells)
    # The row and the column, from 1, of each sample on the plate.
    wells = {
        row: (ascii_uppercase.index(match[1].upper()) + 1, int(match[2]))
        for row, cell in enumerate(cells)
        if str(plates[row]) == str(plate.value) and (match := _WELL.fullmatch(str(cell)))
    }
    if not wells:
        return None
    y, x = map(list, zip(*wells.values(), strict=True))
    down, across, size = _PLATES[max(y) > _PLATES[0][0] or max(x) > _PLATES[0][1]]
    is_flagged = [points.concerns[row] in FLAGGED for row in wells]
    plain = {"hovertext": [points.hover[row] for row in wells], "showlegend": False}
    ringed = {"line": {"color": style.INK, "width": [2.5 * each for each in is_flagged]}}
    sides: dict[str, dict[str, Any]] = {"flagged wells": ringed | {"color": style.GRID}}
    entries: list[Trace] = []
    if struck:
        colouring, recorded, repaired = struck[0]
        before, after = (colouring.painted(own[at] for at in wells) for own in (recorded, repaired))
        name = short(colouring.column)
        sides = {f"{name}, recorded": before | ringed, f"{name}, repaired": after}
        entries = colouring.legend(recorded[row] for row in wells)
    ring = {"symbol": "circle-open", "color": style.INK, "line": {"width": 2}}
    entries.append(style.dots([None], [None], ring, name="flagged"))
    numbered = {"dtick": 1 + (across > 12), "showgrid": False, "tickangle": 0}
    axes = {
        f"xaxis{suffix}": style.axis(title, domain=domain, range=[0.4, across + 0.6], **numbered)
        for title, suffix, domain in zip(sides, ("", "2"), ([0, 0.48], [0.52, 1]), strict=False)
    }
    traces = [
        style.dots(x, y, marker | {"size": size, "opacity": 1}, xaxis=name, **plain)
        for marker, name in zip(sides.values(), ("x", "x2"), strict=False)
    ]
    letters = {"tickvals": list(range(1, down + 1)), "ticktext": list(ascii_uppercase[:down])}
    axes["yaxis"] = style.axis(range=[down + 0.6, 0.4], showgrid=False, **letters)
    return style.figure(traces + entries, 340, legend=style.FIXED_LEGEND, **axes)
