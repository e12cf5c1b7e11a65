"""Runs a two-class method on any number of classes, each class against all the rest.

A sample is a suspect when its own class's run accuses it. Its suggested label is the class whose
run claims it most strongly, if any does.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._two_classes import Floats, footprint
from labelsift.detectors._base import LabelFindings, Problem, Skipped
from labelsift.model._codes import NONE, Codes
from labelsift.model._findings import Details
from labelsift.model._words import Standing, Verdict
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

#: Left out of a class of two, a sample has a single classmate to vouch for it.
SMALLEST_CLASS = 3
#: The papers' cost, for the SVM that suggests labels for samples that have none.
SUGGESTING_C = 1.0
#: By whether a sample is accused, and last for one that is not judged.
_VERDICTS = np.array([Verdict.OK, Verdict.MISLABELLED, Verdict.UNASSESSED], dtype=object)


@dataclass(frozen=True, eq=False)
class Run:
    """A method's answer on one class against the rest, with an entry for each labelled sample.

    ``score`` is higher for the more suspicious. ``claim`` is positive if the sample looks like the
    other side, and higher the more it does. ``measure`` is the count or the margin on which a
    suspect is named. Arrays in ``extra`` have the samples on their last axis.
    """

    accused: NDArray[np.bool_]
    score: NDArray[Any]
    claim: NDArray[Any]
    measure: NDArray[Any]
    extra: dict[str, NDArray[Any]] = field(default_factory=dict)


class Contest:
    """The labelled samples of a problem, and the classes that are large enough to be judged.

    ``fitted`` marks the samples that have a label, and ``values`` and ``codes`` are theirs. Classes
    below ``smallest_class`` are not ``judged``, but still serve among the rest.
    """

    def __init__(self, problem: Problem, smallest_class: int = SMALLEST_CLASS) -> None:
        self.problem = problem
        self.smallest_class = smallest_class
        self.fitted = problem.codes != NONE
        self.values = problem.values if self.fitted.all() else problem.values[self.fitted]
        self.codes = problem.codes[self.fitted]
        self.present, sizes = np.unique(self.codes, return_counts=True)
        self.judged = self.present[sizes >= smallest_class]
        self.is_judged = np.isin(problem.codes, self.judged)

    def run(self, method: Callable[[Floats], Run]) -> None:
        """Call ``method`` with each judged class as +1. Two classes share a single run."""
        judged = self.judged.tolist()
        if len(self.present) == 2 and judged:
            shared = method(np.where(self.codes == self.present[1], 1.0, -1.0))
            self.runs = dict.fromkeys(judged, shared)
        else:
            self.runs = {code: method(np.where(self.codes == code, 1.0, -1.0)) for code in judged}

    def own(self, name: str) -> NDArray[Any]:
        """A field or an extra, with each sample's entries from its own class's run, or zero."""
        arrays = {code: (vars(run) | run.extra)[name] for code, run in self.runs.items()}
        picked: NDArray[Any] = np.zeros_like(next(iter(arrays.values()), np.zeros(len(self.codes))))
        for code, array in arrays.items():
            np.copyto(picked, array, where=self.codes == code)
        return picked

    def column(self, own: NDArray[Any], blank: Any = np.nan) -> NDArray[Any]:
        """An entry for each of the problem's samples, and ``blank`` where it was not judged."""
        cells = np.full(len(self.is_judged), blank)
        cells[self.is_judged] = own[self.is_judged[self.fitted]]
        return cells

    def findings(self, runtime: Runtime, details: Details, missed: str = "") -> LabelFindings:
        """Verdicts for all samples. ``missed`` names the array of leave-one-out's errors."""
        accused, problem = self.own("accused").astype(np.intp), self.problem
        found = LabelFindings(
            verdict=_VERDICTS[self.column(accused, len(_VERDICTS) - 1)],
            score=self.column(self.own("score")),
            suggested=self.column(np.where(accused, self._rivals(), NONE), NONE),
            standing=Standing.CHECKED if self.runs else Standing.TOO_FEW,
            measure=self.column(self.own("measure")),
            details=Details(samples=problem.samples[self.fitted].tolist()) | details,
            smallest_class=self.smallest_class,
            small_classes=tuple(problem.classes[np.setdiff1d(self.present, self.judged)].tolist()),
        )
        for row in np.flatnonzero(~self.is_judged).tolist():
            found.skipped[row] = Skipped.SMALL_CLASS if self.fitted[row] else Skipped.NO_LABEL
        if not self.fitted.all():
            found.suggested[~self.fitted] = self._predict_unlabelled(runtime)
        if missed:
            right = self.column(self.own(missed)) == 0
            found.leave_one_out = int(right.sum()), int(self.is_judged.sum())
        return found

    def _rivals(self) -> Codes:
        """The other class that claims each labelled sample most strongly, or ``NONE``."""
        if len(self.present) == 2:
            return np.asarray(self.present.sum() - self.codes)
        rival, strongest = np.full(len(self.codes), NONE), np.zeros(len(self.codes))
        for code, run in self.runs.items():
            stronger = (run.claim > strongest) & (self.codes != code)
            rival[stronger], strongest[stronger] = code, run.claim[stronger]
        return rival

    def _predict_unlabelled(self, runtime: Runtime) -> NDArray[np.int64]:
        needed = footprint(self.problem.values, runtime).svm_fit()
        require_memory(needed, "suggesting the missing labels")
        kernel = _core.centred_gram(np.asarray(self.problem.values, np.float64), runtime)
        sides = (np.where(self.problem.codes == c, 1.0, -1.0) * self.fitted for c in self.present)
        decisions = [_core.svm_decisions(kernel, signs, SUGGESTING_C, runtime) for signs in sides]
        predicted: NDArray[np.int64] = self.present[np.argmax(decisions, axis=0)[~self.fitted]]
        return predicted
