"""Recognising each output by marks that every release leaves in it.

A writer must keep its marks, or the next run into the same folder is refused.
"""

import csv
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

from labelsift.model._words import Verdict

#: Bytes at the start of a file within which its marks lie.
HEAD = 4096
#: A laboratory's own verdicts are other words, such as "pass".
VERDICTS = frozenset(Verdict)

_RESULT = re.compile(rb'\{\s*"format":\s*"labelsift-result"')
_GENERATOR = b'<meta name="generator" content="labelsift'
#: The reports of 0.1.0 name no generator.
_REPORT_MARKS = (b"content=\"default-src 'none'; script-src", b"<title>Sample label check: ")


def is_table(file: BufferedReader, coming: Collection[str] | None = ()) -> bool:
    """``samples.tsv``, which is also the commonest name of a sample sheet.

    Any column but ours holds a user's work. Ours are those of the result that was written with it,
    and those of the ``coming`` table, as a workflow manager may have removed that result. ``None``
    says that the coming table is not known yet, and that the question will be put again.
    """
    rows = tsv_rows(file)
    header = next(rows, [])
    prefixes = [name.removesuffix("verdict") for name in header if name.endswith("verdict")]
    if header[:1] != ["sample"] or not prefixes or len(set(header)) < len(header):
        return False
    names, prefix = set(map(_unguarded, header[1:])), _unguarded(prefixes[0])
    has_marks = f"{prefix}reason" in names and names & {f"{prefix}score", f"{prefix}probability"}
    stored = _stored_columns(Path(file.name).with_name("result.json"))
    is_ours = names <= set(map(_unguarded, [*stored, *(coming or ())]))
    at = header.index(f"{prefixes[0]}verdict")
    return (
        bool(has_marks)
        and (is_ours or (coming is None and not stored))
        and all(at < len(row) <= len(header) and row[at] in VERDICTS for row in rows)
    )


def _unguarded(name: str) -> str:
    """A column's name without what keeps a spreadsheet from running it or breaking its row."""
    return name.lstrip("'").replace("\r", "\n")


def _stored_columns(result: Path) -> list[str]:
    with suppress(OSError, LookupError, TypeError), result.open("rb") as file:
        table = json_object(file)["table"]
        return [*table[0]] if isinstance(table, list) else [one["name"] for one in table["value"]]
    return []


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
