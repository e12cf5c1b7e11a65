"""Putting one label column before a detector, and its findings into table columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._text import quoted
from labelsift.checks._markers import marker_genes
from labelsift.detectors._base import NONE, Detector, Findings, Problem
from labelsift.model._design import (
    Design,
    Factor,
    compact,
    determines,
    each_unknown_alone,
    joined,
    renumbered,
)
from labelsift.model._result import Assessment
from labelsift.pipeline._prepare import Prepared
from labelsift.runtime._threads import Runtime

#: Passes over several batch factors. Centring one disturbs another less each time.
CENTRING_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Samples:
    """What all label columns share, for the samples that are neither empty nor failed.

    Attributes
    ----------
    values : ndarray of shape (samples, genes)
        In the detector's preparation.
    twins : ndarray of shape (samples,)
        A code that duplicates share.
    """

    prepared: Prepared
    values: NDArray[Any]
    design: Design
    twins: NDArray[np.int64]
    expected_error_rate: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class Judgement:
    """The detector's answer on one label column. Arrays cover every sample of the study.

    Attributes
    ----------
    believed
        The label's codes, with the suggested class in place of each ``mislabelled`` one.
    """

    assessment: Assessment
    columns: dict[str, Any]
    believed: NDArray[np.int64]
    notes: list[str]


def judge(detector: Detector, samples: Samples, label: Factor, runtime: Runtime) -> Judgement:
    """Put one label column before the detector."""
    rows, count = samples.prepared.rows, len(label.codes)
    findings, notes = _assess(detector, samples, label, runtime)
    markers, genes_against = marker_genes(samples.prepared, label, findings, runtime)
    columns = {
        "label": label.cells.array,
        "verdict": _spread(findings.verdict.astype(object), rows, count, "unassessed"),
        "score": _spread(findings.score, rows, count),
        "suggested_label": _spread(label.values_of(findings.suggested), rows, count),
        "reason": _spread(findings.reason.astype(object), rows, count, ""),
        **{name: _spread(each, rows, count) for name, each in findings.columns.items()},
        "genes_against": genes_against,
    }
    corrected = (findings.verdict == "mislabelled") & (findings.suggested != NONE)
    believed = label.codes.copy()
    believed[rows[corrected]] = findings.suggested[corrected]
    sizes = np.bincount(label.codes[label.codes != NONE]).tolist()
    assessment = Assessment(
        label=label.name,
        prefix=f"{label.name}_" if len(samples.design.labels) > 1 else "",
        class_sizes=dict(zip(label.levels.tolist(), sizes, strict=True)),
        statement=findings.statement,
        informative=findings.informative,
        details=findings.details,
        markers=markers,
    )
    return Judgement(assessment, columns, believed, notes)


def _assess(
    detector: Detector, samples: Samples, label: Factor, runtime: Runtime
) -> tuple[Findings, list[str]]:
    """The findings in the label's own codes, although a class may have lost all its samples."""
    codes = label.codes[samples.prepared.rows]
    present = np.unique(codes[codes != NONE])
    if len(present) < 2 and not detector.handles_design:
        return _unassessable(len(codes)), []
    nuisances = samples.design.nuisances(label)
    problem = _problem(samples, compact(codes), label.levels[present], nuisances)
    notes: list[str] = []
    if detector.handles_design:
        findings = detector.assess(problem, runtime)
    else:
        problem, notes = _without_batches(problem, label, nuisances)
        findings = _assess_without_twins(detector, problem, compact(samples.twins), runtime)
    own_codes = np.append(present, NONE)
    rival = None if findings.rival is None else own_codes[findings.rival]
    return replace(findings, suggested=own_codes[findings.suggested], rival=rival), notes


def _problem(
    samples: Samples, codes: NDArray[np.int64], classes: pd.Index, nuisances: list[Factor]
) -> Problem:
    prepared, subject = samples.prepared, samples.design.subject
    subjects = each_unknown_alone(subject.codes[prepared.rows]) if subject else None
    batches = [renumbered(each.codes[prepared.rows]) for each in nuisances]
    return Problem(
        values=samples.values,
        samples=prepared.study.samples[prepared.rows],
        genes=prepared.study.genes[prepared.plan.genes],
        codes=codes,
        classes=classes,
        batches=np.array(batches, dtype=np.int64).reshape(len(batches), len(codes)),
        subjects=subjects,
        groups=compact(samples.twins) if subjects is None else joined(subjects, samples.twins),
        expected_error_rate=samples.expected_error_rate,
        seed=samples.seed,
    )


