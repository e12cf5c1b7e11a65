"""A design as the core takes it: codes without names."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from labelsift import knowledge
from labelsift.checks._assays import CodedAssay
from labelsift.detectors._base import Detector, Method
from labelsift.detectors._posterior import CodedColumn, CodedSheet
from labelsift.identity._clues import Clues, clues_of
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


@dataclass(frozen=True, eq=False)
class Inputs:
    """The fields from ``sheet`` on are the core's, and those before say what its positions mean."""

    judged: list[Factor]
    unjudged: list[Factor]
    batches: list[Factor]
    #: Each sample's row in the sheet's file, and in the matrix where that differs.
    rows: list[tuple[Literal["sheet", "matrix"], Codes]]
    sheet: CodedSheet
    controls: Codes
    assays: list[CodedAssay]
    clues: Clues
    unchecked: list[tuple[Codes, bool]]
    other_labels: list[Codes]
    known: knowledge.Inputs


def inputs_of(
    study: Study, design: Design, assays: list[CodedAssay], scale: str, how: Options
) -> Inputs:
    """The labels are left to the method, if it is one of the papers'."""
    is_paper = isinstance(how.method, Detector)
    own = design.having(*(() if is_paper else _BY_MODEL), Role.SUBJECT)
    known = knowledge.inputs(study, design, own, how.expect, how.reference)
    clues, judged = clues_of(study, design, how.genotypes, scale), known.columns
    if is_paper:
        known.spare.extend(range(len(own), len(judged)))
    columns = [
        CodedColumn(f.role, f.codes, not (f.named or f.is_main), f.is_main and not is_paper)
        for f in judged
    ]
    names = {each.name for each in judged}
    unjudged = [f for f in design.factors if f.name not in names and f.role not in MEASUREMENT]
    batches, rows = design.having(Role.BATCH, Role.PLATE), _rows(study)
    sheet = CodedSheet(
        columns=columns,
        batches=[(renumbered(each.codes), not each.named) for each in batches],
        tubes=design.tubes,
        orders=[_in_order(each) for _, each in rows],
        turns=[each.pairs for each in design.turns],
        expected_error_rate=how.error_rate,
    )
    return Inputs(
        judged,
        unjudged,
        batches,
        rows,
        sheet,
        controls=design.controls.nonzero()[0],
        assays=[*assays, *clues.dna],
        clues=clues,
        unchecked=[(each.codes, each.role == Role.DERIVED) for each in unjudged],
        other_labels=[each.codes for each in design.having(Role.LABEL) if is_paper],
        known=known,
    )


def _rows(study: Study) -> list[tuple[Literal["sheet", "matrix"], Codes]]:
    in_matrix, in_sheet = np.arange(len(study.samples)), study.sheet_rows
    if in_sheet is None or (np.diff(_in_order(in_sheet)) > 0).all():
        return [("sheet", in_matrix if in_sheet is None else in_sheet)]
    return [("sheet", in_sheet), ("matrix", in_matrix)]


def _in_order(rows: Codes) -> Codes:
    """The samples that have a row, from the first row to the last."""
    return rows.argsort(kind="stable")[np.count_nonzero(rows == NONE) :]
