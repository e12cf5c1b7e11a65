"""How the samples were handled: on which plates they lay, and which are one tube."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from labelsift.model._codes import NONE, Codes, combined, determines, sizes_of
from labelsift.model._design import Factor, Turn

WELL = re.compile(r"([A-Pa-p])[ _:-]?0?([1-9]|1\d|2[0-4])")
#: Rows and columns of the plates of 96 and 384 wells.
PLATES = ((8, 12), (16, 24))
#: What the name of one measurement of a tube ends in. A bare number is a biological replicate.
_MEASUREMENT = re.compile(
    r"[\W_]+(?:l|lane|run|inj|injection|tr|tech|techrep|technical)[\W_]?\d+(?:[\W_]+R?\d+)*$", re.I
)
#: A sample's name without this ending is its group.
_REPLICATE = re.compile(
    r"(?:[\W_]*(?:bio)?(?:rep(?:licate)?|r(?<![a-z]r))?[\W_]*\d+|[\W_]+(?:rep[\W_]*)?[a-z])$", re.I
)


def turns(well: Factor | None, plate: Factor | None) -> tuple[Turn, ...]:
    """The ways to turn each plate round: about its centre, or about that of the wells in use."""
    if well is None:
        return ()
    matches = [WELL.fullmatch(str(each).strip()) for each in well.levels]
    places = [each and (ord(each[1].upper()) - ord("A"), int(each[2]) - 1) for each in matches]
    plates = np.zeros_like(well.codes) if plate is None else plate.codes
    found = []
    for code in np.unique(plates):
        rows = np.flatnonzero((plates == code) & (well.codes != NONE)).tolist()
        at = {place: row for row in rows if (place := places[well.codes[row]])}
        if not at:
            continue
        first, last = np.min(list(at), axis=0), np.max(list(at), axis=0)
        size = next(each for each in PLATES if (last < each).all())
        for down, across in dict.fromkeys([(size[0] - 1, size[1] - 1), tuple(first + last)]):
            opposite = ((row, at.get((down - y, across - x))) for (y, x), row in at.items())
            pairs = [(row, other) for row, other in opposite if other is not None and row < other]
            if 4 * len(pairs) >= len(at):
                found.append(Turn(None if plate is None else plate.values_of(code), pairs))
    return tuple(found)


def tubes_in_names(samples: pd.Index) -> Codes:
    """A code for each name without its lane or injection."""
    return pd.factorize(np.array([_MEASUREMENT.sub("", str(each)) for each in samples]))[0]


def are_tubes(codes: Codes, design: Sequence[Factor]) -> bool:
    """Whether these sets of samples each have one record, and the groups still hold several."""
    sizes = sizes_of(codes)
    if (codes == NONE).any() or sizes.max() < 2 or len(sizes) < 4:
        return False
    if not all(determines(codes, each.codes) for each in design):
        return False
    firsts = np.unique(codes, return_index=True)[1]
    columns = [each.codes[firsts] for each in design] or [combined((), len(firsts))]
    return any(np.median(sizes_of(each)) > 1 for each in columns if (each != NONE).any())


def groups_in_names(samples: pd.Index) -> pd.Series:
    """``WT`` for ``WT_REP1``. A name that is a number alone has no group."""
    names = (_REPLICATE.sub("", _MEASUREMENT.sub("", str(each))) or None for each in samples)
    return pd.Series(list(names), index=samples, dtype=object)
