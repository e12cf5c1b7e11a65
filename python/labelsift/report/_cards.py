"""The report's cards: one for each accident, with its evidence."""

from collections.abc import Iterator

from labelsift._text import counted, join_words
from labelsift.model._findings import Findings
from labelsift.model._repair import Repair
from labelsift.report._cases import Case, Concern
from labelsift.report._figures.evidence import marker_figure, markers_by_sample
from labelsift.report._figures.layout import layout_figure
from labelsift.report._figures.points import Points
from labelsift.report._figures.style import Figure
from labelsift.report._html import Content, Markup, table, tag
from labelsift.report._wording import evidence, sureness

#: Later cards start folded, and their figures are drawn when they are opened.
OPEN_CARDS = 4
#: Later cards have no marker genes, which would make the page slow.
ILLUSTRATED_CARDS = 60
#: A card with more samples than this folds their list away, and shows no marker genes.
FEW_SAMPLES = 4


def concern_tag(concern: Concern) -> Markup:
    """A concern in its colour."""
    return tag(f"span.tag.{concern.replace(' ', '-')}", concern)


class Plots:
    """Gathers the figures for the page's script, and gives each its place."""

    def __init__(self) -> None:
        self.figures: dict[str, Figure] = {}

    def place(self, name: str, figure: Figure) -> Markup:
        """An empty box of the figure's height."""
        self.figures[name] = figure
        return tag("div.plot", data_figure=name, style=f"height: {figure['layout']['height']}px")


class Cards:
    """The section of findings."""

    def __init__(self, result: Findings, points: Points, plots: Plots) -> None:
        self.result, self.points, self.plots = result, points, plots
        self.markers = {each.label: markers_by_sample(each) for each in result.assessments}

    def section(self, cases: list[Case]) -> Markup:
        """The first few cards open, and the rest in a box that scrolls."""
        cards = [self._card(number, case) for number, case in enumerate(cases)]
        more = f"{counted(len(cards) - OPEN_CARDS, 'more finding')}. Select one to open it."
        return tag(
            "section",
            tag("h2", "The evidence"),
            cards[:OPEN_CARDS],
            len(cards) > OPEN_CARDS
            and [tag("p.caption", more), tag("div.folded", cards[OPEN_CARDS:])],
            id="cards",
        )

    def _card(self, number: int, case: Case) -> Markup:
        repair, is_few = case.repair, len(case.samples) <= FEW_SAMPLES
        title = str(repair) if repair else join_words(case.samples)
        said = [
            tag("p", tag("strong", f"{self.points.names[row]}: "), evidence(self.result, flags))
            for row, flags in case.flags.items()
        ]
        changes = _changes(repair) if repair else None
        details: Content = [said, changes]
        if not is_few:
            title_of_list = f"Show the {counted(len(case.samples))}"
            details = tag("details", tag("summary", title_of_list), changes or said)
        layout = repair and layout_figure(self.result, self.points, repair)
        genes = list(self._genes(number, case)) if is_few and number < ILLUSTRATED_CARDS else []
        return tag(
            "details.card",
            tag("summary", concern_tag(case.concern), " ", tag("strong", title)),
            tag(
                "div.evidence.beside" if len(genes) == 1 else "div.evidence",
                tag(
                    "div",
                    tag("p", sureness(repair)) if repair else None,
                    self.plots.place(f"layout-{number}", layout) if layout else None,
                    details,
                    bool(genes) and tag("p.caption", _PICKED),
                ),
                bool(genes) and tag("div.genes", genes),
            ),
            id=f"case-{number}",
            open=number < OPEN_CARDS,
        )

    def _genes(self, number: int, case: Case) -> Iterator[Markup]:
        """For each sample, against the first label that it does not fit."""
        for row, flags in case.flags.items():
            struck, name = {each.column for each in flags}, self.points.names[row]
            for label, markers in self.markers.items():
                if name in markers and (label in struck or case.concern == Concern.MIXTURE):
                    figure = marker_figure(markers[name], self.points.colourings[label], row)
                    yield self.plots.place(f"markers-{number}-{row}", figure)
                    break


_PICKED = (
    "The genes shown were picked for speaking most against the record, so they illustrate the "
    "finding and do not confirm it."
)


def _changes(repair: Repair) -> Markup | None:
    """A row for each sample, with the columns that change."""
    cells: dict[object, dict[str, str]] = {}
    for each in repair.changes:
        old, new = ("(empty)" if value is None else value for value in (each.old, each.new))
        cells.setdefault(each.sample, {})[each.column] = f"{old} \u2192 {new}"
    rows = [
        [str(sample), *(own.get(name, "") for name in repair.columns)]
        for sample, own in cells.items()
    ]
    is_news = len(repair.changes) > 1  # The sentence says all about one cell.
    return table("table.changes", ["sample", *repair.columns], rows) if is_news else None
