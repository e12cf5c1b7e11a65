"""AnnData's h5ad. Only X, obs and var are read, and a sparse X stays sparse."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import listing
from labelsift.io._model import Matrix, Sheet, frame_columns
from labelsift.io._source import optional, refusing_damage
from labelsift.io._vocabulary import symbols_in
from labelsift.model._sheet_columns import as_text
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

#: Bytes read at a time, so that Ctrl-C is heard between two reads.
BLOCK_BYTES = 2**25


def read(path: Path, runtime: Runtime) -> Matrix:
    obs, var = _frames(path)
    with refusing_damage("h5ad"), optional("h5py", "reading h5ad").File(path) as file:
        stored, notes = _choose(file)
        values = _dense(stored, runtime) if hasattr(stored, "dtype") else _sparse(stored, runtime)
    if values.shape != (len(obs), len(var)):
        raise InputError(f"X has shape {values.shape}, for {len(obs)} samples and {len(var)} genes")
    samples, genes = (list(map(as_text, frame.index.tolist())) for frame in (obs, var))
    return Matrix(values, samples, genes, frame_columns(obs), symbols_in(var), notes)


def read_sheet(path: Path) -> Sheet:
    obs, _ = _frames(path)
    return Sheet(frame_columns(obs.reset_index(allow_duplicates=True, names="")))


def _frames(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    anndata = optional("anndata", "reading h5ad")
    with refusing_damage("h5ad"), optional("h5py", "reading h5ad").File(path) as file:
        if "obs" not in file or "var" not in file:
            fix = "Load it with scanpy, and save it with write_h5ad()"
            raise InputError(f"it is HDF5 but not AnnData: it holds {listing(file)}. {fix}")
        if all(file[name].attrs.get("encoding-version") == "0.2.0" for name in ("obs", "var")):
            return anndata.io.read_elem(file["obs"]), anndata.io.read_elem(file["var"])
        # Older layouts keep the classes' names elsewhere, which only the full reader knows.
        with warnings.catch_warnings(action="ignore"):
            old = anndata.read_h5ad(path, backed="r")
        old.file.close()
        return old.obs, old.var


def _choose(file: Any) -> tuple[Any, tuple[str, ...]]:
    if "X" in file:
        return file["X"], ()
    layers = list(file.get("layers", []))
    if "counts" not in layers and len(layers) != 1:
        raise InputError("it has no X" + (f", only the layers {listing(layers)}" if layers else ""))
    name = "counts" if "counts" in layers else layers[0]
    return file["layers"][name], (f"The file has no X, so its layer {name!r} was read.",)


def _dense(stored: Any, runtime: Runtime, dtype: Any = None) -> NDArray[Any]:
    dtype = np.dtype(dtype or (np.float32 if stored.dtype == np.float32 else np.float64))
    require_memory(stored.size * dtype.itemsize, "reading it")
    values = np.empty(stored.shape, dtype)
    step = max(BLOCK_BYTES // max(values[:1].nbytes, 1), 1)
    for start in range(0, len(values) if values.size else 0, step):
        block = np.s_[start : min(start + step, len(values))]
        stored.read_direct(values, block, block)
        if runtime.on_progress:
            runtime.on_progress(start, len(values))
    return values


def _sparse(stored: Any, runtime: Runtime) -> Any:
    from scipy import sparse

    layout = as_text(stored.attrs.get("encoding-type", stored.attrs.get("h5sparse_format")))
    shape = tuple(stored.attrs.get("shape", stored.attrs.get("h5sparse_shape")))
    indices = [_dense(stored[name], runtime, stored[name].dtype) for name in ("indices", "indptr")]
    kind = {"csr": sparse.csr_array, "csc": sparse.csc_array}[layout[:3]]
    values = kind((_dense(stored["data"], runtime), *indices), shape=shape)
    # SciPy's compiled routines trust the indices.
    values.check_format(full_check=True)
    return values.tocsr()
