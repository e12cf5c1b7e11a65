"""Tying a further assay to the main matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.model._codes import NONE, Codes
from labelsift.model._prepared import Prepared
from labelsift.runtime._threads import Runtime


@dataclass(frozen=True, eq=False)
class LinkedAssay:
    """``entries`` gives the assay's row for each sample, and there may be no ``link``."""

    name: str
    prepared: Prepared
    entries: Codes
    shared_features: int
    link: _core.Link | None


def link_assay(
    main: Prepared, name: str, assay: Prepared, tubes: Codes, runtime: Runtime
) -> LinkedAssay:
    """Find how well each of the assay's entries matches each sample."""
    entries = assay.study.samples.get_indexer(main.study.samples).astype(np.int64)
    entries[~np.isin(entries, assay.plan.samples)] = NONE
    pairs = (_shared(ours, theirs) for ours in _names(main) for theirs in _names(assay))
    nothing = np.empty(0, dtype=np.int64)
    shared = max(pairs, key=lambda each: len(each[0]), default=(nothing, nothing))
    link = _core.link_assay(main.values, assay.values, entries, shared, tubes, runtime)
    return LinkedAssay(name, assay, entries, len(shared[0]), link)


def _names(prepared: Prepared) -> list[pd.Index]:
    """The kept features' ids and symbols, without case or version. Positions are no names."""
    study = prepared.study
    named = [each for each in (study.genes, study.symbols) if each is not None]
    kept = [each[prepared.plan.genes] for each in named if not isinstance(each, pd.RangeIndex)]
    return [pd.Index([_plain(str(name)) for name in each.tolist()], dtype=object) for each in kept]


def _plain(name: str) -> str:
    upper = name.upper()
    return upper.partition(".")[0] if upper.startswith("ENS") else upper


def _shared(ours: pd.Index, theirs: pd.Index) -> tuple[Codes, Codes]:
    """Each of the assay's features with the first gene of its name."""
    firsts = np.flatnonzero(~ours.duplicated() & (ours != ""))
    found = ours[firsts].get_indexer(theirs)
    return firsts[found[found != NONE]], np.flatnonzero(found != NONE)
