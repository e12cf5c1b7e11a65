"""From the objects that people hold in Python to a :class:`Study` and columns aligned with it."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.intake._arrays import as_values
from labelsift.io._vocabulary import symbols_in
from labelsift.model._sheet_columns import find_column
from labelsift.model._study import Study


def as_study(x: Any, annotations: Iterable[Any] = ()) -> Study:
    """The study that ``x`` holds, sharing its memory where the values are already floats.

    ``annotations`` are the labels, batches and so on as they were given. Those that name a column
    of a data frame move that column to the sample sheet.
    """
    if isinstance(x, Study):
        return replace(x, values=_matrix(x.values))
    if isinstance(x, str | os.PathLike):
        raise InputError(f"{quoted(x)} is a path, not a matrix; read it with labelsift.read_study")
    if _is(x, "anndata", "AnnData"):
        return _from_anndata(x)
    if _is(x, "polars", "DataFrame"):
        x = _from_polars(x)
    if isinstance(x, pd.DataFrame):
        named = [each for given in annotations for each in _names(given, x.columns, len(x))]
        return _from_frame(x, list(dict.fromkeys(each for each in named if each in x.columns)))
    values = _matrix(x)
    samples, genes = map(pd.RangeIndex, values.shape)
    return Study(values, genes, _no_sheet(samples), ())


def columns(given: Any, study: Study, role: str) -> list[pd.Series]:
    """The columns that ``given`` names or holds, each named and indexed like the study's samples.

    ``role`` is what they are for, such as ``batch``. It also names those that have no name.
    """
    if given is None:
        return []
    if names := _names(given, study.sheet.columns, len(study.samples)):
        if study.sheet.columns.empty:
            raise InputError(
                f"the {role} {quoted(names[0])} names a column, but the matrix has no such "
                "annotation; pass one value for each sample instead"
            )
        found = dict.fromkeys(find_column(study.sheet, name, role=role) for name in names)
        return [study.sheet[name].rename(str(name)) for name in found]
    parts = _split(given, len(study.samples), role)
    numbered = [role] if len(parts) == 1 else [f"{role}{at + 1}" for at in range(len(parts))]
    named = zip(parts, numbered, strict=True)
    return [_aligned(cells, study, role, str(name or other)) for (name, cells), other in named]


def _no_sheet(samples: pd.Index) -> pd.DataFrame:
    """Five times as quick as ``DataFrame(index=samples)``, which a small call would notice."""
    return pd.DataFrame(np.empty((len(samples), 0)), samples)


def _is(value: Any, module: str, name: str) -> bool:
    """``isinstance`` for a class of an optional library, without importing it."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def _names(given: Any, known: pd.Index, samples: int) -> list[str]:
    """The column names that ``given`` is, or nothing if it holds values."""
    if isinstance(given, str):
        return [given]
    if not isinstance(given, list | tuple) or not all(isinstance(each, str) for each in given):
        return []
    some_known = len(given) != samples and any(each in known for each in given)
    all_known = len(set(given)) == len(given) and all(each in known for each in given)
    return list(given) if some_known or all_known or len(given) == 1 else []


def _split(given: Any, samples: int, role: str) -> list[tuple[Any, Any]]:
    """The names and cells of the one or several columns in ``given``."""
    if _is(given, "polars", "DataFrame"):
        return [(each.name, each.to_list()) for each in given.get_columns()]
    if _is(given, "polars", "Series"):
        return [(given.name, given.to_list())]
    if isinstance(given, Mapping) and not any(map(pd.api.types.is_list_like, given.values())):
        return [(None, pd.Series(given))]
    if isinstance(given, pd.DataFrame | Mapping):
        return list(given.items())
    if not pd.api.types.is_list_like(given, allow_sets=False):
        raise InputError(f"the {role} must be a column name or one value for each sample")
    if isinstance(given, pd.Series | pd.Index):
        return [(given.name, given)]
    if getattr(given, "ndim", 1) == 1:
        given = given if hasattr(given, "dtype") else list(given)
        if not len(given) or not pd.api.types.is_list_like(given[0]):
            return [(None, given)]
        if len(given) != samples or len(given[0]) == samples:
            return [(getattr(each, "name", None), each) for each in given]
    table = np.asarray(given, dtype=getattr(given, "dtype", object))
    if table.ndim != 2:
        raise InputError(f"the {role} must have one value for each sample, not shape {table.shape}")
    return [(None, each) for each in table.T]


def _aligned(cells: Any, study: Study, role: str, name: str) -> pd.Series:
    """One value for each sample: by name where both sides have names, or else by position."""
    samples = study.samples
    if isinstance(cells, pd.Series) and not cells.index.equals(samples):
        cells = cells.set_axis(_spelt_like(cells.index, samples))
        if _joins_by_name(cells.index, study):
            return _joined(cells, study, role).rename(name)
    if len(cells) != len(samples):
        turned = len(cells) == len(study.genes)
        raise InputError(
            f"the matrix has {len(samples):,} samples, but the {role} has {len(cells):,} values"
            + ("; samples must be in rows, so transpose the matrix" if turned else "")
        )
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "SV":
        cells = cells.tolist()
    # Beside a gap, whole numbers stay whole only as objects.
    kind = object if isinstance(cells, list) and any(each is None for each in cells) else None
    return pd.Series(cells.array if isinstance(cells, pd.Series) else cells, samples, kind, name)


