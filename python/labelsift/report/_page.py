"""``report.html``: the answer first, then a card for each finding, the figures and the record."""

import json
from collections.abc import Iterator
from string import Template
from typing import Any

from labelsift._text import counted, join_words
from labelsift.model._codes import grouped
from labelsift.model._findings import Findings, Repair
from labelsift.model._words import FlagKind
from labelsift.report import _wording as wording
from labelsift.report._advice import caveats, next_steps
from labelsift.report._cases import Case, Concern, by_row, cases_of
from labelsift.report._figures.bars import layout_figure
from labelsift.report._figures.evidence import marker_figure, markers_by_sample
from labelsift.report._figures.panels import Panels
from labelsift.report._figures.points import Points
from labelsift.report._figures.style import Figure
from labelsift.report._html import Content, Markup, bullets, markup, section, table, tag, template
from labelsift.report._methods import methods_paragraph
from labelsift.report._tables import column_lines, number_name, sample_lines

#: Repairs in the answer. The cards hold them all.
LEADING_REPAIRS = 3
#: Columns of the sheet in the table of samples. More would not fit the page.
TABLE_COLUMNS = 3
#: A longer list of input files is folded away.
LISTED_FILES = 6
#: Later cards start folded, and their figures are drawn when they are opened.
OPEN_CARDS = 4
#: Later cards have no figures, which would make the page slow.
ILLUSTRATED_CARDS = 60
#: Folded cards show all samples only while the points in their figures stay below this.
MOST_POINTS = 30_000
#: A card with more samples than this folds their list away, and shows no marker genes.
FEW_SAMPLES = 4
#: More columns than this in one row of the table of columns are counted.
FEW_NAMES = 3
#: The columns of a card whose evidence is drawn.
MOST_COLUMNS = 3
_PICKED = (
    "Genes drawn against two groups were picked for speaking most against the record, so they "
    "illustrate the finding and do not confirm it."
)


def report_html(result: Findings) -> str:
    """One page that needs no network."""
    from plotly.offline import get_plotlyjs

    cases, plots = cases_of(result), _Plots(Panels.of(result))
    stakes = [
        [tag("p", panel.caption), at == 0 and plots.place(panel.name, panel.figure)]
        for at, panel in enumerate(plots.panels.impact())
    ]
    steps = (
        [step.text, (tag("pre", tag("code", line)) for line in step.commands)]
        for step in next_steps(result, cases)
    )
    limits = (tag("p.caveat", caveat) for caveat in caveats(result))
    cards = [_card(plots, at, case) for at, case in enumerate(cases)]
    if folded := cards[OPEN_CARDS:]:
        more = f"{counted(len(folded), 'more finding')}. Select one to open it."
        cards[OPEN_CARDS:] = [tag("p.controls", more), tag("div.folded", folded)]
    columns = table("table.columns", ["Column", "Role", "Status", "Remarks"], _columns(result))
    body = markup(
        _answer(result, cases),
        bool(stakes) and section("What is at stake", stakes, tag("p.caption", wording.NO_EVIDENCE)),
        section("What to do", bullets("ul.steps", steps), limits),
        bool(cards) and section("The evidence", cards, id="cards"),
        section("What was checked", columns),
        plots.of_study(),
        template("samples.html"),
        section("Methods, for a paper", tag("p", methods_paragraph(result), id="methods")),
        _record(result),
    )
    data = {"figures": plots.figures, "looks": plots.looks, "table": _table(plots.panels, cases)}
    return Template(template("report.html")).substitute(
        version=markup(result.version),
        title=markup(_study(result)),
        style=template("report.css"),
        body=body,
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        script=template("report.js"),
    )


def _columns(result: Findings) -> Iterator[tuple[str, ...]]:
    """A long list of names would make the narrow first cell tall, so it joins the remarks."""
    for names, role, status, remarks in column_lines(result):
        if len(names) > FEW_NAMES:
            yield counted(len(names), "column"), role, status, f"{', '.join(names)}. {remarks}"
        else:
            yield ", ".join(names), role, status, remarks


