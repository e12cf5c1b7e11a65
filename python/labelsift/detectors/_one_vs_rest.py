"""Runs a two-class method on any number of classes, each class against all the rest.

A sample is a suspect when its own class's run accuses it. Its suggested label is the class whose
run claims it most strongly, if any does.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.detectors._base import LabelFindings, Problem
from labelsift.model._codes import NONE
from labelsift.model._findings import Details
from labelsift.model._remarks import LabelRemarks, Skipped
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

    def run(self, method: Callable[[NDArray[np.float64]], Run]) -> dict[int, Run]:
        """Call ``method`` with each judged class as +1. Two classes share a single run."""
        if len(self.present) == 2 and len(self.judged):
            run = method(np.where(self.codes == self.present[1], 1.0, -1.0))
            return dict.fromkeys(self.judged.tolist(), run)
        return {c: method(np.where(self.codes == c, 1.0, -1.0)) for c in self.judged.tolist()}

    def own(self, runs: dict[int, Run], name: str) -> NDArray[Any]:
        """A field or an extra, with each sample's entries from its own class's run, or zero."""
        arrays = {code: (vars(run) | run.extra)[name] for code, run in runs.items()}
        picked: NDArray[Any] = np.zeros_like(next(iter(arrays.values()), np.zeros(len(self.codes))))
        for code, array in arrays.items():
            np.copyto(picked, array, where=self.codes == code)
        return picked

    def findings(
        self,
        runs: dict[int, Run],
        runtime: Runtime,
        details: Details,
        *,
        missed: str | None = None,
        columns: Iterable[str] = (),
        informative: bool = True,
    ) -> LabelFindings:
        """Join the runs into verdicts for all samples.

        ``missed`` names the array that holds the errors of leave-one-out, and ``columns`` those for
        the table.
        """
        is_judged = np.isin(self.problem.codes, self.judged)

        def column(own: NDArray[Any], blank: Any = np.nan) -> NDArray[Any]:
            cells = np.full(len(is_judged), blank)
            cells[is_judged] = own[is_judged[self.fitted]]
            return cells

        accused = self.own(runs, "accused").astype(np.intp)
        verdict = _VERDICTS[column(accused, len(_VERDICTS) - 1)]
        suggested = column(np.where(accused, self._rivals(runs), NONE), NONE)
        if not self.fitted.all():
            suggested[~self.fitted] = self._predict_unlabelled(runtime)
        right = int((column(self.own(runs, missed)) == 0).sum()) if missed else 0
        standing = Standing.CHECKED if informative else Standing.NO_SIGNAL
        small_classes = self.problem.classes[np.setdiff1d(self.present, self.judged)]
        remarks = LabelRemarks(
            standing if runs else Standing.TOO_FEW,
            skipped={
                row: Skipped.SMALL_CLASS if self.fitted[row] else Skipped.NO_LABEL
                for row in np.flatnonzero(~is_judged).tolist()
            },
            smallest_class=self.smallest_class,
            small_classes=tuple(small_classes.tolist()),
            leave_one_out=(right, int(is_judged.sum())) if missed else None,
        )
        table = {name: column(self.own(runs, name)) for name in ("score", "measure", *columns)}
        details = Details(samples=self.problem.samples[self.fitted].tolist()) | details
        score, measure = table.pop("score"), table.pop("measure")
        return LabelFindings(verdict, score, suggested, remarks, measure, table, details)

    def _rivals(self, runs: dict[int, Run]) -> NDArray[np.int64]:
        """The other class that claims each labelled sample most strongly, or ``NONE``."""
        if len(self.present) == 2:
            first, second = self.present.tolist()
            other: NDArray[np.int64] = np.where(self.codes == first, second, first)
            return other
        rival, strongest = np.full(len(self.codes), NONE), np.zeros(len(self.codes))
        for code, run in runs.items():
            stronger = (run.claim > strongest) & (self.codes != code)
            rival[stronger], strongest[stronger] = code, run.claim[stronger]
        return rival

    def _predict_unlabelled(self, runtime: Runtime) -> NDArray[np.int64]:
        samples, genes = self.problem.values.shape
        needed = _core.Footprint(samples, genes, runtime.threads).svm_fit()
        require_memory(needed, "suggesting the missing labels")
        kernel = _core.centred_gram(np.asarray(self.problem.values, np.float64), runtime)
        sides = (np.where(self.problem.codes == c, 1.0, -1.0) * self.fitted for c in self.present)
        decisions = [_core.svm_decisions(kernel, signs, SUGGESTING_C, runtime) for signs in sides]
        predicted: NDArray[np.int64] = self.present[np.argmax(decisions, axis=0)[~self.fitted]]
        return predicted
