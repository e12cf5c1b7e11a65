"""``result.json``: the fields of :class:`Findings` as plain records, which any JSON reader takes.

A table is a list of records. What pandas needs to restore its types stands apart, under ``types``.
"""

import json
from collections.abc import Container, Iterable
from dataclasses import fields, replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift.model._findings import Assessment, Change, Findings, Move, Repair
from labelsift.model._words import Verdict
from labelsift.report import _earlier_formats as earlier
from labelsift.report._earlier_formats import Document, decode_bits, hashable, typed_column

FILE_NAME = "result.json"
FORMAT = "labelsift-result"
FORMAT_VERSION = 3
#: The key of a record that holds its sample's name, in the tables that have a row for each.
SAMPLE = "sample"
_TABLES = [field.name for field in fields(Findings) if field.type is pd.DataFrame]
#: Stored as they print, by which a sheet's samples are found, and not in msgspec's own notations.
_AS_TEXT = (bytes, date, datetime, time, timedelta)
#: What msgspec, pandas and NumPy raise for a value that does not fit.
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
_LABEL_COLUMNS = ("label", "verdict", "suggested_label", "reason")
_MARKER_NUMBERS = ("value", "label_mean", "label_sd", "other_mean", "other_sd")


def result_json(findings: Findings) -> str:
    """The whole result but its paths, a line for each key. ``suspects`` is for other programs."""
    members = {name: member for name, member in vars(findings).items() if name != "sources"}
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "labelsift_version": members.pop("version"),
        "status": findings.status,
        "suspects": findings.suspects,
        **members,
        "assessments": [_assessment(assessment) for assessment in findings.assessments],
        # The sheet's columns are the user's, and one may be called "sample".
        **{name: _records(members[name], named=name != "sheet") for name in _TABLES},
        "types": {
            SAMPLE: _type(findings.table.index),
            **{name: [_type(cells) for _, cells in members[name].items()] for name in _TABLES},
            "markers": [[_type(c) for _, c in k.markers.items()] for k in findings.assessments],
        },
    }
    return "{\n" + ",\n".join(f' "{key}": {_json(document[key])}' for key in document) + "\n}\n"


def _json(value: Any) -> str:
    """The text is json's, as msgspec's refuses the surrogates of a file name that is not UTF-8."""
    plain = msgspec.to_builtins(value, builtin_types=_AS_TEXT, enc_hook=_builtin)
    text = json.dumps(plain, default=str)
    is_strict = "NaN" not in text and "Infinity" not in text
    return text if is_strict else json.dumps(json.loads(text, parse_constant=lambda _: None))


def _builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return value.tolist()
    return None if pd.isna(value) is True else str(value)


def _records(table: pd.DataFrame, named: bool) -> list[Document]:
    columns = {SAMPLE: table.index.tolist()} if named else {}
    columns |= {str(name): cells.tolist() for name, cells in table.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _type(cells: "pd.Series[Any] | pd.Index[Any]") -> Document:
    stored: Document = {"name": cells.name, "dtype": str(cells.dtype)}
    if isinstance(cells.dtype, pd.CategoricalDtype):
        stored |= {"categories": cells.dtype.categories.tolist(), "ordered": cells.dtype.ordered}
    return stored


def _assessment(assessment: Assessment) -> Document:
    details: Document = dict(assessment.details)
    if "loopc_wrong" in details:  # It can hold a million entries: a row is one text of 0s and 1s.
        digits = details["loopc_wrong"].astype(np.uint8) + ord("0")
        details["loopc_wrong"] = [row.tobytes().decode() for row in digits]
    sizes = [{"class": name, "size": size} for name, size in assessment.class_sizes.items()]
    markers = _records(assessment.markers, named=False)
    return vars(assessment) | {"class_sizes": sizes, "details": details, "markers": markers}


def load(path: Path) -> Findings:
    """Read what any release wrote, from the file or its folder."""
    if path.is_dir():
        path /= FILE_NAME
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a labelsift {FILE_NAME}: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a labelsift {FILE_NAME}")
    if (version := document.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version!r}, and this labelsift reads up to version "
            f"{FORMAT_VERSION}; upgrade labelsift"
        )
    try:
        members = earlier.from_version_1(document) if version == 1 else _with_tables(document)
        return _findings(members if version == FORMAT_VERSION else earlier.from_version_2(members))
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _with_tables(document: Document) -> Document:
    """The document with frames and arrays in place of its records and lists."""
    types = document["types"]
    names = typed_column(values=[row[SAMPLE] for row in document["table"]], **types[SAMPLE])
    samples = pd.Index(names, dtype=names.dtype, tupleize_cols=False)
    for stored, marker_types in zip(document["assessments"], types["markers"], strict=True):
        rows, details = pd.RangeIndex(len(stored["markers"])), stored["details"]
        stored["markers"] = _table(stored["markers"], marker_types, rows)
        sizes = stored["class_sizes"]
        stored["class_sizes"] = {hashable(row["class"]): row["size"] for row in sizes}
        for name, decode in (("loopc_wrong", decode_bits), ("counts", np.array)):
            if name in details:
                details[name] = decode(details[name])
    tables = (name for name in _TABLES if name in types)
    return document | {name: _table(document[name], types[name], samples) for name in tables}


