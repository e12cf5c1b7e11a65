"""XIST and the genes of the Y chromosome against the recorded sex, in human and mouse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._codes import NONE, Codes, combined, renumbered
from labelsift.model._design import Design, Factor
from labelsift.model._prepared import Prepared
from labelsift.model._remarks import SexRemarks
from labelsift.model._sexes import FEMALE, MALE, SEXES
from labelsift.model._study import Study
from labelsift.model._words import Role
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

    @property
    def meanings(self) -> list[int]:
        """The sex of each of the column's codes, and then any that no sample is recorded as."""
        own = [
            int(self.recorded[self.column.codes == at][0]) for at in range(len(self.column.levels))
        ]
        return own + [sex for sex in (FEMALE, MALE) if sex not in own]

    @property
    def cells(self) -> Codes:
        """One code for each sex."""
        return np.array([*map(self.meanings.index, (FEMALE, MALE)), NONE])[self.recorded]

    @property
    def table(self) -> NDArray[np.float32]:
        """The log likelihood of each sample under each code."""
        return np.ascontiguousarray(self.found.table[:, self.meanings])

    @property
    def extra_levels(self) -> list[str]:
        """The words for the sexes that no sample is recorded as."""
        words = [SEXES[sex] for sex in self.meanings[len(self.column.levels) :]]
        return [w[0].upper() for w in words] if len(str(self.column.levels[0])) == 1 else words

    @property
    def measures(self) -> dict[str, Any]:
        """The levels of the markers that the matrix holds."""
        markers = {"xist": self.found.xist, "y_genes": self.found.y}
        return {name: each for name, each in markers.items() if np.isfinite(each).any()}

    @property
    def remarks(self) -> SexRemarks:
        """What the notes say."""
        markers: Any = tuple(name.removesuffix("_genes") for name in self.measures)
        called = int((self.inferred != NONE).sum())
        return SexRemarks(markers, called, bool((self.recorded != NONE).any()))

    def mixtures(self) -> Iterator[tuple[int, str, float]]:
        """The samples that express XIST and Y genes, each as mixed with the sex that it is not."""
        shares = self.found.male_shares
        for row in np.flatnonzero(np.isfinite(shares)).tolist():
            own = self.recorded[row] if self.recorded[row] != NONE else int(shares[row] > 0.5)
            yield row, SEXES[1 - own], float(shares[row] if own == FEMALE else 1 - shares[row])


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


def check_sex(prepared: Prepared, design: Design, logs_of: Any, runtime: Runtime) -> Sexes | None:
    """The first record of sex that is the specimen's own, or that the genes nearly always fit."""
    plan = prepared.plan
    genes = sex_genes(prepared.study) if plan.is_sign_known and plan.scale != "beta" else ([], [])
    xist, y = (logs_of(prepared, each, runtime) for each in genes)
    batches = combined((renumbered(f.codes) for f in design.having(Role.BATCH)), len(xist))
    has_levels = plan.scale not in ("ratio", "log-ratio")
    levels = prepared.values.mean(axis=0).astype(float) if has_levels else np.empty(0)
    for record in design.sexes:
        recorded = record.sexes
        given = recorded if record.is_worded else np.full(len(recorded), NONE)
        found = _core.sexes(xist, y, levels, batches, given, runtime)
        odds = found.table[:, MALE] - found.table[:, FEMALE]
        inferred = np.select([odds > CALLED, odds < -CALLED], [MALE, FEMALE], NONE)
        differs = (recorded != inferred)[(recorded != NONE) & (inferred != NONE)]
        if not record.is_worded and 2 * differs.sum() > len(differs):
            recorded, differs = np.where(recorded == NONE, NONE, 1 - recorded), ~differs
        if record.is_own or 10 * differs.sum() < len(differs):
            return Sexes(record.factor, recorded, inferred, found)
    return None