def _spelt_like(names: pd.Index, samples: pd.Index) -> pd.Index:
    """pandas reads the names 1, 2, 3 as text in a header, but as numbers in a column."""
    if (names.dtype.kind in "iu") == (samples.dtype.kind in "iu") or _is_numbering(names):
        return names
    spellings = dict(zip(map(str, samples), samples, strict=True))
    if not spellings.keys() <= set(map(str, names)):
        return names
    spelt: pd.Index = pd.Index([spellings.get(str(name), name) for name in names])
    return spelt


def _joins_by_name(names: pd.Index, study: Study) -> bool:
    samples = study.samples
    if _is_numbering(samples) and _is_numbering(study.genes):  # a plain array has no names
        return False
    # Rising numbers beside names are row numbers, left over from filtering a sheet.
    row_numbers = names.dtype.kind in "iu" and names.is_monotonic_increasing
    unnamed = _is_numbering(names) or (row_numbers and samples.dtype.kind not in "iu")
    return not (unnamed or _is_numbering(samples)) or bool(samples.isin(names).all())


def _is_numbering(names: pd.Index) -> bool:
    return names.dtype.kind in "iu" and names.equals(pd.RangeIndex(len(names)))


def _joined(cells: pd.Series, study: Study, role: str) -> pd.Series:
    found = study.samples.isin(cells.index)
    if not found.any():
        turned = study.genes.isin(cells.index).any()
        raise InputError(
            f"the matrix and the {role} have no sample name in common: the matrix has "
            f"{listing(study.samples, 3)} and the {role} has {listing(cells.index, 3)}"
            + ("; samples must be in rows, so transpose the matrix" if turned else "")
        )
    _require_unique(cells.index, f"the {role}")
    return (cells if found.all() else cells.astype(object)).reindex(study.samples)


def _require_unique(samples: pd.Index, where: str) -> None:
    if not samples.is_unique:
        repeated = listing(samples[samples.duplicated()].unique())
        raise InputError(f"sample names must be unique, but {where} repeats {repeated}")


def _from_anndata(data: Any) -> Study:
    if data.X is None:
        raise InputError("the AnnData object has no X; copy the layer to check into X")
    _require_unique(data.obs_names, "obs_names")
    values = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X
    symbols = pd.Index(found) if (found := symbols_in(data.var)) else None
    return Study(_matrix(values), data.var_names, data.obs, (), symbols=symbols)


def _from_polars(frame: Any) -> pd.DataFrame:
    others = [name for name, kind in frame.schema.items() if not kind.is_numeric()]
    numbers = frame.drop(others)
    result = pd.DataFrame(numbers.to_numpy(), columns=numbers.columns, copy=False)
    for name in others:
        result[name] = frame[name].to_list()
    return result


def _from_frame(frame: pd.DataFrame, annotations: list[str]) -> Study:
    sheet = frame[annotations] if annotations else _no_sheet(frame.index)
    frame = frame.drop(columns=annotations) if annotations else frame
    if any(kind.kind not in "fiub" for kind in set(frame.dtypes)):
        frame = _without_text(frame)
        sheet = sheet.set_axis(frame.index)
    if isinstance(frame.index, pd.MultiIndex):
        sheet = sheet.set_axis(frame.index.to_flat_index())
    _require_unique(sheet.index, "the matrix")
    values = frame.to_numpy()
    if values.dtype == object:  # nullable or mixed columns
        values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return Study(_matrix(values), frame.columns, sheet, ())


def _without_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers for text that spells them. A column of unique words names unnamed samples."""
    frame = frame.copy(deep=False)
    for at in reversed([at for at, kind in enumerate(frame.dtypes) if kind.kind not in "fiub"]):
        cells = frame.iloc[:, at]
        numbers = pd.to_numeric(cells.astype(object), errors="coerce")
        words = cells[numbers.isna() & cells.notna()]
        if words.empty:
            frame.isetitem(at, numbers.to_numpy())
        elif len(words) == len(cells) and cells.is_unique and _is_numbering(frame.index):
            frame = frame.set_index(cells.name)
        else:
            raise InputError(
                f"column {quoted(cells.name)} holds {quoted(words.iloc[0])} for sample "
                f"{quoted(words.index[0])}, which is not a number"
            )
    return frame


def _matrix(x: Any) -> Any:
    """Text goes through a frame, which names the cell that is no number."""
    if isinstance(x, np.ndarray) and x.ndim == 2 and x.size and x.dtype.kind in "OUS":
        return _from_frame(pd.DataFrame(x).rename(index=str), []).values
    return as_values(x)
