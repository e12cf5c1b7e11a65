"""A label's evidence in figures: samples in strips, marker genes, the LOOPC matrix, and bars."""

import math
from typing import Any, NamedTuple

import numpy as np

from labelsift.model._codes import NONE, grouped
from labelsift.model._findings import Assessment, Details
from labelsift.report._cases import FLAGGED, Concern
from labelsift.report._figures import style
from labelsift.report._figures.points import NAME_HEIGHT, Colouring, Points
from labelsift.report._figures.style import Axis, Figure, short, text

#: Its multiples spread points evenly across a row, with no random numbers.
GOLDEN_RATIO = 0.618034
#: Cells a side: about two pixels each. A larger LOOPC matrix is averaged in blocks.
HEAT_MAP_CELLS = 300
#: The most names that fit along a side.
HEAT_MAP_NAMES = 80
#: A row of ``Assessment.markers``.
Marker = dict[Any, Any]


class Mark(NamedTuple):
    """The sample ``row``, in one of the strips."""

    strip: int
    row: int
    x: float


def class_figure(points: Points, colouring: Colouring, x: list[float], across: Axis) -> Figure:
    """Each sample in the strip of its recorded class. A class with nothing to show has none."""
    codes = enumerate(colouring.codes)
    shown = {row: code for row, code in codes if code != NONE and math.isfinite(x[row])}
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
    y = {k: k.strip + 0.7 * ((at * GOLDEN_RATIO + 0.5) % 1 - 0.5) for at, k in enumerate(marks)}
    rows, names = set(points.worth_naming([mark.row for mark in marks])), []
    low, high = (end((mark.x for mark in marks), default=0) for end in (min, max))
    named = sorted((mark for mark in marks if mark.row in rows), key=lambda mark: mark.x)
    for strip, members in grouped((mark.strip, mark) for mark in named).items():
        lanes = min(len(members), height // NAME_HEIGHT)
        for at, mark in enumerate(members):
            y[mark] = strip + 0.9 * ((at % lanes + 0.5) / lanes - 0.5)
            # Names point inwards, so that none leaves the figure.
            anchor, shift = ("left", 8) if 2 * mark.x < low + high else ("right", -8)
            name = points.name_at(mark.row, mark.x, y[mark], showarrow=False)
            names.append(name | {"xanchor": anchor, "xshift": shift})
    size = style.point_size(len(marks))
    traces = []
    for concern, marker in style.CONCERN_MARKERS.items():
        if own := [mark for mark in marks if points.concerns[mark.row] == concern]:
            look = {"size": size + 2} if concern in FLAGGED else {"size": size, "opacity": 0.7}
            places = style.numbers(k.x for k in own), style.numbers(y[k] for k in own)
            others = "other samples" if len(own) < len(marks) else "samples"
            group = str(concern) if concern in FLAGGED else others
            hover = [points.hover[mark.row] for mark in own]
            traces.append(style.dots(*places, marker | look, name=group, hovertext=hover))
    layout = style.striped_rows([*map(short, strips)], short(title)) | {"annotations": names}
    return style.figure(traces, 80 + height * len(strips), xaxis=across, **layout)


def position_axis(classes: list[Any]) -> Axis:
    """From a sample's own class to the other."""
    ends = ["own group", "other group"]
    if len(classes) == 2:
        ends = [f"typical {short(name)}" for name in classes]
    ticks = {"tickvals": [0, 0.5, 1], "ticktext": [ends[0], "halfway", ends[1]]}
    span = {"include": [-0.1, 1.1]}
    return style.axis(autorangeoptions=span, gridcolor="#b8c0c9", griddash="dot", **ticks)


def markers_by_sample(assessment: Assessment) -> dict[Any, list[Marker]]:
    """The marker genes of each sample that has some."""
    return grouped((gene["sample"], gene) for gene in assessment.markers.to_dict("records"))


def marker_figure(markers: list[Marker], colouring: Colouring, row: int) -> Figure:
    """One sample's marker genes, each beside the mean and SD of both classes."""
    rows, own, other = range(len(markers)), colouring.codes[row], markers[0]["other_class"]
    sides = [
        ("label", f"{short(colouring.value(own))} (recorded)", -0.24, own),
        ("other", short(other), 0.24, colouring.codes_of([other])[0]),
    ]

    traces = []
    for side, name, shift, code in sides:
        means, sds = (style.numbers(k[f"{side}_{of}"] for k in markers) for of in ("mean", "sd"))
        y, marker = [at + shift for at in rows], colouring.marker(code) | {"size": 8}
        bars = {"array": sds, "width": 0, "thickness": 2}
        traces.append(style.dots(means, y, marker, name=name, error_x=bars))
    values = style.numbers(gene["value"] for gene in markers)
    marker = style.CONCERN_MARKERS[Concern.MISLABELLED] | {"size": 9}
    traces.append(style.dots(values, list(rows), marker, name=short(markers[0]["sample"])))
    return style.figure(
        [each | {"hoverinfo": "x+name"} for each in traces],
        110 + 20 * len(markers),
        xaxis=style.axis("expression (group mean \u00b1 SD)"),
        **style.striped_rows([short(each.get("symbol") or each["gene"]) for each in markers]),
        legend={"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
    )


def loopc_figure(details: Details, names: list[Any], colouring: Colouring) -> Figure:
    """The wrong predictions under each flipped label, with the samples sorted by class."""
    class_of = dict(zip(names, colouring.codes, strict=True))
    samples = list(details["samples"])
    order = np.argsort([class_of[name] for name in samples], kind="stable")
    block = math.ceil(len(order) / HEAT_MAP_CELLS)
    starts = np.arange(0, len(order), block)
    wrong = np.asarray(details["loopc_wrong"], dtype=bool)[order][:, order]
    counts = np.add.reduceat(np.add.reduceat(wrong, starts, 0, np.int32), starts, 1)
    widths = np.diff(starts, append=len(order))
    ticks: dict[str, Any] = {"showticklabels": False}
    if len(order) <= HEAT_MAP_NAMES:
        shown = [short(samples[each]) for each in order]
        font = {"size": 8 if len(order) > HEAT_MAP_NAMES // 2 else 12}
        ticks = {"tickvals": list(range(len(shown))), "ticktext": shown, "tickfont": font}
    frame = ticks | {"showgrid": False, "mirror": True, "linecolor": style.MUTED, "ticks": ""}
    shares = (counts / np.outer(widths, widths)).round(2).tolist()
    trace = style.heat_map(shares, [[0, "#ffffff"], [1, "#12395b"]], (0, 1)) | {
        "showscale": block > 1,
        "colorbar": {"title": {"text": "share wrong"}, "thickness": 12},
        "hoverinfo": "x+y+z" if len(order) <= HEAT_MAP_NAMES else "z",
    }
    return style.figure(
        [trace],
        800 if len(order) > HEAT_MAP_NAMES // 2 else 520,
        xaxis=style.axis("predicted sample, by class", tickangle=-90, **frame),
        yaxis=style.axis("sample whose label was flipped", autorange="reversed", **frame),
    )


def bar_figure(bars: list[tuple[Any, Any]], title: str, number: str) -> Figure:
    """A bar for each name, with its length written beside it in the format ``number``."""
    names, lengths = zip(*bars, strict=True)
    trace: style.Trace = {"type": "bar", "orientation": "h", "x": lengths, "y": [*range(len(bars))]}
    trace["text"] = [format(length, number) for length in lengths]
    trace["textposition"] = ["auto" if length else "outside" for length in lengths]
    trace |= {"hovertext": [*map(text, names)], "hoverinfo": "text", "showlegend": False}
    trace["marker"] = {"color": style.COLOURS[0]}
    across = style.axis(title, tickformat=number, rangemode="nonnegative")
    down = style.row_axis([*map(short, names)])
    return style.figure([trace], 90 + 24 * len(bars), xaxis=across, yaxis=down)
