"""The default detector: one model of the whole sheet."""

from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np

from labelsift import _core
from labelsift.detectors._base import LabelFindings, Method
from labelsift.model._codes import NONE, Codes, sizes_of
from labelsift.model._design import Factor
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._remarks import LabelRemarks, Skipped
from labelsift.model._words import Standing, Verdict


@dataclass(frozen=True)
class Posterior(Method):
    """Weighs every way in which the sheet could be wrong against the expression, all at once.

    It has no settings, and nothing in it is random.
    """

    name: ClassVar[str] = "posterior"
    preparation: ClassVar[Preparation] = "normalised"
    max_samples: ClassVar[int] = 100_000

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.posterior_bytes(samples, genes)


@dataclass(frozen=True, eq=False)
class CodedColumn:
    """A column as the core takes it."""

    role: str
    codes: Codes
    optional: bool
    is_main: bool


@dataclass(frozen=True, eq=False)
class CodedSheet:
    """The design as the core takes it. An optional batch counts only if expression shows it."""

    columns: list[CodedColumn]
    batches: list[tuple[Codes, bool]]
    tubes: Codes
    orders: list[Codes]
    turns: list[list[tuple[int, int]]]
    expected_error_rate: float | None


def label_findings(
    found: "_core.ColumnFindings", label: Factor, caught_share: float
) -> LabelFindings:
    """One label's part of the model's answer. ``caught_share`` is the study's."""
    suggests = (found["verdicts"] == Verdict.MISLABELLED.value) | (label.codes == NONE)
    skipped = {
        row: Skipped.NO_LABEL if label.codes[row] == NONE else Skipped.SMALL_CLASS
        for row in found["unseen"]
    }
    small = tuple(compress(label.levels.tolist(), sizes_of(label.codes) == 1))
    details, judged = Details(), found["probabilities"][np.isfinite(found["probabilities"])]
    if found["accuracy"] is not None and len(judged):
        details = Details(accuracy=found["accuracy"], error_rate=float(judged.mean()))
    return LabelFindings(
        verdict=found["verdicts"],
        score=found["scores"],
        suggested=np.where(suggests, found["rivals"], NONE),
        remarks=LabelRemarks(Standing(found["standing"]), skipped, small_classes=small),
        columns={"probability": found["probabilities"], "position": found["positions"]},
        details=details | {"caught_share": caught_share},
    )
