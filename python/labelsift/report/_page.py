"""``report.html``: the answer first, then the evidence, the figures and the record."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

from labelsift._text import counted, join_words
from labelsift.model._findings import Findings
from labelsift.model._words import Status
from labelsift.report._advice import caveats, next_steps
from labelsift.report._cards import Cards, Plots
from labelsift.report._cases import Case, Concern, cases_of
from labelsift.report._columns import column_lines
from labelsift.report._figures import panels
from labelsift.report._figures.points import Points
from labelsift.report._html import Markup, bullets, markup, table, tag, template
from labelsift.report._methods import methods_paragraph
from labelsift.report._samples import number_name, sample_lines
from labelsift.report._wording import STATUS_MEANINGS, headline, reach, sureness

#: Repairs in the answer. The cards hold them all.
LEADING_REPAIRS = 3
#: Columns of the sheet in the table of samples. More would not fit the page.
TABLE_COLUMNS = 4
#: A longer list of input files is folded away.
LISTED_FILES = 6
#: Where plotly's script goes. Text is escaped, so no user's can spell it.
_PLOTLY = b"<script id=plotly>"


def report_html(result: Findings) -> bytes:
    """One page that needs no network."""
    cases, points, plots = cases_of(result), Points.of(result), Plots()
    looks: dict[str, Any] = {}
    body = markup(
        _answer(result, cases),
        _advice(result, cases),
        Cards(result, points, plots).section(cases) if cases else None,
        _columns(result),
        _figures(result, points, plots, looks),
        template("samples.html"),
        tag(
            "section",
            tag("h2", "Methods, for a paper"),
            tag("p", methods_paragraph(result), id="methods"),
        ),
        _record(result),
    )
    data = {"figures": plots.figures, "looks": looks, "table": _table(result, points, cases)}
    page = Template(template("report.html")).substitute(
        version=markup(result.version),
        title=markup(_study(result)),
        style=template("report.css"),
        body=body,
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=template("report.js"),
    )
    before, _, after = page.encode(errors="backslashreplace").partition(_PLOTLY)
    return b"".join([before, _PLOTLY, _plotly_script(), after])


def _plotly_script() -> bytes:
    """As bytes, and without importing plotly: either would take longer than all the rest."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("the report needs plotly", name="plotly")
    return (Path(package.origin).with_name("package_data") / "plotly.min.js").read_bytes()


def _study(result: Findings) -> str:
    labels = join_words([each.label for each in result.assessments])
    return result.provenance.study or labels or counted(len(result.table))


def _answer(result: Findings, cases: list[Case]) -> Markup:
    facts = [counted(len(result.table)), counted(result.n_genes, "gene"), result.provenance.date]
    repairs = [
        tag(
            "p.repair" if case.concern == Concern.MISLABELLED else "p.weak",
            tag("a", str(case.repair), href=f"#case-{number}"),
            f" {sureness(case.repair)}",
        )
        for number, case in enumerate(cases)
        if case.repair
    ]
    more = f"{counted(len(repairs) - LEADING_REPAIRS, 'more repair')} below."
    return tag(
        "header",
        tag(
            "p.about",
            tag("strong", f"Sample label check: {_study(result)}"),
            tag("span", " \u00b7 ".join(filter(None, facts))),
        ),
        tag(
            f"div.answer.{result.status}",
            tag(
                "p.status",
                tag("strong", result.status),
                STATUS_MEANINGS[result.status].capitalize() + ".",
            ),
            tag("h1", headline(result)),
            repairs[:LEADING_REPAIRS],
            len(repairs) > LEADING_REPAIRS and tag("p", tag("a", more, href="#cards")),
            tag("p.reach", " ".join(reach(result))),
        ),
    )


def _advice(result: Findings, cases: list[Case]) -> Markup:
    title = "What to do" if result.status == Status.PASS else "What to check"
    return tag(
        "section",
        tag("h2", title),
        bullets("ul.steps", next_steps(result, cases)),
        (tag("p.caveat", each) for each in caveats(result)),
    )


def _columns(result: Findings) -> Markup:
    headings = ["Column", "Taken for", "Checked", "How well"]
    lines = table("table.columns", headings, column_lines(result))
    return tag("section", tag("h2", "What was checked"), lines)


def _figures(
    result: Findings, points: Points, plots: Plots, looks: dict[str, Any]
) -> Iterator[Markup]:
    """``looks`` gains the other colourings of each figure that offers a choice."""
    colouring = next(iter(points.colourings.values()), None)
    # A label that could not be checked has scores, but they mean nothing.
    checked = [each for each in result.assessments if each.informative]
    shown = [
        *panels.map_panel(result, points, colouring),
        *(panel for each in checked for panel in panels.position_panel(result, points, each)),
        *(panel for each in checked for panel in panels.method_panels(points, each)),
        *panels.study_panels(result, points, colouring),
    ]
    for panel in shown:
        name = f"{panel.name}-{len(plots.figures)}" if panel.name in plots.figures else panel.name
        choice = None
        if panel.scatter and len(points.colourings) > 1:
            others = list(map(panel.scatter.look, points.colourings.values()))
            looks[name] = {"cells": panel.scatter.cells, "columns": others}
            options = (tag("option", column) for column in points.colourings)
            choice = tag("label.controls", "Colour by ", tag("select", options, data_for=name))
        yield tag(
            "section.figure",
            tag("h2", panel.title),
            tag("p.caption", panel.caption),
            choice,
            plots.place(name, panel.figure),
        )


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
    for column in list(points.colourings.values())[:TABLE_COLUMNS]:
        values = [str(column.value(column.codes[each.row])) for each in lines]
        columns.append((column.column, "value", values))
    columns.append(("finding", "prose", [each.finding or None for each in lines]))
    cards = {row: at for at, case in reversed(list(enumerate(cases))) for row in case.flags}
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
    return tag(
        "section",
        tag("h2", "Record of this check"),
        tag("dl", ([tag("dt", name), tag("dd", fact)] for name, fact in facts.items() if fact)),
        bool(rows) and files,
        bool(result.notes)
        and [tag("h3", "What was recognised and done"), bullets("ul.notes", result.notes)],
        id="record",
    )