def _spread(cells: Any, rows: NDArray[np.int64], count: int, blank: Any = None) -> Any:
    """``count`` cells: those given at ``rows``, and ``blank`` or missing elsewhere."""
    if len(rows) == count:
        return cells.copy()
    if not isinstance(cells, np.ndarray):  # a pandas array, which has its own missing value
        return pd.Series(cells, index=rows).reindex(range(count)).array
    numeric = cells.dtype.kind in "fiu"
    column = np.full(count, np.nan) if numeric else np.full(count, blank, dtype=object)
    column[rows] = cells
    return column


def _unassessable(count: int) -> Findings:
    return Findings(
        verdict=np.full(count, "unassessed", dtype=object),
        score=np.full(count, np.nan),
        suggested=np.full(count, NONE),
        reason=np.full(count, "No other class has a usable sample.", dtype=object),
        statement="Fewer than two classes have usable samples, so no label could be checked.",
        informative=False,
    )


def _without_batches(
    problem: Problem, label: Factor, nuisances: list[Factor]
) -> tuple[Problem, list[str]]:
    """Centre each batch, which needs no labels, unless that would remove the classes too."""
    removable, notes = [], []
    for batch, factor in zip(problem.batches, nuisances, strict=True):
        names = quoted(factor.name), quoted(label.name)
        if determines(batch, problem.codes):
            notes.append(
                f"Each level of {names[0]} holds only one class of {names[1]}, so the two cannot "
                f"be told apart: the findings may reflect either, and {names[0]} was not removed."
            )
        else:
            removable.append(batch)
            notes.append(f"Each level of {names[0]} was centred, without the labels.")
    if not removable:
        return problem, notes
    values = problem.values.copy()
    for batch in removable * (CENTRING_ROUNDS if len(removable) > 1 else 1):
        _centre(values, batch)
    return replace(problem, values=values), notes


def _centre(values: NDArray[Any], batch: NDArray[np.int64]) -> None:
    """Shrink each batch's mean, in place, to the length that noise alone would give it.

    Removing it entirely would make each sample the negative of the sum of its batch, from which a
    classifier predicts the opposite of the batch's commoner label for a sample that is left out.
    """
    sizes = np.bincount(batch)
    centre = values.mean(axis=0)
    values -= centre
    means = np.array([values[batch == level].mean(axis=0) for level in range(len(sizes))])
    lengths = np.einsum("ij,ij->i", means, means, dtype=float)
    within = np.einsum("ij,ij->", values, values, dtype=float) - (sizes * lengths).sum()
    noise = max(within, 0) / (len(batch) - len(sizes)) / sizes
    kept = np.sqrt(np.minimum(noise / np.maximum(lengths, np.finfo(np.float32).tiny), 1))
    for level, mean in enumerate(means):
        values[batch == level] += centre - (1 - kept[level]) * mean


def _assess_without_twins(
    detector: Detector, problem: Problem, twins: NDArray[np.int64], runtime: Runtime
) -> Findings:
    """Fit one of each set of duplicates, and judge the others by what was found for it."""
    labelled = np.flatnonzero(problem.codes != NONE)
    first = np.full(len(twins), NONE)
    first[twins[labelled[::-1]]] = labelled[::-1]
    copies = labelled[first[twins[labelled]] != labelled]
    codes = problem.codes.copy()
    codes[copies] = NONE
    if len(np.unique(codes[codes != NONE])) < 2:
        return _unassessable(len(codes))
    findings = detector.assess(replace(problem, codes=codes), runtime)
    verdict, reason = findings.verdict.astype(object), findings.reason.astype(object)
    score, suggested = findings.score.copy(), findings.suggested.copy()
    for copy, twin in zip(copies, first[twins[copies]], strict=True):
        for column in (verdict, reason, score, suggested):
            column[copy] = column[twin]
        if problem.codes[copy] != codes[twin] and verdict[twin] in ("ok", "mislabelled"):
            believed = codes[twin] if verdict[twin] == "ok" else suggested[twin]
            wrong = believed not in (problem.codes[copy], NONE)
            verdict[copy], suggested[copy] = ("mislabelled", believed) if wrong else ("ok", NONE)
            reason[copy] = "Its duplicate has another label, which fits." if wrong else ""
            score[copy] = np.nanmax(findings.score) if wrong else np.nanmin(findings.score)
    return replace(findings, verdict=verdict, reason=reason, score=score, suggested=suggested)
