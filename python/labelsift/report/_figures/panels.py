"""Which figures a result has, each with its title and how to read it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.model._findings import Assessment, Flag, NamedGene
from labelsift.model._sexes import SEXES
from labelsift.model._words import FAR_OFF, FlagKind
from labelsift.report._cases import CONCERN_OF, Concern, by_row
from labelsift.report._figures import evidence, style
from labelsift.report._figures.bars import distance_figure, layout_figure, pairs_of, shown_rows
from labelsift.report._figures.evidence import Mark
from labelsift.report._figures.points import Points
from labelsift.report._figures.scatter import Scatter
from labelsift.report._figures.style import Figure, short
from labelsift.report._wording import expectation, impact_counts, impact_sentence, impacts

#: Samples whose detected genes differ by less than this share give nothing to show.
ALIKE = 0.01
FREQUENT_GENES = 25
#: Between classes that nearly coincide a position can be huge, and would squeeze all others.
POSITIONS = (-1.0, 2.0)
#: Log2 units that the axes of sex genes cover at least, around their mean.
SEX_SPAN = np.array([-1.5, 1.5])
#: The samples in a card's heat map, beside its own.
NEIGHBOURHOOD = 14
#: The values along each axis, by its title.
Axes = dict[str, NDArray[np.float64]]
_SEX_AXES = {"xist": "female genes (log2)", "y_genes": "male genes (log2)"}
_ROWS = "Each mark is a sample, in the row of its recorded {0}. "
#: Each kind of figure's title, and how to read it.
_TEXTS = {
    "position": (
        "How well each sample fits its {0}",
        _ROWS + "One that lies towards another group contradicts its record.",
    ),
    "score": ("What speaks against each sample's {0}", _ROWS + "Further right is more suspicious."),
    "gene": ("{0} by {1}", "Each mark is a sample. {2}"),
    "genes": ("", "The genes that raised this finding, in every sample."),
    "impact": ("", "{1}"),
    "map": (
        "Principal components",
        "The two largest trends among the most variable genes, found without the sheet. Groups "
        "that differ in few genes can overlap here and still be told apart.",
    ),
    "loopc": (
        "Predictions of {0} under flipped labels (LOOPC)",
        "A cell is dark when the sample of its column was predicted against its label, after the "
        "label of its row was flipped. A dark column is misjudged whatever else changes.",
    ),
    "gene_frequencies": ("Genes that separate the groups of {0}", "Stable ones are chosen often."),
    "distances": (
        "Distances between samples",
        "Dark cells are pairs that lie close on the first principal components. The samples are "
        "sorted by their records, so a wrong one can show as a stripe.{0}",
    ),
    "sex": (
        "Sex genes",
        "In mammals these are XIST and the Y genes. A sample among the other sex contradicts its "
        "record, and one that is high in both may be a mixture.",
    ),
    "subject": (
        "Likeness by {0}",
        "A sample above the dotted line resembles another {0} more than its own. Above 0 the "
        "evidence is for one individual, and below 0 for two.",
    ),
    "assay": (
        "Match between {0} and the main matrix",
        "An entry of {0} above the dotted line matches another sample better than the one whose "
        "name it bears. Some do so by chance, and only the ringed ones are findings.",
    ),
    "quality": ("Detected genes", "A sample far below the others is a weak or failed measurement."),
}


class Panel(NamedTuple):
    """A figure of the report. One with a ``scatter`` can be coloured by any column."""

    name: str
    title: str
    caption: str
    figure: Figure
    scatter: Scatter | None = None


def _panel(kind: str, figure: Figure, *words: object, scatter: Scatter | None = None) -> Panel:
    name = f"{kind}_{words[0]}" if kind in ("gene", "assay", "impact") else kind
    title, caption = (text.format(*words) for text in _TEXTS[kind])
    return Panel(name, title, caption, figure, scatter)


class Panels(Points):
    """Each method yields its figure, if the result has the data."""

    def named(self, label: str | None, colour_by: str | None) -> dict[str, Figure]:
        """What :meth:`labelsift.Result.figures` returns."""
        result = self.result
        chosen = [result.assessment(label)] if result.assessments or label is not None else []
        if colour_by is not None and colour_by not in self.colourings:
            known = f"the columns in use are {listing(self.colourings)}"
            raise InputError(f"cannot colour by {quoted(colour_by)}; {known}")
        own = replace(self, column=colour_by or next((each.label for each in chosen), None))
        figures = {panel.name: panel.figure for panel in [*own.of_study(chosen), *own.impact()]}
        for number, repair in enumerate(result.repairs, 1):
            if figure := layout_figure(self, repair):
                figures[f"repair_{number}"] = figure
        return figures

    def markers(self, sample: Any, label: Assessment) -> Figure:
        """A sample's marker genes, each beside the mean and SD of both classes."""
        if not (genes := evidence.markers_by_sample(label).get(sample)):
            raise InputError(f"sample {sample!r} has no marker genes; only flagged samples do")
        return evidence.marker_figure(genes, self.colourings[label.label], self.names.index(sample))

    def of_study(self, labels: list[Assessment]) -> Iterator[Panel]:
        """Every figure, each marking only the samples that it speaks of."""
        result = self.result
        sex, subject = result.settings["sex"], result.settings["subject"] or ""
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
        yield from self.about(subject).match("subject", subject)
        for assay in result.assays:
            yield from self.about(assay.name).match("assay", assay.name)
        failures = (flag for flag in result.flags if CONCERN_OF[flag.kind] == Concern.QUALITY)
        yield from self.marking(failures).quality()

    def of_finding(self, flags: list[Flag], has_markers: bool) -> list[Panel]:
        """The evidence that raised flags on one column. Marker genes may show a label's already."""
        result, first, own = self.result, flags[0], self.marking(flags)
        if first.kind == FlagKind.SPLIT:
            return [*self.marking(flags, first.column).map()]
        named = [gene for gene in result.named_genes if gene.column == first.column]
        shown = [panel for gene in named for panel in own.gene(gene)]
        if first.genes and not named:
            shown += own.genes(first.genes)
        if self.is_about_sex(first):
            shown += self.marking(flags, result.settings["sex"]).sex()
        elif first.kind in FAR_OFF | {FlagKind.DUPLICATE}:
            shown += own.distances(by_row(flags))
        elif CONCERN_OF[first.kind] == Concern.QUALITY:
            shown += own.quality()
        elif first.column and first.column == result.settings["subject"]:
            shown += [*own.match("subject", first.column)] or own.distances(by_row(flags))
        elif not (has_markers or first.genes):
            labels = (each for each in result.assessments if each.label == first.column)
            shown += [panel for label in labels for panel in own.position(label)]
            shown += own.match("assay", first.column)
        return shown if shown or has_markers else [*self.marking(flags, first.column).map()]

    def is_about_sex(self, flag: Flag) -> bool:
        """Whether the sex genes raised it. Only they tie a mixture to a column."""
        is_tied = flag.kind == FlagKind.MIXTURE or flag.column == self.result.settings["sex"]
        return flag.suggested in SEXES or (flag.column is not None and is_tied)

    def about(self, column: object) -> Self:
        """With only the flags on one column or assay marked."""
        return self.marking(flag for flag in self.result.flags if flag.column == column)

    def position(self, label: Assessment) -> Iterator[Panel]:
        """Between classes that cannot be told apart, positions would show a false separation."""
        colouring, table = self.colourings[label.label], self.result.table
        name, across = "position", evidence.position_axis(colouring.levels)
        if not label.informative or label.prefix + name not in table:
            name, across = "score", style.axis("score")
        limits = POSITIONS if name == "position" else (-np.inf, np.inf)
        x = table[label.prefix + name].to_numpy(dtype=float).clip(*limits).tolist()
        if name == "position" and len(colouring.levels) == 2:
            x = [1 - each if code else each for each, code in zip(x, colouring.codes, strict=True)]
        if np.isfinite(x).any():
            yield _panel(name, evidence.class_figure(self, colouring, x, across), label.label)

    def gene(self, gene: NamedGene) -> Iterator[Panel]:
        """A gene that the labels or the user named, by class."""
        x, across = self._measure(f"gene_{gene.name}"), style.axis(f"{short(gene.name)} (log2)")
        if (colouring := self.colourings.get(gene.column)) and np.isfinite(x).any():
            figure = evidence.class_figure(self, colouring, x.tolist(), across)
            yield _panel("gene", figure, gene.name, gene.column, expectation(gene))

    def genes(self, names: Iterable[str]) -> Iterator[Panel]:
        """The genes that raised a flag, in all samples."""
        if names := [name for name in names if f"gene_{name}" in self.result.measures]:
            values = (self._measure(f"gene_{name}").tolist() for name in names)
            marks = [Mark(at, *each) for at, own in enumerate(values) for each in enumerate(own)]
            yield _panel("genes", evidence.strip_figure(self, marks, names, style.axis("log2")))

    def map(self) -> Iterator[Panel]:
        """The first two principal components."""
        shares = [f" ({share:.0%} of the variance)" for share in self.result.explained] + [""] * 2
        places = self.result.coordinates[["x", "y"]].to_numpy(dtype=float).T
        axes = {f"PC{at + 1}{shares[at]}": values for at, values in enumerate(places)}
        return self._scatter("map", axes, [{"showticklabels": False, "showgrid": False}] * 2)

    def of_method(self, label: Assessment) -> Iterator[Panel]:
        """What only a paper's method gives."""
        details, colouring = label.details, self.colourings[label.label]
        if "loopc_wrong" in details:
            figure = evidence.loopc_figure(details, self.names, colouring)
            yield _panel("loopc", figure, label.label)
        if (chosen := details.get("gene_frequencies")) and chosen["gene"]:
            genes = zip(chosen["gene"], map(float, chosen["frequency"]), strict=True)
            top = sorted(genes, key=lambda gene: -gene[1])[:FREQUENT_GENES]
            figure = evidence.bar_figure(top, "share of folds that chose the gene", ".0%")
            yield _panel("gene_frequencies", figure, label.label)

    def impact(self) -> Iterator[Panel]:
        """The genes that differ, under each version of the sheet."""
        for each in impacts(self.result):
            bars = [*impact_counts(self.result, each).items()]
            figure = evidence.bar_figure(bars, f"genes that differ by {short(each.column)}", ",d")
            yield _panel("impact", figure, each.column, impact_sentence(self.result, each))

    def distances(self, around: Iterable[int] = ()) -> Iterator[Panel]:
        """Between all samples, or between some and their nearest."""
        count, name = len(self.result.explained), self.result.settings["subject"] or ""
        subject = self.colourings.get(name)
        places = np.column_stack([self._measure(f"pc{at + 1}") for at in range(count or 1)])
        rows = np.flatnonzero(np.isfinite(places).all(axis=1)).tolist()
        if len(rows) < 3:
            return
        if centres := sorted(set(around) & set(rows))[:NEIGHBOURHOOD]:
            gaps = np.linalg.norm(places[rows][:, None] - places[centres], axis=2).min(axis=1)
            shown = [rows[at] for at in gaps.argsort()[: NEIGHBOURHOOD + len(centres)]]
        else:
            shown = shown_rows(self, rows, subject)
        pairs = pairs_of(subject, shown) if subject else []
        said = f" Dots mark two samples of one {name}." * bool(pairs)
        said += f" It shows {len(shown):,} of {len(rows):,} samples." * (len(shown) < len(rows))
        yield _panel("distances", distance_figure(self, places, shown, pairs), said)

    def sex(self) -> Iterator[Panel]:
        """XIST against the Y genes, or the one of them against the samples' order."""
        axes = {title: self._measure(name) for name, title in _SEX_AXES.items()}
        if axes := {title: values for title, values in axes.items() if np.isfinite(values).any()}:
            # In a study of one sex, noise must not fill the axis as if it were a difference.
            spans = [style.numbers(np.nanmean(each) + SEX_SPAN) for each in axes.values()]
            looks = [{}, *({"autorangeoptions": {"include": span}} for span in spans)]
            yield from self._scatter("sex", axes, looks[-2:])

    def match(self, kind: str, name: str | None) -> Iterator[Panel]:
        """Likeness to the own subject, or to the own entry in an assay, and to the best other."""
        key = name if kind == "assay" else kind
        both = np.array([self._measure(f"{key}_own"), self._measure(f"{key}_other")])
        if (seen := both[:, np.isfinite(both).all(axis=0)]).size:
            low, high = style.numbers([seen.min(), seen.max()])
            dotted = {"color": style.MUTED, "dash": "dot", "width": 1}
            line = {"type": "line", "line": dotted, "x0": low, "y0": low, "x1": high, "y1": high}
            whose = "sample" if kind == "assay" else short(name)
            axes = {f"likeness to its own {whose}": both[0], "to the nearest other": both[1]}
            yield from self._scatter(kind, axes, name=name, shapes=[line])

    def quality(self) -> Iterator[Panel]:
        """Detected genes, against depth where there are reads."""
        detected, has_depth = self._measure("detected"), "depth" in self.result.measures
        seen = detected[np.isfinite(detected)]
        if seen.size and (has_depth or np.ptp(seen) > ALIKE * seen.max()):
            # A wide range, so that a few genes more or less do not look like a failure.
            span = style.numbers([0.95 * min(seen.min(), 0.7 * seen.max()), 1.03 * seen.max()])
            axes = {"reads": self._measure("depth")} if has_depth else {}
            looks = [{"rangemode": "tozero"}, {"tickformat": ",", "range": span}]
            yield from self._scatter("quality", axes | {"genes detected": detected}, looks)

    def _scatter(
        self, kind: str, axes: Axes, looks: Any = ({}, {}), name: str | None = None, **layout: Any
    ) -> Iterator[Panel]:
        if len(axes) == 1:
            axes = {"sample number": np.arange(1.0, len(self.names) + 1)} | axes
        scatter, colourings = Scatter(self, *axes.values()), self.colourings
        for key, title, look in zip(("xaxis", "yaxis"), axes, looks, strict=True):
            layout[key] = style.axis(title, mirror=True, linecolor=style.GRID, **look)
        if scatter.rows:
            colouring = colourings.get(self.column or "") or next(iter(colourings.values()), None)
            figure = scatter.figure(colouring, **layout)
            yield _panel(kind, figure, name, scatter=scatter if kind == "map" else None)

    def _measure(self, name: str) -> NDArray[np.float64]:
        cells = self.result.measures.get(name)
        return np.full(len(self.names), np.nan) if cells is None else cells.to_numpy(float)
