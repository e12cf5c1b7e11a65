"""``result.json``: plain records and arrays, which any JSON reader takes as they are.

A table is a list of records. What pandas needs to restore its types stands apart, under ``types``.
"""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift.model._findings import (
    Assay,
    Assessment,
    Details,
    Findings,
    Flag,
    Provenance,
    Settings,
    SheetColumn,
)
from labelsift.model._repair import Move, Repair
from labelsift.model._words import Verdict
from labelsift.report._version_1 import decode_bits, findings_of_version_1, typed_column

FILE_NAME = "result.json"
FORMAT = "labelsift-result"
FORMAT_VERSION = 2
#: The key of a record that holds its sample's name, in the tables that have a row for each.
SAMPLE = "sample"
_TABLES = ("table", "coordinates", "measures")
_LABEL_COLUMNS = ("label", "verdict", "score", "suggested_label", "reason")
Document = dict[str, Any]


def result_json(findings: Findings) -> str:
    """The whole result. ``status`` and ``suspects`` are repeated for the sake of other programs."""
    tables = {name: getattr(findings, name) for name in _TABLES}
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "labelsift_version": findings.version,
        "status": findings.status,
        "caught_share": findings.caught_share,
        "suspects": findings.suspects,
        "repairs": findings.repairs,
        "flags": findings.flags,
        "columns": findings.columns,
        "assays": findings.assays,
        "notes": findings.notes,
        "settings": findings.settings,
        "provenance": findings.provenance,
        "n_genes": findings.n_genes,
        "assessments": [_assessment(each) for each in findings.assessments],
        **{name: _records(table, table.index.tolist()) for name, table in tables.items()},
        # Its columns are the user's, and one may be called "sample". Its rows are the table's.
        "sheet": _records(findings.sheet),
        "explained": findings.explained,
        "types": {
            SAMPLE: _type(findings.table.index),
            **{name: _types(table) for name, table in (tables | {"sheet": findings.sheet}).items()},
            "markers": [_types(each.markers) for each in findings.assessments],
        },
    }
    lines = (f" {json.dumps(key)}: {json.dumps(_plain(value))}" for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _plain(value: Any) -> Any:
    """Lists, dicts, numbers and text. A number that is not finite is null, an odd type text."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return float(value) if math.isfinite(value) else None
        case dict():
            return {str(key): _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
        case np.ndarray() | np.number() | np.bool_():
            return _plain(value.tolist())
    if hasattr(value, "__dataclass_fields__"):
        return _plain(vars(value))
    return None if pd.isna(value) is True else str(value)


def _records(table: pd.DataFrame, samples: list[Any] | None = None) -> list[Document]:
    columns = {} if samples is None else {SAMPLE: samples}
    columns |= {str(name): cells.tolist() for name, cells in table.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _type(cells: "pd.Series[Any] | pd.Index[Any]") -> Document:
    found = {"name": cells.name, "dtype": str(cells.dtype)}
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return found | {
            "categories": cells.dtype.categories.tolist(),
            "ordered": cells.dtype.ordered,
        }
    return found


def _types(table: pd.DataFrame) -> list[Document]:
    return [_type(cells) for _, cells in table.items()]


def _assessment(assessment: Assessment) -> Document:
    details: Document = dict(assessment.details)
    if "loopc_wrong" in details:  # It can hold a million entries: a row is one text of 0s and 1s.
        digits = details["loopc_wrong"].astype(np.uint8) + ord("0")
        details["loopc_wrong"] = [row.tobytes().decode() for row in digits]
    return vars(assessment) | {
        "class_sizes": [
            {"class": name, "size": size} for name, size in assessment.class_sizes.items()
        ],
        "details": details,
        "markers": _records(assessment.markers),
    }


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
    if (version := document.get("format_version")) not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path} has format version {version!r}, and this labelsift reads up to version "
            f"{FORMAT_VERSION}; upgrade labelsift"
        )
    try:
        findings = findings_of_version_1(document) if version == 1 else _findings(document)
        _require_whole(findings)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
    except (
        AttributeError,
        LookupError,
        OverflowError,
        TypeError,
        ValueError,
        msgspec.ValidationError,
    ) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return findings


def _findings(document: Document) -> Findings:
    types = document["types"]
    stored_names = [_hashable(each[SAMPLE]) for each in document["table"]]
    names = typed_column(values=stored_names, **types[SAMPLE])
    samples = pd.Index(names, dtype=names.dtype, tupleize_cols=False)
    tables = {name: _table(document[name], types[name], samples) for name in (*_TABLES, "sheet")}
    own_names = dict(zip(stored_names, samples.tolist(), strict=True))
    assessments = zip(document["assessments"], types["markers"], strict=True)
    return Findings(
        table=tables["table"],
        coordinates=tables["coordinates"],
        measures=tables["measures"],
        sheet=tables["sheet"],
        assessments=tuple(_read_assessment(*each) for each in assessments),
        settings=msgspec.convert(document["settings"], Settings),
        notes=msgspec.convert(document["notes"], tuple[str, ...]),
        n_genes=msgspec.convert(document["n_genes"], int),
        version=document["labelsift_version"],
        caught_share=msgspec.convert(document["caught_share"], float | None),
        repairs=_named(msgspec.convert(document["repairs"], tuple[Repair, ...]), own_names),
        flags=msgspec.convert(document["flags"], tuple[Flag, ...]),
        columns=msgspec.convert(document["columns"], tuple[SheetColumn, ...]),
        assays=msgspec.convert(document["assays"], tuple[Assay, ...]),
        explained=msgspec.convert(document["explained"], tuple[float, ...]),
        provenance=msgspec.convert(document["provenance"], Provenance),
    )


def _named(repairs: tuple[Repair, ...], names: dict[Any, Any]) -> tuple[Repair, ...]:
    """The repairs with the table's own names, as JSON keeps neither a tuple nor a time."""

    def own(stored: Any) -> Any:
        return names[_hashable(stored)]

    return tuple(
        replace(
            repair,
            samples=tuple(map(own, repair.samples)),
            alternatives=_named(repair.alternatives, names),
            changes=tuple(replace(each, sample=own(each.sample)) for each in repair.changes),
            moves=tuple(Move(own(each.sample), own(each.source)) for each in repair.moves),
        )
        for repair in repairs
    )


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _table(records: list[Document], types: list[Document], index: pd.Index) -> pd.DataFrame:
    columns = {
        each["name"]: typed_column(
            values=[_hashable(row[str(each["name"])]) for row in records], **each
        )
        for each in types
    }
    return pd.DataFrame(columns).set_axis(index) if columns else pd.DataFrame(index=index)


def _read_assessment(stored: Document, marker_types: list[Document]) -> Assessment:
    details: Details = stored["details"]
    if "loopc_wrong" in details:
        details["loopc_wrong"] = decode_bits(stored["details"]["loopc_wrong"])
    if "counts" in details:
        details["counts"] = np.array(details["counts"])
    sizes = {_hashable(each["class"]): each["size"] for each in stored["class_sizes"]}
    markers = _table(stored["markers"], marker_types, pd.RangeIndex(len(stored["markers"])))
    fields: Document = {"class_sizes": sizes, "details": details, "markers": markers}
    return Assessment(**stored | fields)


def _require_whole(findings: Findings) -> None:
    """Damage must show now, and not as a fault in a later call."""
    table = findings.table
    labels = [each.prefix + name for each in findings.assessments for name in _LABEL_COLUMNS]
    needed = [(table, name) for name in ("verdict", "probability", "reason", *labels)]
    needed += [(findings.coordinates, "x"), (findings.coordinates, "y")]
    needed += [(findings.sheet, name) for each in findings.repairs for name in each.columns]
    for frame, name in needed:
        if name not in frame:
            raise KeyError(name)
    if not table["verdict"].isin(list(Verdict)).all() or not table.index.is_unique:
        raise ValueError("its table has an unknown verdict, or a sample twice")
    sizes = [size for each in findings.assessments for size in each.class_sizes.values()]
    msgspec.convert([findings.n_genes, *sizes], list[int])
    if not all(0 <= each.row < len(table) for each in findings.flags):
        raise ValueError("a flag names a sample that its table lacks")
