"""Further assays, as studies whose samples bear the main study's names."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.intake._objects import as_study
from labelsift.model._study import Study
from labelsift.runtime._progress import Progress


def as_assays(
    assays: Any, main: Study, n_jobs: int | None, progress: bool | None
) -> dict[str, Study]:
    """Each assay by its name. A path is read, and anything else is taken like the main matrix."""
    if assays is None:
        return {}
    if not isinstance(assays, Mapping) or not all(isinstance(k, str) and k.strip() for k in assays):
        raise InputError('assays must be a dict from names to matrices, such as {"protein": frame}')
    found = {}
    for name, given in assays.items():
        try:
            found[name] = _joined(given, main.samples, Progress(progress, n_jobs))
        except InputError as error:
            raise InputError(f"in the assay {quoted(name)}, {error}") from None
    return found


def _joined(given: Any, samples: pd.Index, progress: Progress) -> Study:
    """By name, as a sheet is joined. A plain array has no names, and goes by position."""
    from labelsift.io import _join, _model, _names, _reading

    wanted = list(map(str, samples.tolist()))
    # Both sides may have additions of their own, as in S01_RNA and S01_protein.
    sheet = _model.Sheet({"sample": wanted, "id": _names.cores(wanted)})
    is_path = isinstance(given, str | os.PathLike)
    assay = _reading.read_assay(given, sheet, progress) if is_path else as_study(given)
    if (is_plain := isinstance(assay.samples, pd.RangeIndex)) and len(assay.sheet) == len(samples):
        return replace(assay, sheet=assay.sheet.set_axis(samples))
    names, own = assay.samples.tolist(), list(map(str, assay.samples.tolist()))
    for column, cells in () if is_plain else sheet.columns.items():
        for pairing in _join.pairings(_model.Sheet({column: cells}), own):
            for at, rows in pairing.rows.items():
                names[at] = samples[rows[0]]
            renamed = assay.sheet.set_axis(pd.Index(names, tupleize_cols=False))
            notes = (*assay.notes, *_join.join_notes(pairing, own, whole=False))
            return replace(assay, sheet=renamed, notes=notes)
    turned = "; samples must be in rows, so transpose it" * bool(assay.genes.isin(samples).any())
    raise InputError(
        f"there are no sample names in common with the study: it has {listing(own, 3)} and the "
        f"study has {listing(wanted, 3)}{turned}"
    )
