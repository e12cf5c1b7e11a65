"""Which figures a result has, each with its title and how to read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.model._findings import Assessment, Findings
from labelsift.report._cases import CONCERN_OF, Concern
from labelsift.report._figures import evidence, style
from labelsift.report._figures.colouring import Colouring
from labelsift.report._figures.distances import distance_figure, pairs_of, shown_rows
from labelsift.report._figures.layout import layout_figure
from labelsift.report._figures.points import Points
from labelsift.report._figures.position import measure_of, position_figure
from labelsift.report._figures.scatter import Scatter
from labelsift.report._figures.style import Figure, short

_FRAME = {"mirror": True, "linecolor": style.GRID}
#: Samples whose detected genes differ by less than this share give nothing to show.
ALIKE = 0.01
_SEX_AXES = {"xist": "XIST (log2)", "y_genes": "Y genes (log2)"}


@dataclass(frozen=True)
class Panel:
    """A figure of the report. One with a ``scatter`` can be coloured by any column."""

    name: str
    title: str
    caption: str
    figure: Figure
    scatter: Scatter | None = None


def named_figures(result: Findings, label: str | None, colour_by: str | None) -> dict[str, Figure]:
    """What :meth:`labelsift.Result.figures` returns."""
    points = Points.of(result)
    assessment = result.assessment(label) if result.assessments or label is not None else None
    if colour_by is not None and colour_by not in points.colourings:
        known = listing(points.colourings)
        raise InputError(f"cannot colour by {quoted(colour_by)}; the columns in use are {known}")
    column = colour_by or (assessment.label if assessment else next(iter(points.colourings), ""))
    colouring = points.colourings.get(column)
    panels = [
        *(position_panel(result, points, assessment) if assessment else ()),
        *map_panel(result, points, colouring),
        *(method_panels(points, assessment) if assessment else ()),
        *study_panels(result, points, colouring),
    ]
    figures = {each.name: each.figure for each in panels}
    for number, repair in enumerate(result.repairs, 1):
        if figure := layout_figure(result, points, repair):
            figures[f"repair_{number}"] = figure
    return figures


def sample_marker_figure(result: Findings, sample: Any, label: str | None) -> Figure:
    """What :meth:`labelsift.Result.marker_figure` returns."""
    assessment, points = result.assessment(label), Points.of(result)
    markers = evidence.markers_by_sample(assessment)
    if sample not in markers:
        raise InputError(f"sample {sample!r} has no marker genes; only flagged samples do")
    colouring = points.colourings[assessment.label]
    return evidence.marker_figure(markers[sample], colouring, points.names.index(sample))


def position_panel(result: Findings, points: Points, assessment: Assessment) -> Iterator[Panel]:
    """The samples against one label, if any has a position or a score."""
    label = assessment.label
    if (measure := measure_of(result, assessment)) is None:
        return
    if measure == "score":
        reading = "The further right it lies, the more speaks against that record."
    elif len(assessment.class_sizes) == 2:
        reading = "One that sits with the other row contradicts its record."
    else:
        reading = "The further right it lies, the more it looks like another group."
    yield Panel(
        measure,
        f"How well each sample fits its {label}",
        f"Each mark is a sample, in the row of its recorded {label}. {reading}",
        position_figure(result, points, assessment, measure),
    )


def map_panel(result: Findings, points: Points, colouring: Colouring | None) -> Iterator[Panel]:
    """The first two principal components."""
    scatter = Scatter(points, *(result.coordinates[name].to_numpy(dtype=float) for name in "xy"))
    if not scatter.rows:
        return
    titles = ["PC1", "PC2"]
    for at, share in enumerate(result.explained[:2]):
        titles[at] += f" ({share:.0%} of the variance)"
    x, y = (style.axis(title, showticklabels=False, showgrid=False, **_FRAME) for title in titles)
    yield Panel(
        "map",
        "Principal components",
        "The two largest trends among the most variable genes, found without the sheet. Groups "
        "that differ in few genes can overlap here and still be told apart.",
        scatter.figure(colouring, xaxis=x, yaxis=y),
        scatter,
    )


def method_panels(points: Points, assessment: Assessment) -> Iterator[Panel]:
    """What only a paper's method gives."""
    details, label = assessment.details, assessment.label
    if "loopc_wrong" in details:
        yield Panel(
            "loopc",
            f"Predictions of {label} under flipped labels (LOOPC)",
            "A cell is dark when the sample of its column was predicted against its label, after "
            "the label of its row was flipped. A dark column is a sample that is misjudged "
            "whatever else changes. An unusual row is a label that sways many predictions.",
            evidence.loopc_figure(details, points.names, points.colourings[label]),
        )
    if "gene_frequencies" in details and details["gene_frequencies"]["gene"]:
        yield Panel(
            "gene_frequencies",
            f"Genes that separate the groups of {label}",
            "How often each gene was chosen across the leave-one-out folds. Genes chosen in most "
            "folds are the stable ones.",
            evidence.frequency_figure(details["gene_frequencies"]),
        )


