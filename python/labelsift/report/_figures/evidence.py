"""The figures of a method's evidence: marker genes, the LOOPC matrix, and bars."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from labelsift.model._findings import Assessment, Details
from labelsift.report._cases import Concern
from labelsift.report._figures import style
from labelsift.report._figures.colouring import Colouring
from labelsift.report._figures.style import Figure, short, text

#: Cells a side: about two pixels each. A larger LOOPC matrix is averaged in blocks.
HEAT_MAP_CELLS = 300
#: The most names that fit along a side.
HEAT_MAP_NAMES = 80

#: A row of ``Assessment.markers``.
Marker = dict[Any, Any]


def markers_by_sample(assessment: Assessment) -> dict[Any, list[Marker]]:
    """The marker genes of each sample that has some."""
    groups = defaultdict(list)
    columns = {name: cells.tolist() for name, cells in assessment.markers.items()}
    for cells in zip(*columns.values(), strict=True):
        marker = dict(zip(columns, cells, strict=True))
        groups[marker["sample"]].append(marker)
    return dict(groups)


def marker_figure(markers: list[Marker], colouring: Colouring, row: int) -> Figure:
    """One sample's marker genes, each beside the mean and SD of both classes."""
    rows, own, other = range(len(markers)), colouring.codes[row], markers[0]["other_class"]
    sides = [
        ("label", f"{short(colouring.value(own))} (recorded)", -0.24, own),
        ("other", short(other), 0.24, colouring.code_of(other)),
    ]

    def column(name: str) -> list[float | None]:
        return style.numbers(each[name] for each in markers)

    traces = [
        style.dots(
            column(f"{side}_mean"),
            [row + shift for row in rows],
            colouring.marker(code) | {"size": 8},
            name=name,
            error_x={"array": column(f"{side}_sd"), "width": 0, "thickness": 2},
        )
        for side, name, shift, code in sides
    ]
    marker = style.CONCERN_MARKERS[Concern.MISLABELLED] | {"size": 9}
    traces.append(style.dots(column("value"), list(rows), marker, name=short(markers[0]["sample"])))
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
    trace |= {"text": [format(length, number) for length in lengths], "textposition": "auto"}
    trace |= {"hovertext": [*map(text, names)], "hoverinfo": "text", "showlegend": False}
    return style.figure(
        [trace | {"marker": {"color": style.COLOURS[0]}}],
        90 + 24 * len(bars),
        xaxis=style.axis(title, tickformat=number, rangemode="nonnegative"),
        yaxis=style.row_axis([*map(short, names)]),
    )
