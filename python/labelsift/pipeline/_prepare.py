"""A study as the core takes it: its values on a known scale, and its design as codes."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from labelsift import _core, knowledge
from labelsift.checks._assays import CodedAssay
from labelsift.detectors._base import Detector, Method, Posterior
from labelsift.identity._clues import clues_of
from labelsift.model._codes import NONE, Codes, renumbered
from labelsift.model._design import Design, Factor
from labelsift.model._prepared import READS, Preparation, Prepared, for_core
from labelsift.model._study import Study
from labelsift.model._words import MEASUREMENT, Role
from labelsift.runtime._memory import require_memory, require_samples
from labelsift.runtime._progress import Progress
from labelsift.runtime._threads import Runtime

_BY_MODEL = (Role.LABEL, Role.NUMBER, Role.OUTCOME)


def plan_for(study: Study, method: Method, scale: str, bar: Progress) -> _core.PreparationPlan:
    """How to normalise the study, unless it is too large. That depends on the genes that count."""
    (samples, genes), is_paper = study.values.shape, isinstance(method, Detector)
    fits_default = samples <= Posterior.max_samples
    advice = "use the default method, posterior" if fits_default else "split the study"
    require_samples(method.name, samples, method.max_samples, advice)
    require_memory(_core.survey_bytes(samples, genes), "checking this study")
    plan = survey(study, scale, bar.stage("Recognising the scale"), damped=not is_paper)
    genes = len(plan.genes)
    # The normalised values, and for a paper's method a copy in double precision.
    copies = (12 if is_paper else 4) * samples * genes
    working = max(method.working_bytes(samples, genes), _core.screening_bytes(samples, genes))
    require_memory(copies + working, f"{method.name} on {samples:,} samples and {genes:,} genes")
    return plan


def survey(study: Study, scale: str, runtime: Runtime, *, damped: bool) -> _core.PreparationPlan:
    """Read the values once, and decide how to normalise them.

    What the reader knows of the scale is not guessed again. ``damped`` flattens the dim values.
    """
    given = study.scale if scale == "auto" else str(scale)
    return _core.plan_preparation(for_core(study.values), given, damped, runtime)


def normalise(study: Study, plan: _core.PreparationPlan, runtime: Runtime) -> Prepared:
    """Carry out the plan. The study is left as it is."""
    values = np.empty((len(study.samples), len(plan.genes)), dtype=np.float32)
    alignment = _core.normalise(for_core(study.values), plan, values, runtime)
    return Prepared(study, plan, values, alignment)


def standardised(
    prepared: Prepared, rows: Codes, preparation: Preparation, runtime: Runtime
) -> NDArray[np.float64]:
    """Some rows in the preparation that one of the papers' methods asks for."""
    plan, values = prepared.plan, np.empty((len(rows), len(prepared.plan.genes)))
    if preparation == "gene-scaled" and plan.scale not in READS:
        _core.copy_values(for_core(prepared.study.values), rows, plan.genes, values, runtime)
        values[values >= plan.ceiling] = np.nan
        if plan.zeros_are_missing:
            values[values == 0] = np.nan
    else:
        _core.copy_values(prepared.values, rows, np.arange(len(plan.genes)), values, runtime)
    if preparation != "normalised":
        scale = _core.scale_genes if preparation == "gene-scaled" else _core.scale_samples
        scale(values, runtime)
    return values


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
