"""Recognising each output by marks that every release leaves in it.

A writer must keep its marks, or the next run into the same folder is refused.
"""

import csv
import json
import re
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from typing import Any

#: Bytes at the start of a file within which its marks lie.
HEAD = 4096
#: Every verdict that any release has written. A laboratory's own are other words, such as "pass".
VERDICTS = frozenset({"mislabelled", "ambiguous", "outlier", "ok", "unassessed"})

_RESULT = re.compile(rb'\{\s*"format":\s*"labelsift-result"')
_GENERATOR = b'<meta name="generator" content="labelsift'
#: The reports of 0.1.0 name no generator.
_REPORT_MARKS = (b"content=\"default-src 'none'; script-src", b"<title>Sample label check: ")
#: Every column that any release has written for one label, and for the sample as a whole.
_LABEL_COLUMNS = (
    *("label", "verdict", "score", "suggested_label", "reason", "probability", "position"),
    *("swap_partner", "genes_against", "removed_in_pass"),
)
_SAMPLE_COLUMNS = (
    *("sample", "verdict", "probability", "reason", "duplicate_of", "mixed_with", "mixed_share"),
    *("inferred_sex", "sex_mismatch", "suggested_subject", "fits_row_of"),
)


def is_table(file: BufferedReader) -> bool:
    """``samples.tsv``, which is also the commonest name of a sample sheet."""
    rows = tsv_rows(file)
    header = next(rows, [])
    if not _is_our_header(header):
        return False
    at = next(at for at, name in enumerate(header) if name.endswith("verdict"))
    return all(at < len(row) <= len(header) and row[at] in VERDICTS for row in rows)


def is_result(file: BufferedReader) -> bool:
    """``result.json`` of any format version: its first key names the format."""
    return bool(_RESULT.match(file.read(HEAD)))


def is_report(file: BufferedReader) -> bool:
    """``report.html``."""
    head = file.read(HEAD)
    return _GENERATOR in head or all(mark in head for mark in _REPORT_MARKS)


def is_multiqc_section(file: BufferedReader) -> bool:
    """``labelsift_mqc.json``."""
    return _multiqc_plot(file) == "table"


def is_multiqc_status(file: BufferedReader) -> bool:
    """``labelsift_status_mqc.json``."""
    return _multiqc_plot(file) == "generalstats"


def tsv_rows(file: BufferedReader) -> Iterator[list[str]]:
    """The rows of a file that may hold anything. One that cannot be read is empty, and the last."""
    with TextIOWrapper(file, "utf-8", errors="replace", newline="") as text:
        try:
            yield from csv.reader(text, delimiter="\t")
        except csv.Error:
            yield []


def json_object(file: BufferedReader) -> dict[str, Any]:
    """The object in a file that may hold anything, or an empty one."""
    try:
        document = json.load(file)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _multiqc_plot(file: BufferedReader) -> object:
    content = json_object(file)
    return str(content.get("id")).startswith("labelsift") and content.get("plot_type")


def _is_our_header(header: list[str]) -> bool:
    """Whether it has verdicts, and no column but ours: any other holds a user's work."""
    names = set(header)
    prefixes = [
        prefix
        for prefix in (name.removesuffix("verdict") for name in header)
        if {prefix + each for each in ("label", "verdict", "score", "reason")} <= names
    ]
    ours = {*_SAMPLE_COLUMNS, *(prefix + each for prefix in prefixes for each in _LABEL_COLUMNS)}
    return (
        header[:1] == ["sample"]
        and len(names) == len(header)
        and (bool(prefixes) or {"verdict", "probability", "reason"} <= names)
        and all(name in ours or name.endswith("_belongs_to") for name in header)
    )
