"""Putting the design before the model, in the core's codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.checks._assays import LinkedAssay
from labelsift.checks._sex import Sexes
from labelsift.detectors._posterior import CodedColumn, CodedSheet
from labelsift.intake._roles import is_called_a_label, parts_of
from labelsift.model._codes import NONE, Codes, renumbered
from labelsift.model._design import Design, Factor
from labelsift.model._prepared import Prepared
from labelsift.model._sexes import FEMALE, MALE, SEXES
from labelsift.model._study import Study
from labelsift.model._words import Role
from labelsift.runtime._threads import Runtime

_KINDS = {
    Role.LABEL: _core.ColumnKind.LABEL,
    Role.SEX: _core.ColumnKind.LABEL,
    Role.SUBJECT: _core.ColumnKind.SUBJECT,
    Role.NUMBER: _core.ColumnKind.NUMBER,
    Role.OUTCOME: _core.ColumnKind.OUTCOME,
}


@dataclass(frozen=True, eq=False)
class Order:
    """A sequence of the samples: each one's row in it, or ``NONE``."""

    name: Literal["sheet", "matrix"]
    rows: Codes

    @property
    def samples(self) -> Codes:
        """The samples that it lists, from the first row to the last."""
        return np.argsort(self.rows, kind="stable")[np.count_nonzero(self.rows == NONE) :]


@dataclass(frozen=True, eq=False)
class JudgedColumn:
    """A column of the sheet with the model's findings, whose codes are the core's."""

    factor: Factor
    found: _core.ColumnFindings
    #: Set if the sex genes were the evidence. The core's codes are then the sexes.
    sexes: Sexes | None

    @property
    def own_codes(self) -> Codes:
        """The factor's code for each of the core's, and last for ``NONE``."""
        if self.sexes is None:
            return np.append(np.arange(len(self.factor.levels)), NONE)
        return np.array([self.sexes.code_of(FEMALE), self.sexes.code_of(MALE), NONE])

    def value_of(self, code: int) -> Any:
        """The user's value for one of the core's codes. A sex that no sample has gets its word."""
        if code != NONE and (own := self.own_codes[code]) != NONE:
            return self.factor.levels.tolist()[own]
        if code == NONE or self.sexes is None:
            return None
        return SEXES[code][0].upper() if len(str(self.factor.levels[0])) == 1 else SEXES[code]


@dataclass(frozen=True, eq=False)
class Judged:
    """The model's answer, with what its positions refer to. The assays follow the columns."""

    found: _core.Posterior
    columns: list[JudgedColumn]
    assays: list[tuple[LinkedAssay, _core.ColumnFindings]]
    batches: list[Factor]
    orders: list[Order]
    tubes: Codes

    @cached_property
    def named(self) -> NDArray[np.bool_]:
        """Which samples are mislabelled."""
        return np.array([each == _core.Verdict.MISLABELLED for each in self.found.verdicts])


def judge(
    prepared: Prepared,
    screening: _core.Screening,
    design: Design,
    factors: list[Factor],
    sexes: Sexes | None,
    assays: list[LinkedAssay],
    tubes: Codes,
    expected_error_rate: float | None,
    runtime: Runtime,
) -> Judged:
    """Judge these columns and the linked assays together."""
    marked = [sexes if sexes and sexes.column is f and sexes.is_evidence else None for f in factors]
    coded = [
        CodedColumn(_core.ColumnKind.MARKED, each.recorded, False, each.found.table)
        if each
        else CodedColumn(
            _KINDS[factor.role], factor.codes, _is_optional(factor, factors), parts=parts_of(factor)
        )
        for factor, each in zip(factors, marked, strict=True)
    ]
    linked = [each for each in assays if each.link]
    everyone = np.arange(len(tubes))
    coded += [
        CodedColumn(_core.ColumnKind.ASSAY, everyone, False, each.link.table)
        for each in linked
        if each.link
    ]
    batches, orders = design.having(Role.BATCH, Role.PLATE), _orders(prepared.study)
    sheet = CodedSheet(
        columns=coded,
        batches=[(renumbered(each.codes), not each.named) for each in batches],
        tubes=tubes,
        orders=[each.samples for each in orders],
        turns=[each.pairs for each in design.turns],
        expected_error_rate=expected_error_rate,
    )
    found = _core.judge(prepared.values, screening.variances, sheet, runtime)
    columns = list(map(JudgedColumn, factors, found.columns, marked))
    of_assays = list(zip(linked, found.columns[len(factors) :], strict=True))
    return Judged(found, columns, of_assays, batches, orders, tubes)


def _is_optional(factor: Factor, factors: list[Factor]) -> bool:
    """What is plainly the design stays in, so that exchanges which it hides count as missed."""
    is_design = factor is factors[0] and factor.role == Role.LABEL and is_called_a_label(factor)
    return not (factor.named or is_design)


def _orders(study: Study) -> list[Order]:
    """That of the sheet's file, and that of the matrix where it differs."""
    matrix = Order("matrix", np.arange(len(study.samples)))
    if study.sheet_rows is None:
        return [Order("sheet", matrix.rows)]
    sheet = Order("sheet", study.sheet_rows)
    return [sheet] if (np.diff(sheet.samples) > 0).all() else [sheet, matrix]
