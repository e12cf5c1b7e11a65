"""How the figures look, and how users' text gets into them."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from labelsift._text import printable
from labelsift.report._cases import Concern

#: A plotly figure as plain data. Building plotly's objects would double the command's time.
Figure = dict[str, Any]
Trace = dict[str, Any]
Axis = dict[str, Any]

INK = "#1c2430"
MUTED = "#8a94a0"
GRID = "#e6e9ed"
ALERT = "#c2410c"
AMBER = "#f2b84b"
# Okabe and Ito's palette, less the yellow, and five more. Shapes carry the same information for
# grey print, and the two lengths share no factor, so that no pair repeats within 132 groups.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#555555"),
    *("#d55e00", "#7b52ab", "#9bbb3c", "#882255", "#8fd9c9", "#a67c52"),
)
SYMBOLS = (
    *("circle", "triangle-up", "square", "cross", "triangle-down", "star"),
    *("hourglass", "x", "bowtie", "diamond-tall", "pentagon"),
)
UNRECORDED_MARKER = {"symbol": "circle", "color": "#c5cbd3"}
#: From a low number to a high one.
NUMBER_SCALE = [[0, "#f2d65c"], [0.5, "#2f9c95"], [1, "#2b2d6e"]]
_OUTLINED = {"line": {"color": INK, "width": 1}}
CONCERN_MARKERS: dict[Concern, dict[str, Any]] = {
    Concern.NOTHING: {"symbol": "circle", "color": MUTED},
    Concern.SPLIT: {"symbol": "star", "color": "#0072b2"},
    Concern.QUALITY: {"symbol": "x", "color": "#5b3f8c"},
    Concern.MIXTURE: {"symbol": "square", "color": AMBER} | _OUTLINED,
    Concern.POSSIBLE: {"symbol": "triangle-up", "color": AMBER} | _OUTLINED,
    Concern.DUPLICATE: {"symbol": "hexagon", "color": INK},
    Concern.MISLABELLED: {"symbol": "diamond", "color": ALERT} | _OUTLINED,
}
#: Beside the plot, where no length of legend can run under the toolbar.
SIDE_LEGEND = {"x": 1.02, "y": 1, "itemsizing": "constant", "tracegroupgap": 6}
#: For a legend that only explains colours, and can hide nothing.
FIXED_LEGEND = SIDE_LEGEND | {"itemclick": False, "itemdoubleclick": False}
SIDE_SCALE = {"x": 1.02, "y": 0, "yanchor": "bottom", "len": 0.45, "thickness": 12}
#: Longer names are cut on axes and legends, where they would squeeze the plot. Hovers are whole.
NAME_LENGTH = 28


def text(value: object) -> str:
    """Escaped, since plotly reads tags in text, and TeX between dollar signs in a notebook."""
    return escape(printable(value), quote=False).replace("$", "&#36;")


def short(value: object) -> str:
    """:func:`text`, cut in the middle because names tend to differ at their ends."""
    name, half = str(value), NAME_LENGTH // 2
    return text(name if len(name) <= NAME_LENGTH else f"{name[: half - 1]}\u2026{name[-half:]}")


def numbers(values: Iterable[float]) -> list[float | None]:
    """As JSON can hold them, and no longer than a figure needs."""
    return [float(f"{each:.5g}") if math.isfinite(each) else None for each in values]


def point_size(points: int) -> int:
    """Smaller as the plot fills."""
    return 10 if points <= 100 else 7 if points <= 1000 else 4


def axis(title: str = "", /, **more: Any) -> Axis:
    """A quiet axis that makes room for its own text."""
    plain = {"gridcolor": GRID, "zeroline": False, "automargin": True}
    return plain | {"title": {"text": title, "standoff": 10, "font": {"size": 13}}} | more


def row_axis(names: list[str], title: str = "") -> Axis:
    """Rows 0, 1, ... from the top. Not plotly's categories, which would merge equal names."""
    rows = len(names)
    ticks = {"tickvals": list(range(rows)), "ticktext": names, "ticklabelstandoff": 6}
    return axis(title, range=[rows - 0.5, -0.5], showgrid=False, fixedrange=True, **ticks)


def striped_rows(names: list[str], title: str = "") -> dict[str, Any]:
    """The layout of a :func:`row_axis`, with a faint band behind every other row."""
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    band |= {"fillcolor": "rgba(28,36,48,0.04)", "line": {"width": 0}}
    bands = [band | {"y0": row - 0.5, "y1": row + 0.5} for row in range(0, len(names), 2)]
    return {"yaxis": row_axis(names, title), "shapes": bands}


def dots(x: list[Any], y: list[Any], marker: dict[str, Any], **more: Any) -> Trace:
    """Markers, which show their ``hovertext``. At ``None`` they only add to the legend."""
    plain = {"type": "scatter", "mode": "markers", "hoverinfo": "text"}
    return plain | {"x": x, "y": y, "marker": marker} | more


def heat_map(z: Any, scale: list[Any], ends: Sequence[float], **more: Any) -> Trace:
    """Cells coloured by ``scale``, which runs between the two ``ends``."""
    return {"type": "heatmap", "z": z, "colorscale": scale, "zmin": ends[0], "zmax": ends[1]} | more


def figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    """Traces in the common layout."""
    common = {
        "height": height,
        "template": {},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "hovermode": "closest",
        "legend": SIDE_LEGEND,
        "showlegend": True,
    }
    return {"data": traces, "layout": common | layout}
