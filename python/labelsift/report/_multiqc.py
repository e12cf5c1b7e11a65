"""MultiQC's custom content. One file can hold a section or General Statistics, but not both."""

import hashlib
import json
import re
from html import escape
from typing import Any

from labelsift._text import estimated_share, join_words, printable
from labelsift.model._findings import Findings
from labelsift.model._words import Status
from labelsift.report import _wording as wording
from labelsift.report._cases import FLAGGED, Concern, cases_of
from labelsift.report._tables import number_name, sample_lines

#: MultiQC's own limit for a table. Flagged samples are listed even beyond it.
LISTED_SAMPLES = 500
LISTED_REPAIRS = 10
#: Hexadecimal digits that tell studies apart: among 1,000, two share them once in 10,000 times.
TAG_LENGTH = 8

_GRAVE = (Concern.MISLABELLED, Concern.DUPLICATE)
_CONCERN_COLOURS = {concern: "#f6c7a8" if concern in _GRAVE else "#f9e6b3" for concern in FLAGGED}
#: Two decimals would round a probability to a certainty.
_PROBABILITY = {"description": "Of an error in its record, from 0.01 to 0.99", "min": 0, "max": 1}
_TABLE = {"title": "labelsift: samples", "no_violin": True, "sort_rows": False}


def section_json(result: Findings) -> str:
    """The answer, and a table with the most suspicious samples first."""
    lines, tag = sample_lines(result), _tag(result)
    listed = lines[: max(LISTED_SAMPLES, len({each.row for each in result.flags}))]
    cases = [case for case in cases_of(result) if case.repair][:LISTED_REPAIRS]
    repairs = [f"{wording.case_title(case)} {wording.outlook(case)}" for case in cases]
    if len(result.repairs) > LISTED_REPAIRS:
        repairs.append(f"The report lists all {len(result.repairs):,} repairs.")
    about = [wording.impact_sentence(result, impact) for impact in result.impact]
    about += [wording.NO_EVIDENCE] * bool(about) + wording.reach(result)
    if len(listed) < len(lines):
        about.append(f"The {len(listed):,} most suspicious samples are listed.")
    files = [file.name for file in result.provenance.inputs]
    if origin := result.provenance.command or join_words(files):
        about.append(f"From: {origin}")
    paragraphs = [f"Status: {result.status}. {wording.headline(result)}", *repairs, " ".join(about)]
    verdict = {"title": "Verdict", "scale": False, "bgcols": _CONCERN_COLOURS}
    headers: dict[str, Any] = {"verdict": verdict}
    if name := number_name(result):
        limits = _PROBABILITY if name == "probability" else {}
        headers["number"] = {"title": name.title(), "scale": "OrRd", "format": "{:.2f}"} | limits
    headers["finding"], rows = {"title": "Finding", "scale": False}, {}
    # With none of the sheet's values, as MultiQC would paint a "yes" or an "ok" green.
    for _, sample, concern, number, finding in listed:
        if number is not None and name == "probability":
            number = min(max(number, 0.01), 0.99)
        cells = {"verdict": concern, "number": number, "finding": _html(finding)}
        row = _untrimmable(sample) if concern in FLAGGED else _html(sample)
        rows[row] = {key: cell for key, cell in cells.items() if cell not in (None, "")}
    return _json(
        id=f"labelsift_{tag}",
        parent_id="labelsift_studies",
        parent_name="labelsift",
        parent_description="Checks each sample sheet against the expression of its samples.",
        section_name=_title(result, tag),
        # Inside a tag, it is not read as Markdown.
        description="".join(f"<p>{_html(each)}</p>" for each in paragraphs),
        plot_type="table",
        pconfig={"id": f"labelsift_{tag}_table"} | _TABLE,
        headers=headers,
        data=rows,
    )


def status_json(result: Findings) -> str:
    """A row of General Statistics for the study. All studies share its columns."""
    cells = {"status": result.status, "flagged": len({each.row for each in result.flags})}
    if result.caught_share is not None:
        cells["caught"] = estimated_share(result.caught_share)
    meanings = "; ".join(map(": ".join, wording.STATUS_MEANINGS.items()))
    # MultiQC colours pass and fail by itself.
    rules = {"warn": [{"s_eq": Status.REVIEW}, {"s_eq": Status.UNCHECKED}]}
    status = {"description": meanings, "scale": False, "cond_formatting_rules": rules}
    caught = {"description": "The share of exchanges that this check would catch", "scale": False}
    headers = {
        "status": {"title": "Label check"} | status,
        "flagged": {"title": "Flagged samples", "scale": "OrRd", "min": 0, "format": "{:,.0f}"},
        "caught": {"title": "Would catch"} | caught,
    }
    about = {"id": "labelsift_status", "namespace": "labelsift", "plot_type": "generalstats"}
    return _json(**about, headers=headers, data={_title(result, _tag(result)): cells})


def _json(**content: Any) -> str:
    return json.dumps(content, allow_nan=False) + "\n"


def _tag(result: Findings) -> str:
    """From what was checked and found: most matrices are called counts, and most samples S1."""
    origin, table = result.provenance, result.table
    content = (
        (origin.study, origin.inputs, origin.command, result.settings),
        (result.status, result.caught_share, result.flags, result.columns),
        (table.index.tolist(), table["verdict"].tolist(), result.sheet.to_numpy().tolist()),
    )
    digest = hashlib.sha256(ascii(content).encode())
    digest.update(result.coordinates.to_numpy(dtype=float).tobytes())
    return digest.hexdigest()[:TAG_LENGTH]


def _title(result: Findings, tag: str) -> str:
    """MultiQC's menu undoes escapes, so the name keeps only harmless characters."""
    name = re.sub(r"[^\w .+-]", "_", result.provenance.title or result.provenance.study) or "study"
    return _untrimmable(f"{name} ({tag})")


def _html(value: object) -> str:
    """MultiQC takes text as HTML, a slash for part of a path, and a comma for part of a number."""
    return escape(printable(value)).replace("/", "&#47;").replace(",", "&#44;")


def _untrimmable(name: object) -> str:
    """MultiQC trims endings such as ``.bam``, and a row then overwrites another of its name."""
    return re.sub(r"[._:-]", lambda match: f"&#{ord(match[0])};", _html(name))
