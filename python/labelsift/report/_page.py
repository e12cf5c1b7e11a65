"""``report.html``, and the short form of it that a notebook shows."""

import math
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from labelsift.model._findings import Findings
from labelsift.report import _wording as wording
from labelsift.report._figures import marker_figure, study_figures
from labelsift.report._findings import (
    SERIOUS,
    Finding,
    group_by_sample,
    list_findings,
    markers_by_sample,
    probability_text,
    rows_by_suspicion,
)
from labelsift.report._methods import methods_paragraph
from labelsift.report._style import Figure

#: Later cards start folded, and their figures are drawn when they are opened.
OPEN_CARDS = 12
NOTEBOOK_FINDINGS = 20


def report_html(result: Findings) -> str:
    """One page that needs no network."""
    findings = list_findings(result)
    figures: dict[str, Figure] = {}
    sections = []
    for number, assessment in enumerate(result.assessments):
        drawn = study_figures(result, assessment)
        figures |= {f"{name}-{number}": figure for name, figure in drawn.items()}
        verdicts = result.table[f"{assessment.prefix}verdict"].value_counts().to_dict()
        sections.append({"assessment": assessment, "figures": list(drawn), "verdicts": verdicts})
    figures |= _marker_figures(result, findings)
    return _render(
        "report.html",
        result,
        findings,
        sections=sections,
        cards=group_by_sample(findings),
        open_cards=OPEN_CARDS,
        methods=methods_paragraph(result),
        data={"figures": figures, "table": _table(result, rows_by_suspicion(result, findings))},
        plotly_js=_plotly_js(),
    )


def notebook_html(result: Findings) -> str:
    """The answer and the first findings, with no script."""
    return _render("notebook.html", result, list_findings(result), listed=NOTEBOOK_FINDINGS)


def _render(template: str, result: Findings, findings: list[Finding], **more: Any) -> str:
    mood = "clear"
    if not all(each.informative for each in result.assessments):
        mood = "unknown"
    elif findings:
        mood = "alert" if findings[0].kind in SERIOUS else "caution"
    elif wording.is_weak(result):
        mood = "unknown"
    return (
        _environment()
        .get_template(template)
        .render(
            result=result,
            findings=findings,
            mood=mood,
            headline=wording.headline(result, findings),
            statements=wording.statements(result),
            steps=wording.next_steps(result, findings),
            **more,
        )
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("labelsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {
        "limits": wording.LIMITS,
        "meanings": wording.VERDICT_MEANINGS,
        "marker_id": _marker_id,
        "reason": _reason,
    }
    environment.filters |= {"probability": probability_text, "count": "{:,}".format}
    return environment


def _plotly_js() -> str:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return script.read_text(encoding="utf-8")


def _reason(result: Findings, row: int) -> str:
    reasons = (result.table[f"{each.prefix}reason"].iloc[row] for each in result.assessments)
    return " ".join(dict.fromkeys(each for each in reasons if isinstance(each, str)))


def _marker_id(result: Findings, finding: Finding) -> str:
    return f"markers-{result.assessments.index(finding.assessment)}-{finding.row}"


def _marker_figures(result: Findings, findings: list[Finding]) -> dict[str, Figure]:
    markers = {each: markers_by_sample(each) for each in result.assessments}
    return {
        _marker_id(result, each): marker_figure(genes, each.cells.get("label"), each.assessment)
        for each in findings
        if each.assessment and each.cells and (genes := markers[each.assessment].get(each.sample))
    }


def _table(result: Findings, order: list[int]) -> dict[str, Any]:
    """The table for the page's script, without its empty columns."""
    names = [str(name) for name in result.table.index.tolist()]
    columns: list[dict[str, Any]] = [{"name": "sample", "cells": names}]
    verdicts = {f"{each.prefix}verdict" for each in result.assessments}
    for name, cells in result.table.items():
        shown = [_cell(cell) for cell in cells.tolist()]
        if any(cell is not None for cell in shown):
            columns.append({"name": str(name), "cells": shown, "verdict": name in verdicts})
    # The long sentences go last, where they push no other column out of sight.
    columns.sort(key=lambda column: column["name"].endswith("reason"))
    return {"columns": columns, "order": order}


def _cell(value: Any) -> float | str | None:
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.6g}")
    if isinstance(value, bool):
        return "yes" if value else "no"
    return None if pd.isna(value) is True else str(value) or None
