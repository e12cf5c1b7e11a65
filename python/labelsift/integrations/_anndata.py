"""Writing a result into an AnnData object."""

from typing import Any

from labelsift._errors import InputError
from labelsift._result import Result


def annotate(data: Any, result: Result, *, prefix: str = "labelsift_") -> None:
    """Add the columns of ``result.table`` to ``data.obs``, joined by sample name.

    Columns of text become categorical, which an h5ad file can hold with its gaps. Observations
    that were not checked get missing values.
    """
    if not result.table.index.isin(data.obs_names).all():
        raise InputError("the result has samples that are not among this object's obs_names")
    if not prefix:
        raise InputError("the prefix must not be empty, or the labels in .obs could be replaced")
    for name, cells in result.table.items():
        if cells.dtype.kind == "b":
            cells = cells.astype("boolean")
        elif cells.dtype.kind == "O":
            cells = cells.astype(object).astype("category")
        data.obs[f"{prefix}{name}"] = cells.reindex(data.obs_names)