def _outlook(case: Case) -> Markup:
    """The option stays on one line."""
    words, option, rest = wording.outlook(case).rpartition(f"--accept {case.number}")
    return markup(words, bool(option) and tag("code.short", option), rest)


class _Plots:
    """The figures for the page's script, and the other ``looks`` of those that offer a choice."""

    def __init__(self, panels: Panels) -> None:
        self.panels, self.figures, self.looks = panels, dict[str, Figure](), dict[str, Any]()
        self.markers = {each.label: markers_by_sample(each) for each in panels.result.assessments}

    def place(self, name: str, figure: Figure) -> Markup:
        """Keep the figure, and give an empty box of its height."""
        name = f"{name}-{len(self.figures)}" if name in self.figures else name
        self.figures[name] = figure
        return tag("div.plot", data_figure=name, style=f"height: {figure['layout']['height']}px")

    def of_study(self) -> Iterator[Markup]:
        colourings, labels = self.panels.colourings, self.panels.result.assessments
        # A label that could not be checked has scores, but they mean nothing.
        for panel in self.panels.of_study([label for label in labels if label.informative]):
            choice = None
            if panel.scatter and len(colourings) > 1:
                others = list(map(panel.scatter.look, colourings.values()))
                self.looks[panel.name] = {"cells": panel.scatter.cells, "columns": others}
                options = tag("select", (tag("option", c) for c in colourings), data_for=panel.name)
                choice = tag("label.controls", "Colour by ", options)
            plot, caption = self.place(panel.name, panel.figure), tag("p.caption", panel.caption)
            yield tag("section.figure", tag("h2", panel.title), caption, choice, plot)

    def of_case(self, at: int, case: Case) -> Iterator[Content]:
        panels, figures, shown = self.panels, [], set[str | None]()
        if case.repair and (layout := layout_figure(panels, case.repair)):
            yield self.place(f"layout-{at}", layout)
        # Each sample's marker genes, against the first label that it misfits or is a mixture in.
        for row, flags in by_row(case.flags if len(case.samples) <= FEW_SAMPLES else ()).items():
            own = [flag for flag in flags if not flag.genes and flag.kind != FlagKind.SPLIT]
            own = [flag for flag in own if not panels.is_about_sex(flag)]
            for label, markers in self.markers.items():
                genes = markers.get(panels.names[row])
                if genes and any(f.column == label or f.kind == FlagKind.MIXTURE for f in own):
                    figure = marker_figure(genes, panels.colourings[label], row)
                    figures.append(tag("figure", self.place(f"markers-{at}-{row}", figure)))
                    shown |= {label, None}
                    break
        if at < OPEN_CARDS or at * len(panels.names) < MOST_POINTS:
            columns = grouped((flag.column, flag) for flag in case.flags)
            for column in [*columns][:MOST_COLUMNS]:
                for panel in panels.of_finding(columns[column], column in shown):
                    plot = self.place(f"{panel.name}-{at}", panel.figure)
                    wide = ".wide" * (panel.name == "distances")
                    figures.append(tag(f"figure{wide}", plot, tag("figcaption", panel.caption)))
        yield [tag("div.plots", figures), bool(shown) and tag("p.caption", _PICKED)]


def _card(plots: _Plots, at: int, case: Case) -> Markup:
    """One accident or cause, with the evidence that raised it."""
    said = wording.testimony(plots.panels.result, case)
    lines = [tag("p", tag("strong", f"{names}: "), text) for names, text in said]
    changes = _changes(case.repair) if case.repair else None
    details: Content = [lines, changes]
    if len(case.samples if changes else said) > FEW_SAMPLES:
        title = tag("summary", f"Show the {counted(len(case.samples))}")
        details = tag("details", title, changes or lines)
    concern = tag(f"span.tag.{case.concern.replace(' ', '-')}", case.concern)
    heading = tag("summary", concern, " ", tag("strong", wording.case_title(case)))
    outlook = bool(case.repair) and tag("p", _outlook(case))
    body = tag("div.evidence", outlook, details, at < ILLUSTRATED_CARDS and plots.of_case(at, case))
    return tag("details.card", heading, body, id=f"case-{at}", open=at < OPEN_CARDS)


