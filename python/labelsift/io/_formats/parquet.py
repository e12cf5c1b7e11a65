"""Parquet: typed columns, of which some may be a pandas index."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._model import NUMBER, WORD, Sheet, Table, typed_table
from labelsift.io._source import optional, refusing_damage
from labelsift.runtime._threads import Runtime

#: Values decoded at a time, so that the library's copy stays small beside the matrix.
BATCH_CELLS = 2**21
NUMBER_TYPES = ("int", "uint", "float", "double", "half", "decimal", "null")


def read_table(path: Path, runtime: Runtime) -> Table:
    """The file's columns, with those of a pandas index first."""
    parquet = optional("pyarrow.parquet", "reading Parquet")
    with refusing_damage("Parquet"):
        file = parquet.ParquetFile(path)
        schema = file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        fields = sorted(schema, key=lambda field: field.name not in index)
    rows, names = file.metadata.num_rows, [field.name for field in fields]
    if not fields or not rows:
        raise InputError("it is empty")
    if twice := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f"it has the column {quoted(twice[0])} twice")
    kinds = "".join(NUMBER if str(each.type).startswith(NUMBER_TYPES) else WORD for each in fields)

    def fetch(columns: Sequence[int], most: int) -> Iterator[Any]:
        step = max(BATCH_CELLS // rows, 1)
        for start in range(0, len(columns), step):
            batch = columns[start : start + step]
            wanted = [names[at] for at in batch]
            with refusing_damage("Parquet"):
                if most < rows:
                    read = next(file.iter_batches(most, columns=wanted))
                else:
                    read = file.read(wanted, use_threads=runtime.threads != 1)
                read.validate(full=True)  # Text is not decoded until it is used.
            # The library takes "a" to ask for "a.b" too.
            for at, cells in zip(batch, read.select(wanted).columns, strict=True):
                if kinds[at] == NUMBER:
                    yield np.asarray(cells)
                else:  # Text is fetched with other columns only in order to be numbered.
                    yield cells.to_pandas(strings_to_categorical=len(columns) > 1)
            if runtime.on_progress and len(columns) > 1:
                runtime.on_progress(start, len(columns))

    header = ["" if name.startswith("__index_level_") else name for name in names]
    return typed_table(header, kinds, rows, fetch)


def read_sheet(path: Path) -> Sheet:
    table = read_table(path, Runtime(1))
    return Sheet.of(table.header, table.load([], range(len(table.header)))[1].values())
