"""The two figures that show every sample: its position between the classes, and the map."""

import math
from typing import Any

import numpy as np
import pandas as pd

from labelsift.model._findings import Assessment, Findings
from labelsift.report import _style as style
from labelsift.report._findings import FLAGGED_VERDICTS, label_table
from labelsift.report._style import Figure, short, text

#: More names than this would hide the points.
NAMED_SAMPLES = 12
#: Among more flagged samples than this, nobody could tell which one a name belongs to.
CROWD = 100
#: The pixels that a typical name takes.
NAME_WIDTH, NAME_HEIGHT = 70, 18
#: Its multiples spread points evenly across a row, with no random numbers.
GOLDEN_RATIO = 0.618034
#: With more classes, looking each up in the legend is slow, so they are named on the map too.
LEGIBLE_CLASSES = 5
#: A class is named on the map only where most of this many nearest samples belong to it.
NEIGHBOURS = 9
#: About the plotting area of the map, for keeping names apart.
MAP_PIXELS = (680, 420)


def sample_points(result: Findings, assessment: Assessment) -> pd.DataFrame:
    """One label's table, with each sample's class number, hover text and place on the map."""
    points = label_table(result, assessment)
    numbers = {name: number for number, name in enumerate(assessment.class_sizes)}
    labels = points["label"].tolist()
    points["class"] = [numbers.get(label, len(numbers)) for label in labels]
    points["name"] = pd.Series(result.table.index.tolist(), dtype=object)
    points["hover"] = [
        f"<b>{text(name)}</b><br>{text(label) if label in numbers else 'no label'}: {text(verdict)}"
        for name, label, verdict in zip(points["name"], labels, points["verdict"], strict=True)
    ]
    points[["x", "y"]] = result.coordinates[["x", "y"]].to_numpy(dtype=float)
    return points