def _study(result: Findings) -> str:
    origin, labels = result.provenance, join_words([each.label for each in result.assessments])
    return origin.title or origin.study or labels or counted(len(result.table))


def _answer(result: Findings, cases: list[Case]) -> Markup:
    facts = [counted(len(result.table)), counted(result.n_genes, "gene"), result.provenance.date]
    about = tag("span", " \u00b7 ".join(filter(None, facts)))
    repairs = []
    for at, case in enumerate(cases):
        if case.repair:
            link = tag("a", wording.case_title(case), href=f"#case-{at}")
            kind = "p.repair" if case.concern == Concern.MISLABELLED else "p.weak"
            repairs.append(tag(kind, link, " ", _outlook(case)))
    more = f"{counted(len(repairs) - LEADING_REPAIRS, 'more repair')} below."
    meaning = f"{wording.STATUS_MEANINGS[result.status].capitalize()}."
    answer = tag(
        f"div.answer.{result.status}",
        tag("p.status", tag("strong", result.status), meaning),
        tag("h1", wording.headline(result)),
        repairs[:LEADING_REPAIRS],
        len(repairs) > LEADING_REPAIRS and tag("p", tag("a", more, href="#cards")),
        tag("p.reach", " ".join(wording.reach(result))),
    )
    title = tag("strong", f"Sample label check: {_study(result)}")
    return tag("header", tag("p.about", title, about), answer)


def _table(points: Points, cases: list[Case]) -> dict[str, Any]:
    """The table of samples for the page's script, without its empty columns."""
    result, lines = points.result, sample_lines(points.result)
    columns: list[tuple[str, str, list[Any]]] = [
        ("sample", "name", [str(each.name) for each in lines]),
        ("verdict", "verdict", [each.concern for each in lines]),
    ]
    if number := number_name(result):
        title = "probability of an error" if number == "probability" else number
        columns.append((title, number, [each.number for each in lines]))
    for column in [each for each in points.colourings.values() if each.is_telling][:TABLE_COLUMNS]:
        values = [str(column.value(column.codes[each.row])) for each in lines]
        columns.append((column.column, "value", values))
    columns.append(("finding", "prose", [each.finding or None for each in lines]))
    cards = {flag.row: at for at, case in reversed(list(enumerate(cases))) for flag in case.flags}
    filled = (column for column in columns if any(cell is not None for cell in column[2]))
    shown = [{"title": title, "kind": kind, "cells": cells} for title, kind, cells in filled]
    return {"columns": shown, "cards": [cards.get(each.row) for each in lines]}


def _record(result: Findings) -> Markup:
    origin = result.provenance
    facts = {
        "Study": origin.study,
        "Date": origin.date,
        "Program": f"labelsift {result.version}, method {result.settings['method']}",
        "Command": origin.command and tag("code", origin.command),
    }
    rows = [[each.name, f"{each.size:,}", tag("code", each.sha256)] for each in origin.inputs]
    files = table("table.files", ["Input file", "Bytes", "SHA-256"], rows)
    if len(rows) > LISTED_FILES:
        files = tag("details", tag("summary", counted(len(rows), "input file")), files)
    listed = ([tag("dt", name), tag("dd", fact)] for name, fact in facts.items() if fact)
    notes = [tag("h3", "What was recognised and done"), bullets("ul.notes", result.notes)]
    parts = [tag("dl", listed), bool(rows) and files, bool(result.notes) and notes]
    return section("Record of this check", *parts, id="record")


def _changes(repair: Repair) -> Markup | None:
    """A row for each sample, with the columns that change. The sentence says all about one cell."""
    cells: dict[object, dict[str, str]] = {}
    for change in repair.changes:
        old, new = ("(empty)" if value is None else value for value in (change.old, change.new))
        cells.setdefault(change.sample, {})[change.column] = f"{old} \u2192 {new}"
    rows = ([str(sample), *map(own.get, repair.columns)] for sample, own in cells.items())
    headings = ["sample", *repair.columns]
    return table("table.changes", headings, rows) if len(repair.changes) > 1 else None