def study_panels(result: Findings, points: Points, colouring: Colouring | None) -> Iterator[Panel]:
    """The figures that rest on ``measures``."""
    measures = {str(name): cells.to_numpy(dtype=float) for name, cells in result.measures.items()}
    yield from _distances(result, points, measures)

    def about(column: str | None) -> Points:
        return points.marking(each for each in result.flags if each.column == column)

    if sex := result.settings["sex"]:
        yield from _sex(about(sex), measures, points.colourings.get(sex))
    for assay in result.assays:
        if assay.is_linked:
            yield _assay(about(assay.name), measures, assay.name, colouring)
    failures = (each for each in result.flags if CONCERN_OF[each.kind] == Concern.QUALITY)
    yield from _quality(points.marking(failures), measures, colouring)


Measures = dict[str, NDArray[np.float64]]


def _distances(result: Findings, points: Points, measures: Measures) -> Iterator[Panel]:
    if not result.explained:
        return
    components = np.column_stack([measures[f"pc{at + 1}"] for at in range(len(result.explained))])
    rows = np.flatnonzero(np.isfinite(components).all(axis=1)).tolist()
    if len(rows) < 3:
        return
    subject = points.colourings.get(result.settings["subject"] or "")
    shown = shown_rows(points, rows, subject)
    pairs = pairs_of(subject, shown) if subject else []
    said = [
        f"Dark cells are pairs of samples that lie close on the first {len(result.explained)} "
        "principal components."
    ]
    if points.colourings:
        said.append("They are sorted by the bars, so a wrong record can show as a stripe.")
    if subject and pairs:
        said.append(
            f"Dots mark two samples of one {subject.column}, which tend to be darker than the "
            "cells around them."
        )
    if len(shown) < len(rows):
        said.append(f"It shows {len(shown):,} of {len(rows):,} samples, favouring flagged ones.")
    figure = distance_figure(points, components, shown, pairs)
    yield Panel("distances", "Distances between samples", " ".join(said), figure)


def _in_input_order(points: Points) -> NDArray[np.float64]:
    return np.arange(1.0, len(points.names) + 1)


def _sex(points: Points, measures: Measures, sexes: Colouring | None) -> Iterator[Panel]:
    axes = {title: measures[name] for name, title in _SEX_AXES.items() if name in measures}
    if len(axes) == 1:
        axes = {"sample, in the order of the matrix": _in_input_order(points)} | axes
    if axes and (scatter := Scatter(points, *axes.values())).rows:
        x, y = (style.axis(title, **_FRAME) for title in axes)
        yield Panel(
            "sex",
            "Sex genes",
            "Females express XIST, and males the Y genes. A sample among the other colour "
            "contradicts its recorded sex, and one that is high in both may be a mixture.",
            scatter.figure(sexes, xaxis=x, yaxis=y),
        )


def _assay(points: Points, measures: Measures, name: str, colouring: Colouring | None) -> Panel:
    scatter = Scatter(points, measures[f"{name}_own"], measures[f"{name}_other"])
    both = np.concatenate([scatter.x[scatter.rows], scatter.y[scatter.rows]])
    low, high = float(both.min()), float(both.max())
    line = {"type": "line", "line": {"color": style.MUTED, "dash": "dot", "width": 1}}
    return Panel(
        f"assay_{name}",
        f"Match between {name} and the main matrix",
        f"Each mark is an entry of {name}. One above the dotted line matches another sample "
        "better than the one whose name it bears. Where the link is weak, some do so by chance, "
        "and only the ringed ones count as findings.",
        scatter.figure(
            colouring,
            xaxis=style.axis(f"match of {short(name)} with its own sample (SD)", **_FRAME),
            yaxis=style.axis("best match with another sample (SD)", **_FRAME),
            shapes=[line | {"x0": low, "y0": low, "x1": high, "y1": high}],
        ),
    )


def _quality(points: Points, measures: Measures, colouring: Colouring | None) -> Iterator[Panel]:
    if "detected" not in measures:
        return
    has_depth = "depth" in measures
    x = measures["depth"] if has_depth else _in_input_order(points)
    scatter = Scatter(points, x, measures["detected"])
    detected = scatter.y[scatter.rows]
    if scatter.rows and (has_depth or np.ptp(detected) > ALIKE * detected.max()):
        # A wide range, so that a few genes more or less do not look like a failure.
        span = [0.95 * min(detected.min(), 0.7 * detected.max()), 1.03 * detected.max()]
        across = "reads" if has_depth else "sample, in the order of the matrix"
        yield Panel(
            "quality",
            "Depth and detected genes" if has_depth else "Detected genes",
            "A sample far below the others is a weak library or a failed measurement.",
            scatter.figure(
                colouring,
                xaxis=style.axis(across, rangemode="tozero", **_FRAME),
                yaxis=style.axis(
                    "genes detected", tickformat=",", range=style.numbers(span), **_FRAME
                ),
            ),
        )
