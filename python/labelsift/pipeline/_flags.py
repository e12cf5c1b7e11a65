"""What the model's answer holds against each sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift import _core
from labelsift.checks._assays import LinkedAssay
from labelsift.model._codes import NONE, names_of
from labelsift.model._findings import UNKNOWN, Flag
from labelsift.model._repair import Repair
from labelsift.model._words import FlagKind, Role
from labelsift.pipeline._judge import Judged

_BY_ROLE = {Role.SEX: FlagKind.SEX, Role.SUBJECT: FlagKind.SUBJECT}


def belongs_to(assay: LinkedAssay, found: _core.ColumnFindings, samples: pd.Index) -> NDArray[Any]:
    """For each entry that is not its own sample's: whose it is, or ``unknown``."""
    assert assay.link is not None
    everyone, owners = np.arange(len(samples)), assay.link.owners.copy()
    named = np.array([each == _core.Verdict.MISLABELLED for each in found.verdicts])
    moved = named & (found.believed != NONE) & (found.believed != everyone)
    owners[found.believed[moved]] = everyone[moved]
    column = np.where((owners == NONE) | (owners == everyone), UNKNOWN, names_of(samples, owners))
    return np.where(named & (assay.entries != NONE), column, np.array(None))


def model_flags(judged: Judged, repairs: tuple[Repair, ...], samples: pd.Index) -> Iterator[Flag]:
    """A flag for each cell that is named. A row in doubt as a whole gets its worst cell's."""
    ties = [
        each for repair in repairs if repair.alternatives for each in (repair, *repair.alternatives)
    ]
    tied = set(samples.get_indexer(pd.Index([name for each in ties for name in each.samples])))
    found = [*(each.found for each in judged.columns), *(each for _, each in judged.assays)]
    if not found:
        return
    cell_verdicts = [each.verdicts for each in found]
    probabilities = np.nan_to_num([each.probabilities for each in found])
    owners = [belongs_to(assay, each, samples) for assay, each in judged.assays]

    def flag(at: int, row: int, is_named: bool) -> Flag:
        if at < len(judged.columns):
            column = judged.columns[at]
            name, recorded = column.factor.name, column.factor.values_of(column.factor.codes[row])
            suggested = column.value_of(int(column.found.rivals[row]))
            kind = (
                FlagKind.SEX if column.sexes else _BY_ROLE.get(column.factor.role, FlagKind.LABEL)
            )
        else:
            name, recorded = judged.assays[at - len(judged.columns)][0].name, None
            suggested, kind = owners[at - len(judged.columns)][row], FlagKind.ASSAY
        probability = float(probabilities[at, row])
        is_tied = row in tied and probability <= _core.SURE
        kind = kind if is_named else FlagKind.POSSIBLE
        return Flag(row, kind, name, recorded, suggested, probability, is_tied=is_tied)

    for row, verdict in enumerate(judged.found.verdicts):
        if verdict in (_core.Verdict.MISLABELLED, _core.Verdict.AMBIGUOUS):
            named = [
                at
                for at, each in enumerate(cell_verdicts)
                if each[row] == _core.Verdict.MISLABELLED
            ]
            for at in named or [int(probabilities[:, row].argmax())]:
                yield flag(at, row, verdict == _core.Verdict.MISLABELLED)
