"""Where an accident lies: along the sheet's rows or on its plate, as recorded and as repaired."""

import math
import re
from string import ascii_uppercase
from typing import Any

from labelsift.model._codes import NONE
from labelsift.model._findings import Extent, Repair, Stretch
from labelsift.model._words import RepairKind, Role
from labelsift.report._cases import FLAGGED
from labelsift.report._figures import style
from labelsift.report._figures.distances import MOST_ENTRIES
from labelsift.report._figures.points import Colouring, Points
from labelsift.report._figures.style import Figure, Trace, short

#: Rows that are shown on either side of a stretch.
MARGIN = 8
MOST_COLUMNS = 3
_WELL = re.compile(r"\s*([A-Za-z])\D*(\d{1,2})\s*")
#: The rows and columns of the plates of 96 and 384 wells, and the pixels of a well on each.
_PLATES = ((8, 12, 22), (16, 24, 11))

#: A column, with the code of each sample as recorded and as repaired.
Struck = tuple[Colouring, list[int], list[int]]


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
