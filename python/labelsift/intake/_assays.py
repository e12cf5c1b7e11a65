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
            if isinstance(given, str | os.PathLike):
                from labelsift.io._reading import read_assay

                found[name] = read_assay(given, main.samples, n_jobs=n_jobs, progress=progress)
            else:
                found[name] = _joined(as_study(given), main)
        except InputError as error:
            raise InputError(f"in the assay {quoted(name)}, {error}") from None
    return found


def _joined(assay: Study, main: Study) -> Study:
    """By name, even where one side's are numbers and the other's text. A plain array has none."""
    if isinstance(assay.samples, pd.RangeIndex) and len(assay.samples) == len(main.samples):
        return replace(assay, sheet=assay.sheet.set_axis(main.samples))
    spellings = {str(name): name for name in main.samples.tolist()}
    names = pd.Index(
        [spellings.get(str(each), each) for each in assay.samples.tolist()], tupleize_cols=False
    )
    if isinstance(assay.samples, pd.RangeIndex) or not names.isin(main.samples).any():
        turned = "; samples must be in rows, so transpose it" * bool(
            assay.genes.isin(main.samples).any()
        )
        raise InputError(
            f"no sample name is one of the study's: it has {listing(assay.samples, 3)} and the "
            f"study has {listing(main.samples, 3)}{turned}"
        )
    return replace(assay, sheet=assay.sheet.set_axis(names))
