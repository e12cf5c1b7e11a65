"""MFMW-outlier (Leung, Chang and Hung 2012) as a method of ``detect``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.detectors._base import Detector, LabelFindings, Problem
from labelsift.detectors._one_vs_rest import Contest, Run
from labelsift.mfmw._outliers import (
    STABLE_FREQUENCY,
    TYPICAL_PASSES,
    Removal,
    run_removal,
    warn_if_long,
)
from labelsift.mfmw._selection import run_selection
from labelsift.mfmw._settings import MAX_SAMPLES, Settings
from labelsift.mfmw._wrappers import run_wrappers
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._remarks import Skipped
from labelsift.model._words import Verdict
from labelsift.runtime._threads import Runtime, cores

#: Decision values only settle which of two classes with equal votes claims a sample.
LEAN_WEIGHT = 1e-3


@dataclass(frozen=True)
class MFMWOutlier(Settings, Detector):
    """Accuses a sample that every wrapper misclassifies, on genes chosen without it.

    Suspects are removed and the pass is repeated, until one finds none. ``score`` is the share of
    wrappers that were wrong in the sample's last pass, plus 1 / ``removed_in_pass``. The settings
    are those of :class:`labelsift.mfmw.Settings`.
    """

    name: ClassVar[str] = "mfmw-outlier"
    preparation: ClassVar[Preparation] = "sample-scaled"
    max_samples: ClassVar[int] = MAX_SAMPLES

    def assess(self, problem: Problem, runtime: Runtime) -> LabelFindings:
        contest = Contest(problem)
        sides = 1 if len(contest.present) == 2 else len(contest.judged)
        warn_if_long(contest.values.shape, self, runtime, passes=TYPICAL_PASSES * sides)
        removals: list[Removal] = []
        leanings: list[NDArray[np.float64]] = []

        def run(signs: NDArray[np.float64]) -> Run:
            removals.append(run_removal(contest.values, signs, self, runtime))
            if not contest.fitted.all():
                leanings.append(self._lean_of_unlabelled(contest, signs, removals[-1], runtime))
            return _as_run(removals[-1], signs)

        runs = contest.run(run)
        details = _details(contest, runs, removals)
        findings = contest.findings(
            runs,
            runtime,
            details,
            columns=["removed_in_pass"],
            informative=any(removal.outliers or not removal.stopped_early for removal in removals),
        )
        blocked = np.flatnonzero(contest.fitted)[contest.own(runs, "blocked") != 0]
        findings.verdict[blocked] = Verdict.UNASSESSED
        findings.remarks.skipped.update(dict.fromkeys(blocked.tolist(), Skipped.BLOCKED))
        if len(contest.present) == 2 and leanings:
            findings.suggested[~contest.fitted] = contest.present[(leanings[0] > 0).astype(int)]
        elif leanings:
            findings.suggested[~contest.fitted] = contest.judged[np.argmax(leanings, axis=0)]
        return findings

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).mfmw_pass(self)

    def _lean_of_unlabelled(
        self, contest: Contest, signs: NDArray[np.float64], removal: Removal, runtime: Runtime
    ) -> NDArray[np.float64]:
        """The vote of wrappers that are trained on the samples which were never removed."""
        kept = removal.passes[-1].samples
        x, signs = contest.values[kept], signs[kept]
        genes = run_selection(x, signs, self, runtime).genes
        new = contest.problem.values[np.ix_(~contest.fitted, genes)]
        return _lean(run_wrappers(x[:, genes], signs, new, self, runtime))


def _lean(decisions: NDArray[np.float64]) -> NDArray[np.float64]:
    """The wrappers' mean vote, from about -1 to 1."""
    return np.asarray((np.sign(decisions) + LEAN_WEIGHT * np.tanh(decisions)).mean(axis=1))


def _as_run(removal: Removal, signs: NDArray[np.float64]) -> Run:
    samples = len(signs)
    wrong, lean, last_pass = np.zeros(samples), np.zeros(samples), np.zeros(samples, np.int64)
    right = np.zeros(samples, bool)
    for number, folds in enumerate(removal.passes, 1):
        wrong[folds.samples], last_pass[folds.samples] = folds.errors.mean(axis=1), number
        lean[folds.samples], right[folds.samples] = _lean(folds.decisions), folds.right
    removed = last_pass < len(removal.passes)
    return Run(
        accused=removed,
        score=wrong + removed / last_pass,
        claim=-signs * lean,
        measure=last_pass,
        extra={
            "removed_in_pass": np.where(removed, last_pass, np.nan),
            "blocked": (wrong == 1) & ~removed,
            "kept": ~removed,
            "right": right,
        },
    )


def _details(contest: Contest, runs: dict[int, Run], removals: list[Removal]) -> Details:
    """With several runs, a gene has its highest frequency and a sample its own class's outcome."""
    frequencies: dict[int, float] = {}
    pairs = (pair for removal in removals for pair in removal.gene_frequencies.items())
    for gene, share in sorted(pairs, key=lambda pair: -pair[1]):
        frequencies.setdefault(gene, share)
    names, shares = contest.problem.genes[list(frequencies)].tolist(), list(frequencies.values())
    kept, right = (int(contest.own(runs, name).sum()) for name in ("kept", "right"))
    return {
        "gene_frequencies": {"gene": names, "frequency": shares},
        "stable_genes": names[: sum(share >= STABLE_FREQUENCY for share in shares)],
        "accuracy": right / kept if kept else None,
        "samples_left": kept,
        "passes": max((len(removal.passes) for removal in removals), default=0),
        "stopped_early": any(removal.stopped_early for removal in removals),
    }
