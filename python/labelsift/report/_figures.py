"""Which figures a result has, and those of its evidence: marker genes, LOOPC, gene frequencies."""

import math
from typing import Any

import numpy as np
import pandas as pd

from labelsift.model._findings import Assessment, Findings
from labelsift.report import _style as style
from labelsift.report._findings import Record
from labelsift.report._sample_figures import map_figure, position_figure, sample_points
from labelsift.report._style import Figure, short, text

#: Cells a side: about two pixels each. A larger LOOPC matrix is averaged in blocks.
HEAT_MAP_CELLS = 300
#: The most names that fit along a side.
HEAT_MAP_NAMES = 80
FREQUENT_GENES = 25


def study_figures(result: Findings, assessment: Assessment) -> dict[str, Figure]:
    """Every figure that there is something to show in, for one label column."""
    points = sample_points(result, assessment)
    classes, details = list(assessment.class_sizes), assessment.details
    figures = {}
    # Positions between classes that cannot be told apart would show a separation that is not there.
    placed = assessment.informative and "position" in points and points["position"].notna().any()
    measure = "position" if placed else "score"
    if points[measure].notna().any():
        figures[measure] = position_figure(points, classes, measure)
    if points["x"].notna().any():
        figures["map"] = map_figure(points, classes)
    if "loopc_wrong" in details:
        figures["loopc"] = _loopc_figure(details, points)
    if len(details.get("gene_frequencies", {}).get("gene", ())):
        figures["gene_frequencies"] = _frequency_figure(details["gene_frequencies"])
    return figures


def marker_figure(markers: list[Record], label: Any, assessment: Assessment) -> Figure:
    """One sample's marker genes, each beside the mean and SD of both classes."""
    rows = range(len(markers))
    classes, other = list(assessment.class_sizes), markers[0]["other_class"]
    sides = [
        ("label", f"{short(label)} (its label)", -0.24, style.class_marker(classes.index(label))),
        ("other", short(other), 0.24, style.class_marker(classes.index(other))),
    ]
    traces = [
        {
            "name": name,
            "x": _numbers(markers, f"{side}_mean"),
            "y": [row + shift for row in rows],
            "error_x": {"array": _numbers(markers, f"{side}_sd"), "width": 0, "thickness": 2},
            "marker": marker | {"size": 9},
        }
        for side, name, shift, marker in sides
    ]
    sample = {"name": short(markers[0]["sample"]), "x": _numbers(markers, "value"), "y": list(rows)}
    traces.append(sample | {"marker": style.VERDICT_MARKERS["mislabelled"] | {"size": 10}})
    return style.figure(
        [each | {"type": "scatter", "mode": "markers", "hoverinfo": "x+name"} for each in traces],
        90 + 24 * len(markers),
        xaxis=style.axis("normalised expression (class mean \u00b1 SD)"),
        yaxis=style.row_axis([short(each.get("symbol") or each["gene"]) for each in markers]),
        shapes=style.stripes(len(markers)),
    )


def _numbers(records: list[Record], name: str) -> list[float | None]:
    return [float(f"{each[name]:.5g}") if math.isfinite(each[name]) else None for each in records]


def _loopc_figure(details: dict[str, Any], points: pd.DataFrame) -> Figure:
    class_of = dict(zip(points["name"], points["class"], strict=True))
    samples = list(details["samples"])
    order = np.argsort([class_of[name] for name in samples], kind="stable")
    block = math.ceil(len(order) / HEAT_MAP_CELLS)
    starts = np.arange(0, len(order), block)
    wrong = np.asarray(details["loopc_wrong"], dtype=bool)[order][:, order]
    counts = np.add.reduceat(np.add.reduceat(wrong, starts, 0, np.int32), starts, 1)
    widths = np.diff(starts, append=len(order))
    ticks: dict[str, Any] = {"showticklabels": False}
    if len(order) <= HEAT_MAP_NAMES:
        names = [short(samples[each]) for each in order]
        font = {"size": 8 if len(order) > HEAT_MAP_NAMES // 2 else 12}
        ticks = {"tickvals": list(range(len(names))), "ticktext": names, "tickfont": font}
    frame = ticks | {"showgrid": False, "mirror": True, "linecolor": style.MUTED, "ticks": ""}
    trace = {
        "type": "heatmap",
        "z": (counts / np.outer(widths, widths)).round(2).tolist(),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#ffffff"], [1, "#12395b"]],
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


def _frequency_figure(frequencies: dict[str, Any]) -> Figure:
    pairs = zip(frequencies["gene"], frequencies["frequency"], strict=True)
    top = sorted(pairs, key=lambda pair: -pair[1])[:FREQUENT_GENES]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [float(frequency) for _, frequency in top],
        "y": list(range(len(top))),
        "hovertext": [text(gene) for gene, _ in top],
        "hoverinfo": "x+text",
        "marker": {"color": style.CLASS_COLOURS[0]},
    }
    return style.figure(
        [trace],
        90 + 22 * len(top),
        xaxis=style.axis("share of folds that chose the gene", range=[0, 1.02], tickformat=".0%"),
        yaxis=style.row_axis([short(gene) for gene, _ in top]),
    )
