"""Reading ``result.json`` in format version 1, as labelsift 0.1.0 wrote it.

What JSON has no word for stood there as ``{"$type": ..., "value": ...}``. That release kept no
flags and no verdict on the whole sample, so both come from its table. It found no repairs.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from labelsift.model._findings import Assessment, Findings, Flag, SheetColumn
from labelsift.model._words import FlagKind, Role, Standing, Verdict

TAG = "$type"
#: A result that was put together by hand may lack these.
_UNSET: Any = {
    "batch": [],
    "subject": None,
    "sex": None,
    "expected_error_rate": None,
    "preparation": "",
}


def findings_of_version_1(stored: dict[str, Any]) -> Findings:
    """Every member that was stored, unchanged but for the verdict of a sex or subject mismatch."""
    document = _decode(stored)
    table, settings = document["table"], _UNSET | document["settings"]
    assessments = tuple(Assessment(**each) for each in document["assessments"])
    flags = sorted(
        _flags(table, assessments, settings), key=lambda each: list(FlagKind).index(each.kind)
    )
    shares = [each.details.get("caught_share") for each in assessments]
    columns = [
        SheetColumn(
            each.label,
            Role.LABEL,
            Standing.CHECKED if each.informative else Standing.NO_SIGNAL,
            each.details.get("accuracy"),
        )
        for each in assessments
    ]
    named = {
        Role.BATCH: settings["batch"],
        Role.SUBJECT: [settings["subject"]],
        Role.SEX: [settings["sex"]],
    }
    columns += [SheetColumn(name, role) for role, names in named.items() for name in names if name]
    return Findings(
        table=_with_whole_sample(table, assessments, flags),
        assessments=assessments,
        settings=settings,
        notes=tuple(document["notes"]),
        n_genes=document["n_genes"],
        coordinates=document["coordinates"],
        version=document["labelsift_version"],
        caught_share=None if None in shares else min(each or 0.0 for each in shares),
        flags=tuple(flags),
        columns=tuple({each.name: each for each in reversed(columns)}.values())[::-1],
        sheet=pd.DataFrame({each.label: table[f"{each.prefix}label"] for each in assessments}),
        measures=pd.DataFrame(index=table.index),
    )


def _flags(
    table: pd.DataFrame, assessments: tuple[Assessment, ...], settings: Any
) -> Iterator[Flag]:
    for row, record in enumerate(table.to_dict("records")):
        cells = {name: cell for name, cell in record.items() if pd.isna(cell) is not True}
        verdicts = [record[f"{each.prefix}verdict"] for each in assessments]
        for each, verdict in zip(assessments, verdicts, strict=True):
            if verdict == Verdict.MISLABELLED:
                recorded, suggested = (
                    record[f"{each.prefix}label"],
                    cells.get(f"{each.prefix}suggested_label"),
                )
                yield Flag(
                    row,
                    FlagKind.LABEL,
                    each.label,
                    recorded,
                    suggested,
                    cells.get(f"{each.prefix}probability"),
                )
        if cells.get("sex_mismatch"):
            yield Flag(row, FlagKind.SEX, settings["sex"], suggested=cells.get("inferred_sex"))
        if "suggested_subject" in cells:
            yield Flag(
                row, FlagKind.SUBJECT, settings["subject"], suggested=cells["suggested_subject"]
            )
        if "duplicate_of" in cells:
            yield Flag(row, FlagKind.DUPLICATE, suggested=cells["duplicate_of"])
        if Verdict.AMBIGUOUS in verdicts:
            yield Flag(row, FlagKind.MIXTURE)
        if Verdict.OUTLIER in verdicts:
            yield Flag(row, FlagKind.ISOLATED)


def _with_whole_sample(
    table: pd.DataFrame, assessments: tuple[Assessment, ...], flags: list[Flag]
) -> pd.DataFrame:
    def of_labels(name: str) -> pd.DataFrame:
        return table[[each.prefix + name for each in assessments if each.prefix + name in table]]

    verdicts = [
        min(row, key=list(Verdict).index) for row in of_labels("verdict").to_numpy().tolist()
    ]
    for flag in flags:
        if flag.kind in (FlagKind.SEX, FlagKind.SUBJECT):
            verdicts[flag.row] = Verdict.MISLABELLED.value
    reasons = [
        " ".join(dict.fromkeys(filter(None, row)))
        for row in of_labels("reason").fillna("").to_numpy().tolist()
    ]
    whole: Any = {
        "verdict": verdicts,
        "probability": of_labels("probability").astype(float).max(axis=1),
        "reason": reasons,
    }
    added = table.assign(
        **{name: cells for name, cells in whole.items() if name == "verdict" or name not in table}
    )
    return added if "verdict" in table else added[[*whole, *table.columns]]


def typed_column(name: Any, dtype: str, values: list[Any], **categories: Any) -> "pd.Series[Any]":
    """A stored column in its pandas type. ``None`` is a missing value."""
    cells = pd.Series(values, name=name, dtype=object)
    if dtype == "category":
        return cells.astype(pd.CategoricalDtype(**categories))
    # "str" is pandas 3's text type; pandas 2 would take it to mean that None becomes "None".
    if dtype == "str" or (
        dtype.startswith("interval") and any(isinstance(each, str) for each in values)
    ):
        return cells.infer_objects()
    return cells.astype(pd.api.types.pandas_dtype(dtype))


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(each) for each in value]
    if not isinstance(value, dict):
        return value
    entries = {key: _decode(each) for key, each in value.items()}
    return _DECODERS[entries.pop(TAG)](**entries) if TAG in entries else entries


def _decode_table(value: list[dict[str, Any]], index: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame({column["name"]: typed_column(**column) for column in value})
    names = typed_column(**index)
    return table.reindex(range(len(names))).set_axis(pd.Index(names, dtype=names.dtype))


def decode_bits(value: list[str]) -> np.ndarray[Any, Any]:
    """A true-or-false matrix, of which each row is a text of 0s and 1s."""
    return np.array([np.frombuffer(row.encode(), np.uint8) == ord("1") for row in value])


_DECODERS: dict[str, Callable[..., Any]] = {
    "array": lambda value, dtype, shape: np.array(value, dtype=dtype).reshape(shape),
    "bits": decode_bits,
    "bytes": lambda value: bytes.fromhex(value),
    "dict": lambda value: dict(value),
    "float": lambda value: float(value),
    "interval": lambda value: pd.Interval(*value),
    "table": _decode_table,
    "timestamp": lambda value: pd.Timestamp(value),
    "tuple": lambda value: tuple(value),
}
