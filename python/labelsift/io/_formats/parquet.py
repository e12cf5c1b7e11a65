"""Parquet: typed columns, of which some may be a pandas index."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsift import _core
from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._delimited import MOST_PREVIEW_ROWS
from labelsift.io._model import NUMBER, WORD, Body, Sheet, Table, as_text, named_columns
from labelsift.io._source import optional, refusing_damage
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

#: Values decoded at a time, so that the library's copy stays small beside the matrix.
BATCH_CELLS = 2**21


class ParquetFile:
    """A file's columns, with those of a pandas index first."""

    def __init__(self, path: Path, runtime: Runtime) -> None:
        parquet = optional("pyarrow.parquet", "reading Parquet")
        self._runtime = runtime
        with refusing_damage("Parquet"):
            self._file = parquet.ParquetFile(path)
            schema = self._file.schema_arrow
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            fields = sorted(schema, key=lambda field: field.name not in index)
        self._rows = self._file.metadata.num_rows
        self._names = [field.name for field in fields]
        if self._rows > _core.MAX_ROWS:
            raise InputError(f"the table is longer than the limit of {_core.MAX_ROWS:,} rows")
        if not fields or not self._rows:
            raise InputError("it is empty")
        if len(set(self._names)) < len(fields):
            twice = next(name for name in self._names if self._names.count(name) > 1)
            raise InputError(f"it has the column {quoted(twice)} twice")
        self._header = ["" if name.startswith("__index_level_") else name for name in self._names]
        self._kinds = "".join(NUMBER if _is_number(field.type) else WORD for field in fields)

    def table(self) -> Table:
        def preview(column: int) -> list[str]:
            return self._texts(column, MOST_PREVIEW_ROWS)

        return Table([name.strip() for name in self._header], self._kinds, preview, self._load)

    def sheet(self) -> Sheet:
        return Sheet(named_columns(self._header, map(self._texts, range(len(self._names)))))

    def _read(self, columns: Sequence[int]) -> Any:
        names = [self._names[at] for at in columns]
        with refusing_damage("Parquet"):
            read = self._file.read(names, use_threads=self._runtime.threads != 1)
            # The library takes "a" to ask for "a.b" too.
            return read.select(names).columns

    def _texts(self, column: int, rows: int | None = None) -> list[str]:
        with refusing_damage("Parquet"):
            return list(map(as_text, self._read([column])[0][:rows].to_pylist()))

    def _load(self, numbers: Sequence[int], texts: Sequence[int]) -> Body:
        require_memory(8 * self._rows * len(numbers), "reading it")
        values = np.empty((len(numbers), self._rows))
        step = max(BATCH_CELLS // self._rows, 1)
        for start in range(0, len(numbers), step):
            for at, column in enumerate(self._read(numbers[start : start + step]), start):
                try:
                    values[at] = column.to_numpy()
                except (TypeError, ValueError) as error:
                    name = quoted(self._header[numbers[at]])
                    raise InputError(f"column {name} must hold numbers: {error}") from None
            if (infinite := np.isinf(values[start : start + step])).any():
                at, row = np.argwhere(infinite)[0] + (start, 0)
                raise InputError(
                    f"row {row + 1}, column {quoted(self._header[numbers[at]])} holds "
                    f"{values[at, row]}, which is not a finite number"
                )
            if self._runtime.on_progress:
                self._runtime.on_progress(start, len(numbers))
        return Body(values.T, {at: self._texts(at) for at in texts})


def _is_number(arrow_type: object) -> bool:
    return str(arrow_type).startswith(("int", "uint", "float", "double", "half", "decimal", "null"))
