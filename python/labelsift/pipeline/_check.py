"""From a study to its findings: prepare, screen, gather evidence, judge, and compare replicates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelsift import _core
from labelsift.checks._assays import link_assay
from labelsift.checks._replicates import both_sexes_flags
from labelsift.checks._screening import screen, screening_flags
from labelsift.checks._sex import Sexes, check_sex, sex_genes
from labelsift.detectors._adapter import assess
from labelsift.detectors._base import Detector, LabelFindings, Method
from labelsift.detectors._posterior import Posterior, label_findings
from labelsift.intake._roles import reads_as_sexes, role_of
from labelsift.model._codes import NONE, Codes, combined, determines, renumbered
from labelsift.model._design import Design, Factor
from labelsift.model._findings import Findings
from labelsift.model._prepared import Prepared
from labelsift.model._remarks import Remarks
from labelsift.model._study import Study
from labelsift.model._words import FlagKind, Role, Standing
from labelsift.pipeline._assemble import Parts, assemble
from labelsift.pipeline._judge import Judged, judge
from labelsift.pipeline._prepare import logs_of, normalise, standardised, survey
from labelsift.pipeline._replicates import against_replicates
from labelsift.runtime._memory import require_memory, require_samples
from labelsift.runtime._progress import Progress


@dataclass(frozen=True, eq=False)
class Options:
    """How to check a study."""

    method: Method
    scale: str
    expected_error_rate: float | None
    seed: int
    expect: tuple[str, ...]
    genotypes: Any
    reference: Any


def check(
    study: Study, design: Design, assays: Mapping[str, Study], options: Options, bar: Progress
) -> tuple[Findings, Remarks]:
    """Everything that the data say of the sheet, as facts."""
    method = options.method
    prepared = _prepare(study, method, options.scale, bar)
    screening = screen(prepared, design, bar.stage("Comparing samples"))
    usable = screening.tubes != NONE
    sexes = _sexes(prepared, design, bar)
    linked = []
    for name, assay in assays.items():
        theirs = _prepare(assay, Posterior(), "auto", bar)
        linked.append(
            link_assay(prepared, name, theirs, screening.tubes, bar.stage(f"Matching {name}"))
        )

    runtime = bar.stage(f"Checking labels with {method.name}")
    factors = _judged_factors(design, sexes, with_labels=not isinstance(method, Detector))

    def judge_tubes(tubes: Codes) -> Judged:
        rate = options.expected_error_rate
        return judge(prepared, screening, design, factors, sexes, linked, tubes, rate, runtime)

    judged = judge_tubes(screening.tubes)
    flags = list(screening_flags(screening, prepared, design))
    if isinstance(method, Detector):
        labels = _by_detector(method, prepared, design, screening, bar)
    else:
        isolated = {each.row: each for each in flags if each.kind == FlagKind.ISOLATED}
        mixed = against_replicates(prepared, screening, judged, list(isolated), bar)
        # A mixture lies between the groups, which is why it has no near neighbour.
        explained = [isolated.get(each.row) for each in mixed]
        flags = [each for each in flags if each not in explained]
        # A mixture is neither of its two classes, so the sheet is judged again without it.
        if named := [each.row for each in mixed if judged.named[each.row]]:
            judged = judge_tubes(
                np.where(np.isin(judged.tubes, judged.tubes[named]), NONE, judged.tubes)
            )
        labels, flags = _by_model(judged), flags + mixed
    if sexes:
        known = {each.row for each in flags if each.kind == FlagKind.MIXTURE}
        flags += [each for each in both_sexes_flags(sexes, usable) if each.row not in known]
    parts = Parts(prepared, design, screening, sexes, linked, judged, labels, flags)
    return assemble(
        parts, method, options.scale, options.expected_error_rate, options.seed, runtime
    )


def _prepare(study: Study, method: Method, scale: str, bar: Progress) -> Prepared:
    """Normalise the study, unless it is too large. The genes that count are known only midway."""
    samples, genes = study.values.shape
    advice = (
        "use the default method, posterior"
        if samples <= Posterior.max_samples
        else "split the study"
    )
    require_samples(method.name, samples, method.max_samples, advice)
    require_memory(_core.survey_bytes(samples, genes), "checking this study")
    is_paper = isinstance(method, Detector)
    plan = survey(study, scale, bar.stage("Recognising the scale"), damped=not is_paper)
    genes = len(plan.genes)
    # The normalised values, and for a paper's method a copy in double precision.
    copies = (12 if is_paper else 4) * samples * genes
    job = f"{method.name} on {samples:,} samples and {genes:,} genes"
    require_memory(
        copies + max(method.working_bytes(samples, genes), _core.screening_bytes(samples, genes)),
        job,
    )
    return normalise(study, plan, bar.stage("Normalising"))


def _sexes(prepared: Prepared, design: Design, bar: Progress) -> Sexes | None:
    """The sex column is the one in that role, or a label that says the same or reads as sexes."""
    column, labels = design.first(Role.SEX), design.having(Role.LABEL)
    if column is None:
        column = next((f for f in labels if reads_as_sexes(f) or role_of(f) == Role.SEX), None)
    else:
        column = next((each for each in labels if _is_same_split(each, column)), column)
    if column is None:
        return None
    runtime = bar.stage("Checking sex")
    genes = sex_genes(prepared.study) if prepared.plan.scale != "beta" else ([], [])
    logs = [logs_of(prepared, each, runtime) for each in genes]
    batches = (renumbered(each.codes) for each in design.having(Role.BATCH))
    return check_sex(prepared, column, logs, combined(batches, len(column.codes)), runtime)


def _is_same_split(first: Factor, second: Factor) -> bool:
    return (
        first.named
        and determines(first.codes, second.codes)
        and determines(second.codes, first.codes)
    )


def _judged_factors(design: Design, sexes: Sexes | None, *, with_labels: bool) -> list[Factor]:
    roles = (
        (Role.LABEL, Role.NUMBER, Role.OUTCOME, Role.SUBJECT) if with_labels else (Role.SUBJECT,)
    )
    factors = design.having(*roles)
    # A paper's method leaves the labels to its own detector, and the sex to the genes.
    if sexes and sexes.column not in factors and (with_labels or sexes.is_evidence):
        factors.append(sexes.column)
    return factors


def _by_model(judged: Judged) -> list[tuple[Factor, LabelFindings]]:
    """The labels that were named or could be checked, or else the likeliest."""
    labels = [
        (each.factor, label_findings(each.found, each.factor, each.own_codes))
        for each in judged.columns
        if each.factor.role == Role.LABEL
    ]
    shown = [
        each for each in labels if each[0].named or each[1].remarks.standing == Standing.CHECKED
    ]
    return shown or labels[:1]


def _by_detector(
    detector: Detector,
    prepared: Prepared,
    design: Design,
    screening: _core.Screening,
    bar: Progress,
) -> list[tuple[Factor, LabelFindings]]:
    runtime, rows = (
        bar.stage(f"Checking labels with {detector.name}"),
        np.flatnonzero(screening.tubes != NONE),
    )
    values = standardised(prepared, rows, detector.preparation, runtime)
    # Technical replicates, or else duplicates.
    is_lane = np.bincount(design.tubes)[design.tubes] > 1
    twins = np.where(is_lane, screening.tubes + len(is_lane), screening.duplicates)
    found = []
    for label in design.having(Role.LABEL):
        sex = [
            each
            for each in design.having(Role.SEX)
            if not _is_same_split(replace(label, named=True), each)
        ]
        batches = list({each.name: each for each in [*design.having(Role.BATCH), *sex]}.values())
        found.append(
            (label, assess(detector, prepared, values, rows, label, batches, twins, runtime))
        )
    return found
