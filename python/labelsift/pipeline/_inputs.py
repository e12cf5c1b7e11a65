"""A design as the core takes it: codes without names."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from labelsift import knowledge
from labelsift.checks._assays import CodedAssay
from labelsift.detectors._base import Detector, Method
from labelsift.identity._clues import clues_of
from labelsift.model._codes import NONE, Codes, renumbered
from labelsift.model._design import Design, Factor
from labelsift.model._study import Study
from labelsift.model._words import MEASUREMENT, Role

_BY_MODEL = (Role.LABEL, Role.NUMBER, Role.OUTCOME)


@dataclass(frozen=True, eq=False)
class Options:
    """How to check a study."""

    method: Method
    scale: str
    error_rate: float | None
    seed: int
    expect: tuple[str, ...]
    genotypes: Any
    reference: Any


class Inputs:
    """What the core reads, and which columns and rows its positions stand for.

    The labels are left to the method, if it is one of the papers'.
    """

    def __init__(
        self, study: Study, design: Design, assays: list[CodedAssay], scale: str, how: Options
    ):
        self.design, self.options = design, how
        self.is_paper = is_paper = isinstance(how.method, Detector)
        own = design.having(*(() if is_paper else _BY_MODEL), Role.SUBJECT)
        self.known = knowledge.inputs(study, design, own, how.expect, how.reference)
        self.clues, self.judged = clues_of(study, design, how.genotypes, scale), self.known.columns
        if is_paper:
            self.known.spare.extend(range(len(own), len(self.judged)))
        names = {factor.name for factor in self.judged}
        self.unjudged = [
            f for f in design.factors if f.name not in names and f.role not in MEASUREMENT
        ]
        self.batches = design.having(Role.BATCH, Role.PLATE)
        # Each sample's row in the sheet's file, and in the matrix where that differs.
        in_matrix = np.arange(len(study.samples))
        in_sheet = in_matrix if study.sheet_rows is None else study.sheet_rows
        self.rows: list[tuple[Literal["sheet", "matrix"], Codes]] = [("sheet", in_sheet)]
        if (np.diff(_in_order(in_sheet)) < 0).any():
            self.rows.append(("matrix", in_matrix))
        # An optional column or batch counts only if expression shows it.
        self.sheet = SimpleNamespace(
            columns=[_column(factor, is_paper) for factor in self.judged],
            batches=[(renumbered(batch.codes), not batch.named) for batch in self.batches],
            tubes=design.tubes,
            orders=[_in_order(rows) for _, rows in self.rows],
            turns=[turn.pairs for turn in design.turns],
            expected_error_rate=how.error_rate,
        )
        self.controls, self.assays = design.controls.nonzero()[0], [*assays, *self.clues.dna]
        self.unchecked = [(factor.codes, factor.role == Role.DERIVED) for factor in self.unjudged]
        self.other_labels = [label.codes for label in design.having(Role.LABEL) if is_paper]


def _column(factor: Factor, is_paper: bool) -> SimpleNamespace:
    optional, is_main = not (factor.named or factor.is_main), factor.is_main and not is_paper
    return SimpleNamespace(role=factor.role, codes=factor.codes, optional=optional, is_main=is_main)


def _in_order(rows: Codes) -> Codes:
    """The samples that have a row, from the first row to the last."""
    return rows.argsort(kind="stable")[np.count_nonzero(rows == NONE) :]
