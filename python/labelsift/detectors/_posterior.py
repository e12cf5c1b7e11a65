"""The default detector: one model of the whole sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.detectors._base import LabelFindings, Method
from labelsift.model._codes import NONE, Codes, sizes_of
from labelsift.model._design import Factor
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._remarks import LabelRemarks, Skipped
from labelsift.model._words import Standing, Verdict

VERDICTS = {
    _core.Verdict.OK: Verdict.OK,
    _core.Verdict.AMBIGUOUS: Verdict.AMBIGUOUS,
    _core.Verdict.MISLABELLED: Verdict.MISLABELLED,
    _core.Verdict.UNASSESSED: Verdict.UNASSESSED,
}
STANDINGS = {
    _core.Standing.CHECKED: Standing.CHECKED,
    _core.Standing.NO_SIGNAL: Standing.NO_SIGNAL,
    _core.Standing.OTHER_SPLIT: Standing.OTHER_SPLIT,
    _core.Standing.TOO_FEW: Standing.TOO_FEW,
    _core.Standing.OUT_OF_ORDER: Standing.OUT_OF_ORDER,
}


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
    """A column as the core takes it. Sex and assays bring a ``table`` of likelihoods."""

    kind: _core.ColumnKind
    codes: Codes
    optional: bool
    table: NDArray[np.float32] | None = None
    parts: Sequence[Sequence[int]] = ()


@dataclass(frozen=True, eq=False)
class CodedSheet:
    """The design as the core takes it. An optional batch counts only if expression shows it."""

    columns: list[CodedColumn]
    batches: list[tuple[Codes, bool]]
    tubes: Codes
    orders: list[Codes]
    turns: list[list[tuple[int, int]]]
    expected_error_rate: float | None


def label_findings(found: _core.ColumnFindings, label: Factor, own_codes: Codes) -> LabelFindings:
    """One label's part of the model's answer. ``own_codes`` are the label's for the core's."""
    verdict = np.array([VERDICTS[each] for each in found.verdicts], dtype=object)
    suggests = (verdict == Verdict.MISLABELLED) | (label.codes == NONE)
    skipped = {
        row: Skipped.NO_LABEL if label.codes[row] == NONE else Skipped.SMALL_CLASS
        for row in found.unseen.tolist()
    }
    small = tuple(label.levels[sizes_of(label.codes) == 1].tolist())
    details = Details()
    if found.accuracy is not None:
        details["accuracy"] = found.accuracy
        details["error_rate"] = float(np.nanmean(found.probabilities))
    return LabelFindings(
        verdict=verdict,
        score=found.scores,
        suggested=np.where(suggests, own_codes[found.rivals], NONE),
        remarks=LabelRemarks(STANDINGS[found.standing], skipped, small_classes=small),
        columns={"probability": found.probabilities, "position": found.positions},
        details=details,
    )
