"""XIST and the genes of the Y chromosome against the recorded sex, in human and mouse."""

import re
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._codes import NONE, Codes, sizes_of
from labelsift.model._design import Factor
from labelsift.model._prepared import Prepared
from labelsift.model._sexes import FEMALE, MALE, sex_of
from labelsift.model._study import Study
from labelsift.runtime._threads import Runtime

#: Each gene's symbol, then its Ensembl gene, Ensembl transcript, RefSeq and UniProt ids.
_XIST = (
    "XIST ENSG00000229807 ENSMUSG00000086503 ENST00000429829 ENSMUST00000127786 NR_001564 NR_001463"
)
#: Y genes that nearly every tissue expresses.
_Y_GENES = """
    RPS4Y1 ENSG00000129824 ENST00000250784 NM_001008 P22090
    DDX3Y ENSG00000067048 ENSMUSG00000069045 ENST00000336079 ENSMUST00000091190 NM_004660 NM_012008
        O15523 Q62095
    KDM5D ENSG00000012817 ENSMUSG00000056673 ENST00000317961 ENSMUST00000055032 NM_004653 NM_011419
    UTY ENSG00000183878 ENSMUSG00000068457 ENST00000331397 NM_007125 NM_009484
    USP9Y ENSG00000114374 ENST00000338981 NM_004654
    EIF1AY ENSG00000198692 ENST00000361365 NM_004681 O14602
    EIF2S3Y ENSMUSG00000069049 ENSMUST00000091197 NM_012011 Q9Z0N2
"""
#: Entrez ids, in human and then mouse.
_ENTREZ = ("7503 213742", "6192 8653 8284 7404 8287 9086 26900 20592 22290 26908")
#: Members of a protein group, which measures any of them.
_MEMBERS = re.compile(r"\s*(?:;|,|///)\s*")
#: A sex is called from this log likelihood ratio.
CALLED = 2.0


@dataclass(frozen=True, eq=False)
class Sexes:
    """What the sex genes say of each sample.

    Attributes
    ----------
    recorded, inferred
        ``FEMALE``, ``MALE`` or ``NONE``.
    """

    column: Factor
    recorded: Codes
    inferred: Codes
    found: _core.Sexes

    @property
    def is_evidence(self) -> bool:
        """Whether the genes can be held against the record of most samples."""
        return 2 * int(((self.recorded != NONE) & (self.inferred != NONE)).sum()) > int(
            (self.recorded != NONE).sum()
        )

    def code_of(self, sex: int) -> int:
        """The column's commonest code for a sex, or ``NONE`` if no sample is recorded so."""
        sizes = sizes_of(self.column.codes[self.recorded == sex])
        return int(sizes.argmax()) if len(sizes) else NONE


def sex_genes(study: Study) -> tuple[list[int], list[int]]:
    """The positions of XIST and of the Y genes.

    A name may carry a version, or stand beside another, as in ``XIST|7503``. ``UTY-AS1`` is not
    UTY, and the group ``DDX3X;DDX3Y`` is no Y gene.
    """
    if (
        study.genes.dtype.kind in "iu"
        and study.genes.is_monotonic_increasing
        and not study.genes[0]
    ):
        return [], []  # positions, not names
    lists = [
        list(map(str, each.tolist())) for each in (study.genes, study.symbols) if each is not None
    ]
    # Row numbers reach 7503 too. Entrez ids leave gaps, and soon pass any number of genes.
    numbers = [int(each) for each in lists[0] if each.isdecimal()]
    are_entrez = len(numbers) > len(lists[0]) / 2 and max(numbers) > 2 * len(numbers)
    xist, y = (
        _find(lists, names.split(), entrez.split() if are_entrez else [])
        for names, entrez in zip((_XIST, _Y_GENES), _ENTREZ, strict=True)
    )
    return xist, y


def _find(lists: list[list[str]], names: list[str], whole_names: list[str]) -> list[int]:
    pattern = re.compile(rf"(?<![^\W_]|-)(?:{'|'.join(names)})(?![^\W_]|-(?!\d))")
    found = (
        {at for at, name in enumerate(lists[0]) if name in whole_names} if whole_names else set()
    )
    for cells in lists:
        # A plain search of one text is far quicker than a pattern on each of 60,000 names.
        upper = [each.upper() for each in cells]
        text, ends = "\n".join(upper), None
        for name in names:
            start = text.find(name)
            while start >= 0:
                ends = ends or list(accumulate(len(each) + 1 for each in upper))
                at = int(np.searchsorted(ends, start, side="right"))
                if all(map(pattern.search, _MEMBERS.split(upper[at]))):
                    found.add(at)
                start = text.find(name, ends[at])
    return sorted(found)


def check_sex(
    prepared: Prepared,
    column: Factor,
    logs: list[NDArray[np.float32]],
    batches: Codes,
    runtime: Runtime,
) -> Sexes:
    """``logs`` are those of XIST and of the Y genes."""
    has_levels = prepared.plan.scale not in ("ratio", "log-ratio")
    levels = prepared.values.mean(axis=0).astype(float) if has_levels else np.empty(0)
    meanings = np.array([*map(sex_of, column.levels), NONE])
    found = _core.sexes(logs[0], logs[1], levels, batches, meanings[column.codes], runtime)
    odds = found.table[:, MALE] - found.table[:, FEMALE]
    inferred = np.select([odds > CALLED, odds < -CALLED], [MALE, FEMALE], NONE)
    if (meanings == NONE).all():
        meanings = _meanings_of_codes(column, inferred)
    return Sexes(column, meanings[column.codes], inferred, found)


def _meanings_of_codes(column: Factor, inferred: Codes) -> Codes:
    """Two codes mean whatever fits most samples. Beside 1 and 2, 0 and 9 are unknown."""
    spelt = [str(each).removesuffix(".0") for each in column.levels]
    unknown = ("0", "9", "-9") if "2" in spelt else ("9", "-9")
    codes = [code for code, each in enumerate(spelt) if each not in unknown]
    meanings = np.full(len(spelt) + 1, NONE)
    if len(codes) <= 2:
        meanings[codes] = [FEMALE, MALE][: len(codes)]
        guessed = meanings[column.codes]
        known = (guessed != NONE) & (inferred != NONE)
        if 2 * (guessed != inferred)[known].sum() > known.sum():
            meanings[codes] = 1 - meanings[codes]
    return meanings
