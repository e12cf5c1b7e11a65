"""Recognising each output by marks that every release leaves in it.

A writer must keep its marks, or the next run into the same folder is refused.
"""

import csv
import json
import re
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from itertools import takewhile
from typing import Any

#: Bytes at the start of a file within which its marks lie.
HEAD = 4096
#: Every verdict that any release has written. A laboratory's own are other words, such as "pass".
VERDICTS = frozenset({"mislabelled", "ambiguous", "outlier", "ok", "unassessed"})

_RESULT = re.compile(rb'\{\s*"format":\s*"labelsift-result"')
_GENERATOR = b'<meta name="generator" content="labelsift'
#: The reports of 0.1.0 name no generator.
_REPORT_MARKS = (b"content=\"default-src 'none'; script-src", b"<title>Sample label check: ")
_LEADING_COLUMN = re.compile(r"(.*_)?(label|probability|score)", re.DOTALL)


def is_table(file: BufferedReader) -> bool:
    """``samples.tsv``, which is also the commonest name of a sample sheet."""
    rows = tsv_rows(file)
    header = next(rows, [])
    at = _verdict_column(header)
    return at is not None and all(len(row) > at and row[at] in VERDICTS for row in rows)


def is_result(file: BufferedReader) -> bool:
    """``result.json`` of any format version: its first key names the format."""
    return bool(_RESULT.match(file.read(HEAD)))


def is_report(file: BufferedReader) -> bool:
    """``report.html``."""
    head = file.read(HEAD)
    return _GENERATOR in head or all(mark in head for mark in _REPORT_MARKS)


def is_multiqc_section(file: BufferedReader) -> bool:
    """``labelsift_mqc.json``."""
    section = json_object(file)
    return "plot_type" in section and str(section.get("id")).startswith("labelsift")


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


def _verdict_column(header: list[str]) -> int | None:
    """Where the first verdicts are, if the header is that of our table.

    A sheet that the verdicts were joined to has its own columns before them, and a corrected one
    has a column of original values.
    """
    if header[:1] != ["sample"] or any(name.endswith("_original") for name in header):
        return None
    at = 1 + len(list(takewhile(_LEADING_COLUMN.fullmatch, header[1:])))
    if at == len(header) or not header[at].endswith("verdict"):
        return None
    prefix = header[at].removesuffix("verdict")
    has_number = f"{prefix}score" in header or f"{prefix}probability" in header
    return at if has_number and f"{prefix}reason" in header else None
