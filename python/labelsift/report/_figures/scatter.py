"""Samples on two axes, coloured by a column, with a ring around each flagged one."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift.model._codes import NONE, grouped
from labelsift.report._cases import FLAGGED
from labelsift.report._figures import style
from labelsift.report._figures.points import NAME_HEIGHT, NAME_WIDTH, UNRECORDED, Colouring, Points
from labelsift.report._figures.style import Figure, Trace, short

#: With more groups, looking each up in the legend is slow, so they are named in the plot too.
LEGIBLE_GROUPS = 5
#: More groups than this get no legend.
LISTED_GROUPS = 36
#: A group is named in the plot only where most of this many nearest samples belong to it.
NEIGHBOURS = 9
#: About the plotting area, for keeping names apart.
WIDTH, HEIGHT = 680, 380
_RINGS = ("circle", "hexagram", "triangle-up", "square", "diamond", "star")


class Scatter:
    """``x`` and ``y`` have an entry for each sample. One that is not finite is left out."""

    def __init__(self, points: Points, x: NDArray[np.float64], y: NDArray[np.float64]) -> None:
        self.points, self.x, self.y = points, x, y
        self.rows: list[int] = np.flatnonzero(np.isfinite(x) & np.isfinite(y)).tolist()
        # What a trace takes for each of its rows.
        self.cells: dict[str, list[Any]] = {"hovertext": points.hover}
        self.cells |= {"x": style.numbers(x.tolist()), "y": style.numbers(y.tolist())}
        # Roughly where each sample falls, with y running down.
        across, up = (k / (np.ptp(k[self.rows] if self.rows else 0) or 1) for k in (x, y))
        self._pixels = across * WIDTH - 1j * (up * HEIGHT)

    def figure(self, colouring: Colouring | None, **layout: Any) -> Figure:
        """The whole figure, in one column's colours."""
        look = self.look(colouring)
        traces = [
            trace | {name: [cells[row] for row in rows] for name, cells in self.cells.items()}
            for trace, rows in look["traces"]
        ]
        height = max(440, min(130 + 20 * len(traces), 940))
        return style.figure(traces, height, **look["layout"], **layout)

    def look(self, colouring: Colouring | None) -> dict[str, Any]:
        """What depends on the column: each trace with its rows, and some of the layout."""
        size = style.point_size(len(self.rows))
        groups = [
            (style.dots([], [], marker | {"size": size, "opacity": 0.85}, **trace), rows)
            for trace, marker, rows in self._groups(colouring)
        ]
        for concern, shape in zip(FLAGGED, _RINGS, strict=True):
            if rows := [row for row in self.rows if self.points.concerns[row] == concern]:
                ring = {"symbol": f"{shape}-open", "size": max(2 * size + 1, 12)}
                marker = ring | {"color": style.INK, "line": {"width": 1.3}}
                groups.append((style.dots([], [], marker, name=str(concern)), rows))
        title = short(colouring.column) if colouring and not colouring.is_number else ""
        legend = style.SIDE_LEGEND | {"title": {"text": title, "font": {"size": 13}}}
        names = [*self._group_names(colouring), *self._names_on_leaders]
        return {"traces": groups, "layout": {"legend": legend, "annotations": names}}

    def _groups(self, colouring: Colouring | None) -> list[tuple[Trace, dict[str, Any], list[int]]]:
        if colouring is None:
            return [({"name": "sample"}, {"color": style.COLOURS[0]}, self.rows)]
        members = grouped((colouring.codes[row], row) for row in self.rows)
        blank = members.pop(NONE, None)
        last = [({"name": UNRECORDED}, style.UNRECORDED_MARKER, blank)] if blank else []
        if not colouring.is_number and len(members) <= LISTED_GROUPS:
            return [
                ({"name": short(colouring.levels[code])}, colouring.marker(code), rows)
                for code, rows in sorted(members.items())
            ] + last
        rows = [row for each in members.values() for row in each]
        marker = colouring.painted(colouring.codes[row] for row in rows) | {
            "showscale": colouring.is_number,
            "colorbar": style.SIDE_SCALE | {"title": {"text": short(colouring.column)}},
        }
        trace = {"name": f"{len(members):,} values", "showlegend": not colouring.is_number}
        return [(trace, marker, rows), *last]

    def _group_names(self, colouring: Colouring | None) -> list[dict[str, Any]]:
        if colouring is None or not LEGIBLE_GROUPS < len(colouring.levels) <= LISTED_GROUPS:
            return []
        codes, places = np.array(colouring.codes)[self.rows], self._pixels[self.rows]
        taken: list[complex] = []
        names = []
        for code in sorted(set(codes.tolist()) - {NONE}):
            own = np.flatnonzero(codes == code)
            centre = own[np.abs(places[own] - places[own].mean()).argmin()]
            gaps = [places[centre] - other for other in taken]
            has_room = all(abs(z.real) > NAME_WIDTH or abs(z.imag) > NAME_HEIGHT for z in gaps)
            nearest = np.abs(places - places[centre]).argsort()[:NEIGHBOURS]
            if has_room and (codes[nearest] == code).mean() > 0.5:
                taken.append(places[centre])
                bold = {"text": f"<b>{short(colouring.levels[code])}</b>", "showarrow": False}
                row = self.rows[centre]
                names.append(self.points.name_at(row, self.x[row], self.y[row], **bold))
        return names

    @cached_property
    def _names_on_leaders(self) -> list[dict[str, Any]]:
        """Each flagged sample's name, set off inwards and away from the other names."""
        named = self.points.worth_naming(self.rows)
        angles = [(2 * step - 1) * math.pi / 8 for step in range(8)]
        offsets = [complex(48 * math.cos(angle), 32 * math.sin(angle)) for angle in angles]
        x, y = self._pixels[self.rows].real, self._pixels[self.rows].imag
        taken = [complex(self._pixels[row]) for row in named]

        def room(place: complex) -> tuple[bool, float]:
            is_inside = x.min() <= place.real <= x.max() and y.min() <= place.imag <= y.max()
            return bool(is_inside), min(abs(place - other) for other in taken)

        names = []
        for row, anchor in zip(named, list(taken), strict=True):
            rooms = [room(anchor + each) for each in offsets]
            offset = offsets[rooms.index(max(rooms))]
            taken.append(anchor + offset)
            leader = {"arrowwidth": 1, "arrowcolor": style.INK, "arrowhead": 0, "standoff": 8}
            # A long name runs towards the middle, and so stays in the figure.
            leader["xanchor"] = "left" if 2 * anchor.real < x.min() + x.max() else "right"
            leader |= {"ax": offset.real, "ay": offset.imag}
            names.append(self.points.name_at(row, self.x[row], self.y[row], **leader))
        return names
