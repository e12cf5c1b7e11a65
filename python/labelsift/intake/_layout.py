"""How the samples were handled: on which plates they lay, and which are one tube."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift.model._codes import NONE, Codes, combined, determines, sizes_of
from labelsift.model._design import Factor, Turn
from labelsift.model._sheet_columns import as_text
from labelsift.model._words import Role

WELL = re.compile(r"([A-Pa-p])[ _:-]?0?([1-9]|1\d|2[0-4])")
#: Rows and columns of the plates of 96 and 384 wells.
PLATES = ((8, 12), (16, 24))
FILE_ENDING = r"\.(?:f(?:ast)?q|bam|cram|cel|idat|raw|mzml|sf|txt|tsv|h5)(?:\.gz)?"
#: What the name of one measurement of a tube ends in: Illumina's lane with all that follows, or a
#: lane or an injection that comes last. L3 before a replicate's number is a larval stage.
_MEASUREMENT = re.compile(
    r"(?:_S\d+)?[\W_]L00\d(?!\d).*|^L00\d[\W_]|[\W_]+(?:l0?\d|(?:lane|run|inj|injection|tr|tech"
    r"|techrep|technical)[\W_]?\d+)(?:_R[12])?(?:_001)?(?:_counts?|_quant)?"
    rf"(?:(?:\.\w+)*{FILE_ENDING})?$|{FILE_ENDING}$",
    re.I,
)
#: A sample that is no specimen. "Control" and "reference" alone are classes like any other.
_CONTROL = re.compile(
    r"(?:(?:pooled|internal|reference|ref|global|common|extraction|solvent|water)[\W_]*)?"
    r"(?:pool(?:ed)?|blank|bridge|qc|ntc|no[\W_]*template|plate[\W_]*control"
    r"|(?:internal|common|pooled)[\W_]*(?:reference|standard))"
    r"(?:[\W_]*(?:pool|sample|channel|reference|ref|control))?[\W_\d]*(?:(?<![a-z])[a-z]\d*)?",
    re.I,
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


def controls(samples: pd.Index, factors: Sequence[Factor]) -> NDArray[np.bool_]:
    """The pools, blanks, bridges and QC samples, which their class or their name marks.

    A third of the study is no set of controls, nor is a sample in a class of specimens.
    """
    labels = [each for each in factors if each.role == Role.LABEL]
    found = _are_controls(samples)[:-1]
    for label in labels[:1] if found.any() else ():
        found &= (label.codes == NONE) | ~np.isin(label.codes, label.codes[~found])
    for label in labels:
        if not (marked := _are_controls(label.levels)).any():
            continue
        # Among equal groups, "blank" is the untreated one.
        is_blank = "blank" in str(label.levels[int(marked.argmax())]).lower()
        is_group = is_blank and np.ptp(sizes_of(label.codes)) == 0
        if not is_group and (not label.named or len(label.levels) - marked.sum() > 1):
            found |= marked[label.codes]
    return found if 3 * found.sum() < len(found) else np.zeros_like(found)


def _are_controls(names: pd.Index) -> NDArray[np.bool_]:
    """For each name, and last for ``NONE``."""
    marks = [isinstance(each, str) and bool(_CONTROL.fullmatch(each)) for each in names.tolist()]
    return np.array([*marks, False])


def tubes_in_names(samples: pd.Index) -> Codes | None:
    """A code for each name without its lane or injection, if any two are then the same."""
    names = [_MEASUREMENT.sub("", each) for each in samples.tolist() if isinstance(each, str)]
    is_shared = len(set(names)) < len(names) == len(samples)
    return pd.factorize(np.array(names))[0] if is_shared else None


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


def groups_in_names(names: Iterable[Any]) -> list[str | None]:
    """``WT`` for ``WT_REP1``. A name that is a number alone has no group."""
    return [_REPLICATE.sub("", _MEASUREMENT.sub("", as_text(each))) or None for each in names]