def _table(records: list[Document], types: list[Document], index: pd.Index) -> pd.DataFrame:
    columns = {
        kind["name"]: typed_column(values=[row[str(kind["name"])] for row in records], **kind)
        for kind in types
    }
    return pd.DataFrame(columns).set_axis(index) if columns else pd.DataFrame(index=index)


def _findings(members: Document) -> Findings:
    """Each field is checked against its annotation, and then against the others."""
    if lacking := {"status", "repairs", "flags", "caught_share"} - members.keys():
        raise KeyError(min(lacking))
    every_detail = [assessment["details"] for assessment in members["assessments"]]
    for assessment, details in zip(members["assessments"], every_detail, strict=True):
        assessment["details"] = {key: details[key] for key in details if details[key] is not None}
    unstored = {"version": members["labelsift_version"], "sources": ()}
    findings = msgspec.convert(members | unstored, Findings)
    # A number that was not finite is null, and a method may keep details that have no annotation.
    for assessment, details in zip(findings.assessments, every_detail, strict=True):
        assessment.details.update(details)
    _require_sound(findings)
    samples = findings.table.index.tolist()
    names = dict(zip(map(hashable, json.loads(_json(samples))), samples, strict=True))
    names |= {name: name for name in samples}

    def own(stored: Any) -> Any:
        return names[hashable(stored)]

    def named(repair: Repair) -> Repair:
        """With the table's own names, as JSON keeps neither a tuple nor a time."""
        cells = [(k.sample, k.column, hashable(k.old), hashable(k.new)) for k in repair.changes]
        return replace(
            repair,
            samples=tuple(map(own, repair.samples)),
            alternatives=tuple(map(named, repair.alternatives)),
            changes=tuple(Change(own(sample), *rest) for sample, *rest in cells),
            moves=tuple(Move(own(k.sample), own(k.source), k.files) for k in repair.moves),
        )

    return replace(findings, repairs=tuple(map(named, findings.repairs)))


def _require_sound(findings: Findings) -> None:
    """Refuse parts that do not fit together, so that damage is never a later fault."""
    table, measures = findings.table, findings.measures
    _require(["verdict", "reason"], table)
    _require_numbers(["probability"], table)
    _require_numbers(["x", "y"], findings.coordinates)
    linked = [assay.name for assay in findings.assays if assay.is_linked]
    _require_numbers([*measures, *(f"{name}_own" for name in linked)], measures)
    is_aligned = table.index.is_unique and table.index.equals(findings.coordinates.index)
    if table.empty or not is_aligned:
        raise ValueError("its tables do not hold each sample once")
    if not all(0 <= flag.row < len(table) for flag in findings.flags):
        raise ValueError("a flag names a sample that its table lacks")
    _require(table["verdict"], list(Verdict))
    used = [column.name for column in findings.columns if column.accuracy is not None]
    used += [assessment.label for assessment in findings.assessments]
    for repair in findings.repairs:
        used += [*repair.columns, *(change.column for change in repair.changes)]
    _require(used, findings.roles.keys() & set(findings.sheet))
    for assessment in findings.assessments:
        prefix, details, markers = assessment.prefix, assessment.details, assessment.markers
        _require([prefix + name for name in _LABEL_COLUMNS], table)
        _require_numbers([f"{prefix}score", *table.filter([f"{prefix}position"])], table)
        if len(markers):
            _require(["sample", "gene", "other_class"], markers)
            _require_numbers(_MARKER_NUMBERS, markers)
        if "loopc_wrong" in details:
            _require(details["samples"], table.index)
            if details["loopc_wrong"].shape != (len(details["samples"]),) * 2:
                raise ValueError("its LOOPC matrix does not fit its samples")
        if (top := details.get("gene_frequencies")) and len(top["gene"]) != len(top["frequency"]):
            raise ValueError("its genes do not fit their frequencies")


def _require(names: Iterable[Any], present: Container[Any]) -> None:
    for name in names:
        if name not in present:
            raise KeyError(name)


def _require_numbers(names: Iterable[Any], table: pd.DataFrame) -> None:
    for name in names:
        if table[name].dtype.kind not in "fiu":
            raise ValueError(f"{name!r} holds no numbers")
