"""MFMW-outlier (Leung, Chang and Hung 2012) as a method of ``detect``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from labelsift import _core
from labelsift._two_classes import Floats
from labelsift.detectors._base import Detector, LabelFindings, Problem, Skipped
from labelsift.detectors._one_vs_rest import Contest, Run
from labelsift.mfmw import MAX_SAMPLES, STABLE_FREQUENCY, TYPICAL_PASSES, Removal, Settings
from labelsift.model._findings import Details
from labelsift.model._prepared import Preparation
from labelsift.model._words import Standing, Verdict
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
        self._warn_if_long(contest.values.shape, runtime, passes=TYPICAL_PASSES * sides)
        removals: list[Removal] = []
        leanings: list[Floats] = []

        def run(signs: Floats) -> Run:
            removals.append(self._remove(contest.values, signs, runtime))
            if not contest.fitted.all():
                # The vote of wrappers that are trained on the samples which were never removed.
                kept = removals[-1].passes[-1].samples
                x, own = contest.values[kept], signs[kept]
                genes = self._select(x, own, runtime).genes
                new = problem.values[np.ix_(~contest.fitted, genes)]
                leanings.append(_lean(self._decide(x[:, genes], own, new, runtime)))
            return _as_run(removals[-1], signs)

        contest.run(run)
        findings = contest.findings(runtime, _details(contest, removals))
        findings.columns["removed_in_pass"] = contest.column(contest.own("removed_in_pass"))
        if removals and all(each.stopped_early and not each.outliers for each in removals):
            findings.standing = Standing.NO_SIGNAL
        blocked = np.flatnonzero(contest.fitted)[contest.own("blocked") != 0]
        findings.verdict[blocked] = Verdict.UNASSESSED
        findings.skipped.update(dict.fromkeys(blocked.tolist(), Skipped.BLOCKED))
        if len(contest.present) == 2 and leanings:
            findings.suggested[~contest.fitted] = contest.present[(leanings[0] > 0).astype(int)]
        elif leanings:
            findings.suggested[~contest.fitted] = contest.judged[np.argmax(leanings, axis=0)]
        return findings

    def working_bytes(self, samples: int, genes: int) -> int:
        return _core.Footprint(samples, genes, cores()).mfmw_pass(self)


def _lean(decisions: Floats) -> Floats:
    """The wrappers' mean vote, from about -1 to 1."""
    return np.asarray((np.sign(decisions) + LEAN_WEIGHT * np.tanh(decisions)).mean(axis=1))


def _as_run(removal: Removal, signs: Floats) -> Run:
    samples = len(signs)
    wrong, lean, last_pass = np.zeros(samples), np.zeros(samples), np.zeros(samples, np.int64)
    right = np.zeros(samples, bool)
    for number, folds in enumerate(removal.passes, 1):
        wrong[folds.samples], last_pass[folds.samples] = folds.errors.mean(axis=1), number
        lean[folds.samples], right[folds.samples] = _lean(folds.decisions), folds.right
    removed = last_pass < len(removal.passes)
    extra = {"blocked": (wrong == 1) & ~removed, "kept": ~removed, "right": right}
    extra["removed_in_pass"] = np.where(removed, last_pass, np.nan)
    return Run(removed, wrong + removed / last_pass, -signs * lean, last_pass, extra)


def _details(contest: Contest, removals: list[Removal]) -> Details:
    """With several runs, a gene has its highest frequency and a sample its own class's outcome."""
    frequencies: dict[int, float] = {}
    pairs = (pair for removal in removals for pair in removal.gene_frequencies.items())
    for gene, share in sorted(pairs, key=lambda pair: -pair[1]):
        frequencies.setdefault(gene, share)
    names, shares = contest.problem.genes[list(frequencies)].tolist(), list(frequencies.values())
    kept, right = (int(contest.own(name).sum()) for name in ("kept", "right"))
    return {
        "gene_frequencies": {"gene": names, "frequency": shares},
        "stable_genes": names[: sum(share >= STABLE_FREQUENCY for share in shares)],
        "accuracy": right / kept if kept else None,
        "samples_left": kept,
        "passes": max((len(removal.passes) for removal in removals), default=0),
        "stopped_early": any(removal.stopped_early for removal in removals),
    }
