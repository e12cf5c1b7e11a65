"""Tying a further assay to the main matrix."""

from dataclasses import dataclass
from itertools import product, starmap

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._core import PreparationPlan
from labelsift.model._codes import NONE, Codes
from labelsift.model._prepared import Prepared
from labelsift.model._study import Study


@dataclass(frozen=True, eq=False)
class CodedAssay:
    """``entries`` are its rows by sample, and ``shared`` the features that both matrices kept."""

    name: str
    study: Study
    scale: str
    values: NDArray[np.float32]
    entries: Codes
    shared: tuple[Codes, Codes]
    is_genotypes: bool = False


def coded_assay(main: Study, plan: PreparationPlan, name: str, assay: Prepared) -> CodedAssay:
    """Join the assay's samples and features to the main matrix's, by name."""
    entries = assay.study.samples.get_indexer(main.samples).astype(np.int64)
    entries[~np.isin(entries, assay.plan.samples)] = NONE
    pairs = starmap(_shared, product(_names(main, plan), _names(assay.study, assay.plan)))
    nothing = np.empty(0, dtype=np.int64)
    shared = max(pairs, key=lambda pair: len(pair[0]), default=(nothing, nothing))
    return CodedAssay(name, assay.study, assay.plan.scale, assay.values, entries, shared)


def _names(study: Study, plan: PreparationPlan) -> list[pd.Index]:
    """The kept features' ids and symbols, without case or version. Positions are no names."""
    named = [each for each in (study.genes, study.symbols) if each is not None]
    kept = [each[plan.genes] for each in named if not isinstance(each, pd.RangeIndex)]
    return [pd.Index([_plain(str(name)) for name in each.tolist()], dtype=object) for each in kept]


def _plain(name: str) -> str:
    upper = name.upper()
    return upper.partition(".")[0] if upper.startswith("ENS") else upper


def _shared(ours: pd.Index, theirs: pd.Index) -> tuple[Codes, Codes]:
    """Each of the assay's features with the first gene of its name."""
    firsts = np.flatnonzero(~ours.duplicated() & (ours != ""))
    found = ours[firsts].get_indexer(theirs)
    return firsts[found[found != NONE]], np.flatnonzero(found != NONE)
