"""The documents of earlier releases, converted at load so that no other code knows of them.

Format version 1 is that of 0.1.0, where what JSON has no word for stood as ``{"$type": ...}``. That
release kept no status, flag, repair or verdict on the whole sample, so they come from its table.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from labelsift._core import SURE
from labelsift.model._findings import MOST, Change, Flag, Move, Repair, SheetColumn
from labelsift.model._words import SERIOUS, FlagKind, RepairKind, Role, Standing, Status, Verdict
from labelsift.report._sentences import with_sentence

Document = dict[str, Any]
#: The settings that a result which was put together by hand may lack.
_UNSET = {"scale": "auto", "batch": [], "preparation": ""} | dict.fromkeys(
    ("subject", "sex", "expected_error_rate")
)


def from_version_2(members: Document) -> Document:
    """Its labels count as main, and only its sure repairs that move records as safe."""
    for column in members["columns"]:
        column["is_main"] = column["role"] == Role.LABEL
    for repair in members["repairs"]:
        is_sure = repair["probability"] > SURE and not repair["alternatives"]
        repair["is_safe"] = is_sure and bool(repair["moves"] and repair["changes"])
    return members


def from_version_1(stored: Document) -> Document:
    """The members of version 2. All are as stored, but the verdict of a sex or subject mismatch."""
    members: Document = _decode(stored)
    table, settings = members["table"], _UNSET | members["settings"]
    assessments = members["assessments"]
    prefixes = {one["label"]: one["prefix"] for one in assessments}
    flags = sorted(_flags(table, prefixes, settings), key=lambda f: list(FlagKind).index(f.kind))
    shares = [one["details"].get("caught_share") for one in assessments]
    share = None if None in shares else max(min(np.nan_to_num(shares).tolist()), 0.0)
    status = Status.REVIEW if flags else Status.PASS if (share or 0) >= MOST else Status.UNCHECKED
    repairs = _repairs(table, prefixes, flags) if settings["method"] == "posterior" else []
    sheet = {label: table[f"{prefix}label"] for label, prefix in prefixes.items()}
    return members | {
        "status": Status.FAIL if any(flag.kind in SERIOUS for flag in flags) else status,
        "table": _with_whole_sample(table, list(prefixes.values()), flags),
        "settings": settings,
        "caught_share": share,
        "repairs": [vars(with_sentence(repair, list(prefixes))) for repair in repairs],
        "flags": flags,
        "columns": list(map(vars, _columns(assessments, settings))),
        "sheet": pd.DataFrame(sheet),
        "measures": pd.DataFrame(index=table.index),
    }


def _columns(assessments: list[Document], settings: Document) -> list[SheetColumn]:
    columns = {}
    for one in assessments:
        standing = Standing.CHECKED if one["informative"] else Standing.NO_SIGNAL
        accuracy = one["details"].get("accuracy")
        columns[one["label"]] = SheetColumn(one["label"], Role.LABEL, standing, accuracy)
    roles = dict.fromkeys(settings["batch"], Role.BATCH)
    roles = roles | {settings[role]: role for role in (Role.SUBJECT, Role.SEX)}
    others = (SheetColumn(name, role) for name, role in roles.items() if name not in columns)
    return [*columns.values(), *(column for column in others if column.name is not None)]


def _flags(table: pd.DataFrame, prefixes: dict[str, str], settings: Document) -> Iterator[Flag]:
    for row, record in enumerate(table.to_dict("records")):
        cells = {name: cell for name, cell in record.items() if pd.isna(cell) is not True}
        verdicts = [record[f"{prefix}verdict"] for prefix in prefixes.values()]
        for (label, prefix), verdict in zip(prefixes.items(), verdicts, strict=True):
            if verdict == Verdict.MISLABELLED:
                old, new = cells.get(f"{prefix}label"), cells.get(f"{prefix}suggested_label")
                yield Flag(row, FlagKind.LABEL, label, old, new, cells.get(f"{prefix}probability"))
        if cells.get("sex_mismatch"):
            yield Flag(row, FlagKind.SEX, settings["sex"], suggested=cells.get("inferred_sex"))
        if (subject := cells.get("suggested_subject")) is not None:
            yield Flag(row, FlagKind.SUBJECT, settings["subject"], suggested=subject)
        if "duplicate_of" in cells:
            yield Flag(row, FlagKind.DUPLICATE, suggested=cells["duplicate_of"])
        if Verdict.AMBIGUOUS in verdicts:
            yield Flag(row, FlagKind.MIXTURE)
        if Verdict.OUTLIER in verdicts:
            yield Flag(row, FlagKind.ISOLATED)


def _repairs(table: pd.DataFrame, prefixes: dict[str, str], flags: list[Flag]) -> list[Repair]:
    """An exchange for two wrong labels that name each other as partners, and else a relabelling."""
    names = table.index.tolist()
    wrong = {(names[f.row], str(f.column)): f for f in flags if f.kind == FlagKind.LABEL}
    partners = {
        (name, label): table[f"{prefixes[label]}swap_partner"].iloc[flag.row]
        for (name, label), flag in wrong.items()
    }
    accidents: dict[frozenset[Any], list[tuple[Change, float]]] = {}
    for (name, label), flag in wrong.items():
        partner = partners[name, label]
        is_mutual = partners.get((partner, label)) == name
        change = Change(name, label, flag.recorded, flag.suggested)
        key = frozenset([name, partner] if is_mutual else [name])
        accidents.setdefault(key, []).append((change, flag.probability or 0.0))
    repairs = []
    for cells in accidents.values():
        changes, probabilities = zip(*cells, strict=True)
        samples = tuple(dict.fromkeys(change.sample for change in changes))
        columns = tuple(dict.fromkeys(change.column for change in changes))
        moves = (Move(*samples), Move(*samples[::-1])) if len(samples) == 2 else ()
        kind = RepairKind.EXCHANGE if moves else RepairKind.RELABEL
        repairs.append(Repair(kind, samples, columns, min(probabilities), (), changes, moves))
    return sorted(repairs, key=lambda repair: -repair.probability)


def _with_whole_sample(table: pd.DataFrame, prefixes: list[str], flags: list[Flag]) -> pd.DataFrame:
    def of_labels(name: str) -> pd.DataFrame:
        return table.filter([prefix + name for prefix in prefixes])

    verdicts = [min(row, key=list(Verdict).index) for row in of_labels("verdict").to_numpy()]
    for row in (flag.row for flag in flags if flag.kind in (FlagKind.SEX, FlagKind.SUBJECT)):
        verdicts[row] = Verdict.MISLABELLED.value
    reasons = of_labels("reason").fillna("").to_numpy()
    probability = of_labels("probability").astype(float).max(axis=1)
    whole: Any = {"verdict": verdicts, "probability": probability}
    whole["reason"] = [" ".join(dict.fromkeys(filter(None, row))) for row in reasons]
    added = table.assign(**whole)
    return added if "verdict" in table else added[[*whole, *table.columns]]


def hashable(value: Any) -> Any:
    """A stored name or cell. JSON has a list for a tuple."""
    if isinstance(value, dict):
        raise ValueError("a record stands in place of a name or a cell")
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def typed_column(name: Any, dtype: str, values: list[Any], **categories: Any) -> "pd.Series[Any]":
    """A stored column in its pandas type. ``None`` is a missing value."""
    cells = pd.Series(list(map(hashable, values)), name=name, dtype=object)
    if dtype == "category":
        return cells.astype(pd.CategoricalDtype(**categories))
    # "str" is pandas 3's text type; pandas 2 would take it to mean that None becomes "None".
    if dtype == "str" or (dtype.startswith("interval") and str in map(type, values)):
        return cells.infer_objects()
    return cells.astype(pd.api.types.pandas_dtype(dtype))


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decode, value))
    if not isinstance(value, dict):
        return value
    entries = {key: _decode(entry) for key, entry in value.items()}
    return _DECODERS[entries.pop("$type")](**entries) if "$type" in entries else entries


def _decode_table(value: list[Document], index: Document) -> pd.DataFrame:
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
