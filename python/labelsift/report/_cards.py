"""The report's cards: one for each accident or cause, with the evidence that raised it."""

from collections.abc import Iterator

from labelsift._text import counted
from labelsift.model._repair import Repair
from labelsift.model._words import FlagKind
from labelsift.report._cases import Case, by_row, grouped
from labelsift.report._figures.evidence import marker_figure, markers_by_sample
from labelsift.report._figures.layout import layout_figure
from labelsift.report._figures.panels import Panels
from labelsift.report._figures.style import Figure
from labelsift.report._html import Content, Markup, section, table, tag
from labelsift.report._wording import case_title, outlook, testimony

#: Later cards start folded, and their figures are drawn when they are opened.
OPEN_CARDS = 4
#: Later cards have no figures, which would make the page slow.
ILLUSTRATED_CARDS = 60
#: Folded cards show all samples only while the points in their figures stay below this.
MOST_POINTS = 30_000
#: A card with more samples than this folds their list away, and shows no marker genes.
FEW_SAMPLES = 4
#: The columns of a card whose evidence is drawn.
MOST_COLUMNS = 3
_PICKED = (
    "Genes drawn against two groups were picked for speaking most against the record, so they "
    "illustrate the finding and do not confirm it."
)


class Plots(dict[str, Figure]):
    """The figures for the page's script, by name."""

    def place(self, name: str, figure: Figure) -> Markup:
        """Keep the figure, and give an empty box of its height."""
        name = f"{name}-{len(self)}" if name in self else name
        self[name] = figure
        return tag("div.plot", data_figure=name, style=f"height: {figure['layout']['height']}px")


class Cards:
    """The section of findings."""

    def __init__(self, panels: Panels, plots: Plots) -> None:
        self.panels, self.result, self.plots = panels, panels.result, plots
        self.markers = {each.label: markers_by_sample(each) for each in self.result.assessments}

    def section(self, cases: list[Case]) -> Markup:
        """The first few cards open, and the rest in a box that scrolls."""
        cards = [self._card(at, case) for at, case in enumerate(cases)]
        more = f"{counted(len(cards) - OPEN_CARDS, 'more finding')}. Select one to open it."
        folded = [tag("p.controls", more), tag("div.folded", cards[OPEN_CARDS:])]
        shown = [cards[:OPEN_CARDS], len(cards) > OPEN_CARDS and folded]
        return section("The evidence", shown, id="cards")

    def _card(self, at: int, case: Case) -> Markup:
        said = testimony(self.result, case)
        lines = [tag("p", tag("strong", f"{names}: "), text) for names, text in said]
        changes = _changes(case.repair) if case.repair else None
        details: Content = [lines, changes]
        if len(case.samples if changes else said) > FEW_SAMPLES:
            title = tag("summary", f"Show the {counted(len(case.samples))}")
            details = tag("details", title, changes or lines)
        concern = tag(f"span.tag.{case.concern.replace(' ', '-')}", case.concern)
        figures = self._figures(at, case) if at < ILLUSTRATED_CARDS else None
        return tag(
            "details.card",
            tag("summary", concern, " ", tag("strong", case_title(case))),
            tag("div.evidence", bool(case.repair) and tag("p", outlook(case)), details, figures),
            id=f"case-{at}",
            open=at < OPEN_CARDS,
        )

    def _figures(self, at: int, case: Case) -> Iterator[Content]:
        points = self.panels.points
        if case.repair and (layout := layout_figure(self.result, points, case.repair)):
            yield self.plots.place(f"layout-{at}", layout)
        genes = dict(self._genes(at, case)) if len(case.samples) <= FEW_SAMPLES else {}
        figures = [tag("figure", plot) for plot in genes.values()]
        if at < OPEN_CARDS or at * len(points.names) < MOST_POINTS:
            shown = {label for label, _ in genes} | ({None} if genes else set())
            for column, flags in [*grouped(case.flags, lambda f: f.column).items()][:MOST_COLUMNS]:
                for panel in self.panels.of_finding(flags, column in shown):
                    plot = self.plots.place(f"{panel.name}-{at}", panel.figure)
                    wide = ".wide" * (panel.name == "distances")
                    figures.append(tag(f"figure{wide}", plot, tag("figcaption", panel.caption)))
        yield [tag("div.plots", figures), bool(genes) and tag("p.caption", _PICKED)]

    def _genes(self, at: int, case: Case) -> Iterator[tuple[tuple[str, int], Markup]]:
        """For each sample, against the first label that it misfits or is a mixture in."""
        points = self.panels.points
        for row, flags in by_row(case.flags).items():
            own = [flag for flag in flags if not flag.genes and flag.kind != FlagKind.SPLIT]
            own = [flag for flag in own if not self.panels.is_about_sex(flag)]
            for label, markers in self.markers.items():
                genes = markers.get(points.names[row])
                if genes and any(f.column == label or f.kind == FlagKind.MIXTURE for f in own):
                    figure = marker_figure(genes, points.colourings[label], row)
                    yield (label, row), self.plots.place(f"markers-{at}-{row}", figure)
                    break


def _changes(repair: Repair) -> Markup | None:
    """A row for each sample, with the columns that change. The sentence says all about one cell."""
    cells: dict[object, dict[str, str]] = {}
    for change in repair.changes:
        old, new = ("(empty)" if value is None else value for value in (change.old, change.new))
        cells.setdefault(change.sample, {})[change.column] = f"{old} \u2192 {new}"
    rows = ([str(sample), *map(own.get, repair.columns)] for sample, own in cells.items())
    headings = ["sample", *repair.columns]
    return table("table.changes", headings, rows) if len(repair.changes) > 1 else None
