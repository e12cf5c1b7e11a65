"""``report.html``: the answer first, then the evidence, the figures and the record."""

import json
from collections.abc import Iterator
from string import Template
from typing import Any

from labelsift._text import counted, join_words
from labelsift.model._findings import Findings
from labelsift.report import _wording as wording
from labelsift.report._advice import caveats, next_steps
from labelsift.report._cards import Cards, Plots
from labelsift.report._cases import Case, Concern, cases_of
from labelsift.report._columns import column_lines
from labelsift.report._figures.panels import Panels
from labelsift.report._figures.points import Points
from labelsift.report._html import Markup, bullets, markup, section, table, tag, template
from labelsift.report._methods import methods_paragraph
from labelsift.report._samples import number_name, sample_lines

#: Repairs in the answer. The cards hold them all.
LEADING_REPAIRS = 3
#: Columns of the sheet in the table of samples. More would not fit the page.
TABLE_COLUMNS = 3
#: A longer list of input files is folded away.
LISTED_FILES = 6


def report_html(result: Findings) -> bytes:
    """One page that needs no network."""
    from plotly.offline import get_plotlyjs

    cases, plots, panels = cases_of(result), Plots(), Panels(result, Points.of(result))
    looks: dict[str, Any] = {}
    stakes = [
        [tag("p", panel.caption), at == 0 and plots.place(panel.name, panel.figure)]
        for at, panel in enumerate(panels.impact())
    ]
    steps = (
        [step.text, (tag("pre", tag("code", line)) for line in step.commands)]
        for step in next_steps(result, cases)
    )
    limits = (tag("p.caveat", caveat) for caveat in caveats(result))
    columns = table("table.columns", ["Column", "Role", "Status", "Remarks"], column_lines(result))
    body = markup(
        _answer(result, cases),
        bool(stakes) and section("What is at stake", stakes, tag("p.caption", wording.NO_EVIDENCE)),
        section("What to do", bullets("ul.steps", steps), limits),
        bool(cases) and Cards(panels, plots).section(cases),
        section("What was checked", columns),
        _figures(panels, plots, looks),
        template("samples.html"),
        section("Methods, for a paper", tag("p", methods_paragraph(result), id="methods")),
        _record(result),
    )
    data = {"figures": plots, "looks": looks, "table": _table(result, panels.points, cases)}
    page = Template(template("report.html")).substitute(
        version=markup(result.version),
        title=markup(_study(result)),
        style=template("report.css"),
        body=body,
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        script=template("report.js"),
    )
    return page.encode(errors="backslashreplace")


def _study(result: Findings) -> str:
    origin, labels = result.provenance, join_words([each.label for each in result.assessments])
    return origin.title or origin.study or labels or counted(len(result.table))


def _answer(result: Findings, cases: list[Case]) -> Markup:
    facts = [counted(len(result.table)), counted(result.n_genes, "gene"), result.provenance.date]
    about = tag("span", " \u00b7 ".join(filter(None, facts)))
    repairs = [
        tag(
            "p.repair" if case.concern == Concern.MISLABELLED else "p.weak",
            tag("a", wording.case_title(case), href=f"#case-{at}"),
            f" {wording.outlook(case)}",
        )
        for at, case in enumerate(cases)
        if case.repair
    ]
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


def _figures(panels: Panels, plots: Plots, looks: dict[str, Any]) -> Iterator[Markup]:
    """``looks`` gains the other colourings of each figure that offers a choice."""
    colourings = panels.points.colourings
    # A label that could not be checked has scores, but they mean nothing.
    for panel in panels.of_study([each for each in panels.result.assessments if each.informative]):
        choice = None
        if panel.scatter and len(colourings) > 1:
            others = list(map(panel.scatter.look, colourings.values()))
            looks[panel.name] = {"cells": panel.scatter.cells, "columns": others}
            options = tag("select", (tag("option", c) for c in colourings), data_for=panel.name)
            choice = tag("label.controls", "Colour by ", options)
        plot = plots.place(panel.name, panel.figure)
        caption = tag("p.caption", panel.caption)
        yield tag("section.figure", tag("h2", panel.title), caption, choice, plot)


def _table(result: Findings, points: Points, cases: list[Case]) -> dict[str, Any]:
    """The table of samples for the page's script, without its empty columns."""
    lines = sample_lines(result)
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
    return {
        "columns": [
            {"title": title, "kind": kind, "cells": cells}
            for title, kind, cells in columns
            if any(cell is not None for cell in cells)
        ],
        "cards": [cards.get(each.row) for each in lines],
    }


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
    return section(
        "Record of this check",
        tag("dl", ([tag("dt", name), tag("dd", fact)] for name, fact in facts.items() if fact)),
        bool(rows) and files,
        bool(result.notes)
        and [tag("h3", "What was recognised and done"), bullets("ul.notes", result.notes)],
        id="record",
    )
