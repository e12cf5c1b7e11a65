"""Which figures a result has, each with its title and how to read it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.model._findings import Assessment, Findings, Flag, NamedGene
from labelsift.model._words import FlagKind, Role
from labelsift.report._cases import CONCERN_OF, Concern
from labelsift.report._figures import evidence, style
from labelsift.report._figures.colouring import Colouring
from labelsift.report._figures.distances import distance_figure, pairs_of, shown_rows
from labelsift.report._figures.layout import layout_figure
from labelsift.report._figures.points import Points
from labelsift.report._figures.scatter import Scatter
from labelsift.report._figures.strips import Mark, class_figure, position_axis, strip_figure
from labelsift.report._figures.style import Figure, short
from labelsift.report._wording import expectation, impact_counts, impact_sentence

#: Samples whose detected genes differ by less than this share give nothing to show.
ALIKE = 0.01
FREQUENT_GENES = 25
#: The samples in a card's heat map.
NEIGHBOURHOOD = 16
_IN_ORDER = "sample, in the order of the matrix"
_SEX_AXES = {"xist": "XIST (log2)", "y_genes": "Y genes (log2)"}
_BY_DISTANCE = (FlagKind.DUPLICATE, FlagKind.ISOLATED, FlagKind.POOR_REPLICATE, FlagKind.NO_PROFILE)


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
    chosen = [result.assessment(label)] if result.assessments or label is not None else []
    if colour_by is not None and colour_by not in points.colourings:
        known = listing(points.colourings)
        raise InputError(f"cannot colour by {quoted(colour_by)}; the columns in use are {known}")
    panels = Panels(result, points, colour_by or next((each.label for each in chosen), None))
    figures = {each.name: each.figure for each in [*panels.of_study(chosen), *panels.impact()]}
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


@dataclass(frozen=True)
class Panels:
    """Each method yields its figure if the result has the data, in the colours of ``column``."""

    result: Findings
    points: Points
    column: str | None = None

    def of_study(self, labels: list[Assessment]) -> Iterator[Panel]:
        """Every figure, each marking only the samples that it speaks of."""
        result, sex, subject = self.result, *map(self.result.settings.get, ("sex", "subject"))
        for label in labels:
            own = (f for f in result.flags if f.column in (None, label.label))
            yield from self.marking(f for f in own if f.kind != FlagKind.DUPLICATE).position(label)
        yield from self.map()
        for label in labels:
            yield from self.of_method(label)
        for gene in result.named_genes:
            yield from self.about(gene.column).gene(gene)
        yield from self.distances()
        yield from self.marking(filter(self.is_about_sex, result.flags), sex).sex()
        yield from self.about(subject).likeness()
        for assay in result.assays:
            yield from self.about(assay.name).assay(assay.name)
        failures = (flag for flag in result.flags if CONCERN_OF[flag.kind] == Concern.QUALITY)
        yield from self.marking(failures).quality()

    def of_finding(self, flags: list[Flag], has_markers: bool) -> Iterator[Panel]:
        """The evidence that raised flags on one column. Marker genes may show a label's already."""
        result, first, own = self.result, flags[0], self.marking(flags)
        coloured = self.marking(flags, first.column)
        named = [gene for gene in result.named_genes if gene.column == first.column]
        shown = [panel for gene in named for panel in own.gene(gene)]
        if first.genes and not named:
            shown += own.genes(first.genes)
        if self.is_about_sex(first):
            shown += self.marking(flags, result.settings["sex"]).sex()
        elif first.kind in _BY_DISTANCE:
            shown += own.distances([flag.row for flag in flags])
        elif CONCERN_OF[first.kind] == Concern.QUALITY:
            shown += own.quality()
        elif first.kind == FlagKind.SPLIT:
            shown = [*coloured.map()]
        elif result.roles.get(first.column or "") == Role.SUBJECT:
            shown += [*own.likeness()] or own.distances([flag.row for flag in flags])
        elif not (has_markers or first.genes):
            labels = (each for each in result.assessments if each.label == first.column)
            shown += [panel for label in labels for panel in own.position(label)]
            shown += own.assay(first.column or "")
        yield from shown or (() if has_markers else coloured.map())

    def is_about_sex(self, flag: Flag) -> bool:
        """Whether the sex genes raised it. Only they tie a mixture to a column."""
        if flag.kind in (FlagKind.SEX, FlagKind.ODD_SEX) or flag.suggested in ("female", "male"):
            return True
        return flag.column is not None and (
            flag.kind == FlagKind.MIXTURE or flag.column == self.result.settings["sex"]
        )

    def marking(self, flags: Iterable[Flag], column: str | None = None) -> Self:
        """With only these flags marked, and perhaps in another column's colours."""
        return replace(self, points=self.points.marking(flags), column=column or self.column)

    def about(self, column: object) -> Self:
        """With only the flags on one column or assay marked."""
        return self.marking(flag for flag in self.result.flags if flag.column == column)

    def position(self, label: Assessment) -> Iterator[Panel]:
        """Between classes that cannot be told apart, positions would show a false separation."""
        colouring, table = self.points.colourings[label.label], self.result.table
        name, across = "position", position_axis(colouring.levels)
        if not label.informative or label.prefix + name not in table:
            name, across = "score", style.axis("score (higher is more suspicious)")
        x = table[label.prefix + name].astype(float).tolist()
        reading = "The further right it lies, the more speaks against that record."
        if name == "position" and len(colouring.levels) == 2:
            x = [1 - each if code else each for each, code in zip(x, colouring.codes, strict=True)]
            reading = "One that sits with the other row contradicts its record."
        if np.isfinite(x).any():
            yield Panel(
                name,
                f"How well each sample fits its {label.label}",
                f"Each mark is a sample, in the row of its recorded {label.label}. {reading}",
                class_figure(self.points, colouring, x, across),
            )

    def gene(self, gene: NamedGene) -> Iterator[Panel]:
        """A gene that the labels or the user named, by class."""
        x, across = self._measure(f"gene_{gene.name}"), style.axis(f"{short(gene.name)} (log2)")
        if (colouring := self.points.colourings.get(gene.column)) and np.isfinite(x).any():
            figure = class_figure(self.points, colouring, x.tolist(), across)
            caption = f"Each mark is a sample. {expectation(gene)}"
            yield Panel(f"gene_{gene.name}", f"{gene.name} by {gene.column}", caption, figure)

    def genes(self, names: Iterable[str]) -> Iterator[Panel]:
        """The genes that raised a flag, in all samples."""
        if names := [name for name in names if f"gene_{name}" in self.result.measures]:
            values = (self._measure(f"gene_{name}").tolist() for name in names)
            marks = [Mark(at, *each) for at, own in enumerate(values) for each in enumerate(own)]
            figure = strip_figure(self.points, marks, names, style.axis("expression (log2)"))
            yield Panel("genes", "", "The genes that raised this finding, in every sample.", figure)

    def map(self) -> Iterator[Panel]:
        """The first two principal components."""
        shares = [f" ({share:.0%} of the variance)" for share in self.result.explained] + [""] * 2
        places = self.result.coordinates
        yield from self._scatter(
            "map",
            "Principal components",
            "The two largest trends among the most variable genes, found without the sheet. Groups "
            "that differ in few genes can overlap here and still be told apart.",
            {
                f"PC{at + 1}{shares[at]}": places[name].to_numpy(float)
                for at, name in enumerate("xy")
            },
            [{"showticklabels": False, "showgrid": False}] * 2,
        )

    def of_method(self, label: Assessment) -> Iterator[Panel]:
        """What only a paper's method gives."""
        details, points = label.details, self.points
        if "loopc_wrong" in details:
            yield Panel(
                "loopc",
                f"Predictions of {label.label} under flipped labels (LOOPC)",
                "A cell is dark when the sample of its column was predicted against its label, "
                "after the label of its row was flipped. A dark column is a sample that is "
                "misjudged whatever else changes. An unusual row sways many predictions.",
                evidence.loopc_figure(details, points.names, points.colourings[label.label]),
            )
        if (chosen := details.get("gene_frequencies")) and chosen["gene"]:
            genes = zip(chosen["gene"], map(float, chosen["frequency"]), strict=True)
            top = sorted(genes, key=lambda gene: -gene[1])[:FREQUENT_GENES]
            yield Panel(
                "gene_frequencies",
                f"Genes that separate the groups of {label.label}",
                "The genes that most leave-one-out folds chose are the stable ones.",
                evidence.bar_figure(top, style.axis("share of folds that chose the gene"), ".0%"),
            )

    def impact(self) -> Iterator[Panel]:
        """The genes that differ, under each version of the sheet."""
        for each in self.result.impact:
            across = style.axis(f"genes that differ by {short(each.column)}")
            figure = evidence.bar_figure([*impact_counts(self.result, each).items()], across, ",d")
            yield Panel(f"impact_{each.column}", "", impact_sentence(self.result, each), figure)

    def distances(self, around: list[int] | None = None) -> Iterator[Panel]:
        """Between all samples, or between some and their nearest."""
        count, points = len(self.result.explained), self.points
        components = np.column_stack([self._measure(f"pc{at + 1}") for at in range(count or 1)])
        rows = np.flatnonzero(np.isfinite(components).all(axis=1)).tolist()
        if len(rows) < 3:
            return
        subject = points.colourings.get(self.result.settings["subject"] or "")
        said = f"Dark cells are pairs of samples that lie close on the first {count} components."
        if around := [row for row in (around or [])[:NEIGHBOURHOOD] if row in rows]:
            gaps = np.linalg.norm(components[rows][:, None] - components[around], axis=2).min(1)
            shown = [rows[at] for at in gaps.argsort()[: max(NEIGHBOURHOOD, 2 * len(around))]]
        else:
            shown = shown_rows(points, rows, subject)
            said += " They are sorted by their records, so a wrong one can show as a stripe."
        pairs = pairs_of(subject, shown) if subject else []
        if subject and pairs:
            said += f" Dots mark two samples of one {subject.column}, which tend to be darker."
        if len(shown) < len(rows):
            said += f" It shows {len(shown):,} of {len(rows):,} samples, favouring flagged ones."
        figure = distance_figure(points, components, shown, pairs)
        yield Panel("distances", "Distances between samples", said, figure)

    def sex(self) -> Iterator[Panel]:
        """XIST against the Y genes."""
        axes = {title: self._measure(name) for name, title in _SEX_AXES.items()}
        if axes := {title: values for title, values in axes.items() if np.isfinite(values).any()}:
            yield from self._scatter(
                "sex",
                "Sex genes",
                "Females express XIST, and males the Y genes. A sample among the other sex "
                "contradicts its record, and one that is high in both may be a mixture.",
                ({_IN_ORDER: self._order()} if len(axes) == 1 else {}) | axes,
            )

    def likeness(self) -> Iterator[Panel]:
        """Each sample's likeness to its own subject and to the nearest other."""
        subject = self.result.settings["subject"]
        yield from self._match(
            "subject",
            f"Likeness by {subject}",
            f"Each mark is a sample. One above the dotted line resembles another {subject} more "
            "than its own. Above 0 the evidence is for one individual, and below 0 for two.",
            (f"likeness to its own {short(subject)} (log ratio)", "likeness to the nearest other"),
        )

    def assay(self, name: str) -> Iterator[Panel]:
        """Each entry's match with its own sample and with the best other."""
        for panel in self._match(
            name,
            f"Match between {name} and the main matrix",
            f"Each mark is an entry of {name}. One above the dotted line matches another sample "
            "better than the one whose name it bears. Where the link is weak, some do so by "
            "chance, and only the ringed ones count as findings.",
            (f"match of {short(name)} with its own sample", "best match with another sample"),
        ):
            yield replace(panel, name=f"assay_{name}")

    def quality(self) -> Iterator[Panel]:
        """Detected genes, against depth where there are reads."""
        detected, has_depth = self._measure("detected"), "depth" in self.result.measures
        seen = detected[np.isfinite(detected)]
        if seen.size and (has_depth or np.ptp(seen) > ALIKE * seen.max()):
            # A wide range, so that a few genes more or less do not look like a failure.
            span = style.numbers([0.95 * min(seen.min(), 0.7 * seen.max()), 1.03 * seen.max()])
            across = {"reads": self._measure("depth")} if has_depth else {_IN_ORDER: self._order()}
            yield from self._scatter(
                "quality",
                "Depth and detected genes" if has_depth else "Detected genes",
                "A sample far below the others is a weak library or a failed measurement.",
                across | {"genes detected": detected},
                [{"rangemode": "tozero"}, {"tickformat": ",", "range": span}],
            )

    def _match(self, name: str, title: str, caption: str, axes: tuple[str, str]) -> Iterator[Panel]:
        both = np.array([self._measure(f"{name}_own"), self._measure(f"{name}_other")])
        if (seen := both[:, np.isfinite(both).all(axis=0)]).size:
            line = {"type": "line", "line": {"color": style.MUTED, "dash": "dot", "width": 1}}
            ends = style.numbers([seen.min(), seen.max()] * 2)
            shape = line | dict(zip(("x0", "x1", "y0", "y1"), ends, strict=True))
            values = dict(zip(axes, both, strict=True))
            yield from self._scatter(name, title, caption, values, shapes=[shape])

    def _scatter(
        self,
        name: str,
        title: str,
        caption: str,
        axes: dict[str, NDArray[np.float64]],
        looks: Iterable[dict[str, Any]] = ({}, {}),
        **layout: Any,
    ) -> Iterator[Panel]:
        scatter = Scatter(self.points, *axes.values())
        for key, words, look in zip(("xaxis", "yaxis"), axes, looks, strict=True):
            layout[key] = style.axis(words, mirror=True, linecolor=style.GRID, **look)
        if scatter.rows:
            figure = scatter.figure(self._colouring(), **layout)
            yield Panel(name, title, caption, figure, scatter if name == "map" else None)

    def _colouring(self) -> Colouring | None:
        colourings = self.points.colourings
        return colourings.get(self.column or "") or next(iter(colourings.values()), None)

    def _order(self) -> NDArray[np.float64]:
        return np.arange(1.0, len(self.points.names) + 1)

    def _measure(self, name: str) -> NDArray[np.float64]:
        cells = self.result.measures.get(name)
        return self._order() * np.nan if cells is None else cells.to_numpy(dtype=float)
