"""``labelsift_mqc.json``: a section for MultiQC's custom content."""

import json
from html import escape
from typing import Any

from labelsift._text import printable
from labelsift.model._findings import Findings
from labelsift.report._findings import (
    filled_cells,
    group_by_sample,
    label_table,
    list_findings,
    rows_by_suspicion,
)
from labelsift.report._wording import headline, statements

#: MultiQC's own limit for a table. Flagged samples are listed even beyond it.
LISTED_SAMPLES = 500

_VERDICT_COLOURS = {"mislabelled": "#f6c7a8", "ambiguous": "#f9e6b3", "outlier": "#d9cfe8"}
_COLUMNS: dict[str, dict[str, Any]] = {
    "label": {"title": "Label", "scale": False},
    "verdict": {"title": "Verdict", "scale": False, "bgcols": _VERDICT_COLOURS},
    "suggested_label": {"title": "Suggested label", "scale": False},
    "score": {"title": "Score", "scale": "OrRd", "format": "{:.2f}"},
}


def multiqc_json(result: Findings) -> str:
    """The answer, and a table with the most suspicious samples first."""
    findings = list_findings(result)
    flagged = group_by_sample(findings)
    headers, rows = _label_columns(result)
    headers["findings"] = {"title": "Findings", "scale": False}
    for row, group in flagged.items():
        rows[row]["findings"] = _html("; ".join(each.claim for each in group))
    listed = rows_by_suspicion(result, findings)[: max(LISTED_SAMPLES, len(flagged))]
    sentences = [headline(result, findings), *statements(result)]
    if len(listed) < len(rows):
        sentences.append(f"The {len(listed):,} most suspicious samples are listed.")
    names = result.table.index.tolist()
    section = {
        "id": "labelsift",
        "section_name": "labelsift",
        # Inside a tag, it is not read as Markdown.
        "description": f"<p>{_html(' '.join(sentences))}</p>",
        "plot_type": "table",
        "pconfig": {
            "id": "labelsift_table",
            "title": "labelsift: sample labels",
            "no_violin": True,
            "sort_rows": False,
        },
        "headers": headers,
        "data": {_html(names[row]): rows[row] for row in listed},
    }
    return json.dumps(section, allow_nan=False) + "\n"


def _label_columns(result: Findings) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    headers = {}
    rows: list[dict[str, Any]] = [{} for _ in range(len(result.table))]
    for number, assessment in enumerate(result.assessments, start=1):
        table = label_table(result, assessment)
        for name, header in _COLUMNS.items():
            key, title = name, header["title"]
            if assessment.prefix:
                key, title = f"{name}_{number}", f"{_html(assessment.label)}: {title}"
            headers[key] = header | {"title": title}
            for row, cell in filled_cells(table[name]):
                rows[row][key] = cell if name == "score" else _html(cell)
    return headers, rows


def _html(value: object) -> str:
    """MultiQC takes text as HTML, a slash for part of a path, and a comma for part of a number."""
    return escape(printable(value)).replace("/", "&#47;").replace(",", "&#44;")
