"""What names say of identity: marking genes, ``rs`` probes, and whose genotype is whose."""

import os
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift.checks._assays import CodedAssay
from labelsift.knowledge import positions
from labelsift.model._codes import NONE, Codes
from labelsift.model._design import Design
from labelsift.model._study import Study
from labelsift.model._words import Role

_PROBE = re.compile(r"rs\d+(_\w+)?")
_Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Clues:
    """The core reads the first three. ``dna`` is an assay, if genotypes are of other material."""

    markers: tuple[Codes, _Floats]
    probes: _Floats
    genotypes: tuple[Codes, Codes, _Floats, NDArray[np.bool_]] | None = None
    dna: tuple[CodedAssay, ...] = ()
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()


@cache
def _markers() -> tuple[list[str], _Floats]:
    lines = Path(__file__).with_name("markers.tsv").read_text("utf-8").splitlines()
    symbols, priors = zip(*(line.split() for line in lines if line[0] != "#"), strict=True)
    return list(symbols), np.array(priors, dtype=np.float32)


def clues_of(study: Study, design: Design, genotypes: Any, scale: str) -> Clues:
    """A study without subjects, genotypes or methylation pays nothing."""
    clues = Clues((np.empty(0, np.int64), np.empty(0, np.float32)), np.empty((0, 0), np.float32))
    if has_subjects := bool(design.first(Role.SUBJECT)):
        symbols, priors = _markers()
        found = positions(study, symbols)
        clues = replace(
            clues, markers=(np.flatnonzero(found != NONE), priors[found[found != NONE]])
        )
    # Methylation as M values is recognised as logs.
    may_be_array = scale == "beta" or (has_subjects and str(study.genes[0]).startswith("cg"))
    if may_be_array and isinstance(study.values, np.ndarray):
        probes = [at for at, name in enumerate(study.genes.tolist()) if _PROBE.fullmatch(str(name))]
        clues = replace(clues, probes=study.values[:, probes].astype(np.float32))
    if genotypes is None:
        return clues
    if not isinstance(genotypes, str | os.PathLike):
        raise InputError("genotypes must be the path of a file, such as somalier's pairs.tsv")
    from labelsift.identity._joining import joined

    return replace(clues, **joined(study, design, Path(genotypes)))
