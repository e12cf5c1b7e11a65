"""``result.json``: strict JSON that loads again whole, with the types of names and labels.

What JSON has no word for is written as ``{"$type": ..., "value": ...}``.
"""

import datetime
import json
import math
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift.model._result import Assessment, Result

FILE_NAME = "result.json"
FORMAT = "labelsift-result"
FORMAT_VERSION = 1
TAG = "$type"


def result_json(result: Result) -> str:
    """The whole result. ``suspects`` is repeated at the top for the sake of other programs."""
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "labelsift_version": result.version,
        "settings": result.settings,
        "suspects": result.suspects,
        "notes": list(result.notes),
        "n_genes": result.n_genes,
        "assessments": [
            {field.name: getattr(each, field.name) for field in fields(each)}
            for each in result.assessments
        ],
        "table": result.table,
        "coordinates": result.coordinates,
    }
    entries = (
        f" {json.dumps(key)}: {json.dumps(_encode(value), allow_nan=False)}"
        for key, value in document.items()
    )
    return "{\n" + ",\n".join(entries) + "\n}\n"


def load(path: Path) -> Result:
    """Read what :func:`result_json` wrote, from the file or its folder."""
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
    if document.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {document.get('format_version')!r}, and this labelsift "
            f"reads version {FORMAT_VERSION}; upgrade labelsift"
        )
    try:
        return _result(_decode(document))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from None


def _result(document: dict[str, Any]) -> Result:
    result = Result(
        table=document["table"],
        assessments=tuple(Assessment(**each) for each in document["assessments"]),
        settings=document["settings"],
        notes=tuple(document["notes"]),
        n_genes=document["n_genes"],
        coordinates=document["coordinates"],
        version=document["labelsift_version"],
    )
    # Reads every standard column, so that damage shows now and not in a later call.
    result.summary()
    return result


def _tagged(kind: str, value: Any, **more: Any) -> dict[str, Any]:
    return {TAG: kind, **more, "value": value}


def _encode(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return _tagged("float", str(value))
        case None | str() | int() | float():
            return value
        case list():
            return [_encode(each) for each in value]
        case dict() if all(isinstance(key, str) and key != TAG for key in value):
            return {key: _encode(each) for key, each in value.items()}
        case dict():
            return _tagged("dict", [[_encode(key), _encode(each)] for key, each in value.items()])
        case tuple():
            return _tagged("tuple", _encode(list(value)))
        case np.ndarray():
            return _encode_array(value)
        case pd.DataFrame():
            columns = [_encode_column(cells) for _, cells in value.items()]
            return _tagged("table", columns, index=_encode_column(value.index.to_flat_index()))
        case datetime.datetime() | np.datetime64():
            return _tagged("timestamp", pd.Timestamp(value).isoformat())
        case pd.Interval():
            return _tagged("interval", _encode([value.left, value.right, value.closed]))
        case bytes():
            return _tagged("bytes", value.hex())
        case np.generic():
            return _encode(value.item())
    return str(value)


def _encode_array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    if array.dtype == bool and array.ndim == 2 and array.size:
        # A LOOPC matrix can hold millions of entries: a row is one text of 0s and 1s.
        digits = array.astype(np.uint8) + ord("0")
        return _tagged("bits", [row.tobytes().decode() for row in digits])
    values = _encode(array.ravel().tolist())
    return _tagged("array", values, dtype=str(array.dtype), shape=list(array.shape))


def _encode_column(cells: "pd.Series[Any] | pd.Index[Any]") -> dict[str, Any]:
    values = cells.to_numpy(dtype=object, copy=True)
    values[np.asarray(cells.isna())] = None
    column = {"name": cells.name, "dtype": str(cells.dtype), "values": values.tolist()}
    if isinstance(cells.dtype, pd.CategoricalDtype):
        column |= {"categories": cells.dtype.categories.tolist(), "ordered": cells.dtype.ordered}
    return {key: _encode(each) for key, each in column.items()}


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(each) for each in value]
    if not isinstance(value, dict):
        return value
    entries = {key: _decode(each) for key, each in value.items()}
    return _DECODERS[entries.pop(TAG)](**entries) if TAG in entries else entries


def _decode_column(name: Any, dtype: str, values: list[Any], **categories: Any) -> "pd.Series[Any]":
    cells = pd.Series(values, name=name, dtype=object)
    if dtype == "category":
        return cells.astype(pd.CategoricalDtype(**categories))
    # "str" is pandas 3's text type; pandas 2 would take it to mean that None becomes "None".
    return (
        cells.infer_objects() if dtype == "str" else cells.astype(pd.api.types.pandas_dtype(dtype))
    )


def _decode_table(value: list[dict[str, Any]], index: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame({column["name"]: _decode_column(**column) for column in value})
    names = _decode_column(**index)
    return table.reindex(range(len(names))).set_axis(pd.Index(names, dtype=names.dtype))


def _decode_bits(value: list[str]) -> np.ndarray[Any, Any]:
    return np.array([np.frombuffer(row.encode(), np.uint8) == ord("1") for row in value])


_DECODERS: dict[str, Callable[..., Any]] = {
    "array": lambda value, dtype, shape: np.array(value, dtype=dtype).reshape(shape),
    "bits": _decode_bits,
    "bytes": lambda value: bytes.fromhex(value),
    "dict": lambda value: dict(value),
    "float": lambda value: float(value),
    "interval": lambda value: pd.Interval(*value),
    "table": _decode_table,
    "timestamp": lambda value: pd.Timestamp(value),
    "tuple": lambda value: tuple(value),
}