def position_figure(points: pd.DataFrame, classes: list[Any], measure: str) -> Figure:
    """A row for each recorded class, with its samples along ``position`` or ``score``."""
    points = points.assign(x=points[measure].astype(float))
    points = points[np.isfinite(points["x"]) & (points["class"] < len(classes))].copy()
    row_height = 130 if len(classes) <= 3 else 56 if len(classes) <= 12 else 30
    if measure == "position" and len(classes) == 2:
        points["x"] = points["x"].where(points["class"] == 0, 1 - points["x"])
    spread = (points.groupby("class").cumcount() * GOLDEN_RATIO + 0.5) % 1 - 0.5
    points["y"] = points["class"] + 0.7 * spread
    named = _worth_naming(points).sort_values("x")
    for number, members in named.groupby("class"):
        lanes = min(len(members), row_height // NAME_HEIGHT)
        lane = np.arange(len(members)) % lanes
        points.loc[members.index, "y"] = np.asarray(number) + 0.9 * ((lane + 0.5) / lanes - 0.5)
    traces = [
        _scatter(members, verdict, marker | _emphasis(verdict, points))
        for verdict, marker in style.VERDICT_MARKERS.items()
        if len(members := points[points["verdict"] == verdict])
    ]
    beside = {"showarrow": False, "xanchor": "left", "xshift": 8}
    return style.figure(
        traces,
        100 + row_height * len(classes),
        xaxis=_position_axis(classes, points["x"]) if measure == "position" else _score_axis(),
        yaxis=style.row_axis([short(name) for name in classes], "recorded label"),
        shapes=style.stripes(len(classes)),
        annotations=[_name(each) | beside for each in points.loc[named.index].to_dict("records")],
        showlegend=True,
    )


def map_figure(points: pd.DataFrame, classes: list[Any]) -> Figure:
    """The label-free map, with a colour and shape for each class and a ring on each suspect."""
    points = points[np.isfinite(points["x"]) & np.isfinite(points["y"])]
    size = style.point_size(len(points))
    markers = [style.class_marker(number) for number in range(len(classes))]
    markers.append(style.VERDICT_MARKERS["unassessed"])
    traces = [
        _scatter(members, short(name), marker | {"size": size, "opacity": 0.85})
        for number, (name, marker) in enumerate(zip([*classes, "no label"], markers, strict=True))
        if len(members := points[points["class"] == number])
    ]
    for verdict, shape in zip(FLAGGED_VERDICTS, ("circle", "square", "diamond"), strict=True):
        if len(members := points[points["verdict"] == verdict]):
            ring = {"symbol": f"{shape}-open", "size": max(2 * size + 1, 12), "color": style.INK}
            traces.append(_scatter(members, verdict, ring | {"line": {"width": 1.4}}))
    frame = {"showticklabels": False, "showgrid": False, "mirror": True, "linecolor": style.GRID}
    return style.figure(
        traces,
        max(480, min(60 + 21 * len(traces), 840)),
        xaxis=style.axis("first component", **frame),
        yaxis=style.axis("second component", **frame),
        legend={"itemsizing": "constant"},
        annotations=[*_class_names(points, classes), *_names_on_leaders(points)],
    )


def _scatter(points: pd.DataFrame, name: str, marker: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": points["x"].tolist(),
        "y": points["y"].tolist(),
        "hovertext": points["hover"].tolist(),
        "hoverinfo": "text",
        "marker": marker,
    }


def _emphasis(verdict: str, points: pd.DataFrame) -> dict[str, Any]:
    size = style.point_size(len(points))
    return {"size": size + 2} if verdict in FLAGGED_VERDICTS else {"size": size - 1, "opacity": 0.7}


def _position_axis(classes: list[Any], positions: "pd.Series[float]") -> dict[str, Any]:
    ends = ["own class", "nearest other class"]
    if len(classes) == 2:
        ends = [f"typical {short(name)}" for name in classes]
    low, high = min([-0.1, *positions]), max([1.1, *positions])
    # The room on the right is for names.
    span = [low - 0.03 * (high - low), high + 0.1 * (high - low)]
    ticks = {"tickvals": [0, 0.5, 1], "ticktext": [ends[0], "halfway", ends[1]]}
    return style.axis(range=span, gridcolor="#b8c0c9", griddash="dot", **ticks)


def _score_axis() -> dict[str, Any]:
    return style.axis("score (higher is more suspicious)")


def _worth_naming(points: pd.DataFrame) -> pd.DataFrame:
    flagged = points[points["verdict"].isin(FLAGGED_VERDICTS)]
    if len(points) <= NAMED_SAMPLES:
        return points
    if len(flagged) > CROWD:
        return flagged[:0]
    order = flagged.assign(first=flagged["verdict"] == "mislabelled")
    return order.sort_values(["first", "score"], ascending=False, kind="stable")[:NAMED_SAMPLES]


def _name(point: dict[Any, Any]) -> dict[str, Any]:
    look = {"font": {"size": 12}, "bgcolor": "rgba(255,255,255,0.75)", "borderpad": 0}
    return look | {"x": point["x"], "y": point["y"], "text": short(point["name"])}


def _class_names(points: pd.DataFrame, classes: list[Any]) -> list[dict[str, Any]]:
    if len(classes) <= LEGIBLE_CLASSES:
        return []
    centres = points[points["class"] < len(classes)].groupby("class")[["x", "y"]].median()
    taken: list[complex] = []
    names = []
    for (number, x, y), place in zip(centres.itertuples(), _pixels(centres, points), strict=True):
        gaps = [place - other for other in taken]
        has_room = all(abs(gap.real) > NAME_WIDTH or abs(gap.imag) > NAME_HEIGHT for gap in gaps)
        nearest = np.hypot(points["x"] - x, points["y"] - y).argsort()[:NEIGHBOURS]
        if has_room and (points["class"].to_numpy()[nearest] == number).mean() > 0.5:
            taken.append(place)
            bold = {"text": f"<b>{short(classes[number])}</b>", "showarrow": False}
            names.append(_name({"x": x, "y": y, "name": ""}) | bold)
    return names


def _pixels(places: pd.DataFrame, points: pd.DataFrame) -> list[complex]:
    """Roughly where places fall on the map of all the points, with y running down."""
    spans = (points[["x", "y"]].max() - points[["x", "y"]].min()).replace(0, 1)
    scaled = places[["x", "y"]] / spans * np.array(MAP_PIXELS)
    return [complex(x, -y) for x, y in scaled.itertuples(index=False)]


def _names_on_leaders(points: pd.DataFrame) -> list[dict[str, Any]]:
    """Each suspect's name, set off in the direction where it is furthest from the others."""
    named = _worth_naming(points)
    anchors = _pixels(named, points)
    angles = [(2 * step - 1) * math.pi / 8 for step in range(8)]
    offsets = [complex(48 * math.cos(angle), 32 * math.sin(angle)) for angle in angles]
    taken = list(anchors)
    names = []
    for point, anchor in zip(named.to_dict("records"), anchors, strict=True):
        room = [min(abs(anchor + each - other) for other in taken) for each in offsets]
        offset = offsets[room.index(max(room))]
        taken.append(anchor + offset)
        leader = {"arrowwidth": 1, "arrowcolor": style.INK, "arrowhead": 0, "standoff": 8}
        names.append(_name(point) | leader | {"ax": offset.real, "ay": offset.imag})
    return names
