"""Gathering what each stage found into one table and one set of findings."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, is_dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.checks._assays import LinkedAssay
from labelsift.checks._markers import marker_genes
from labelsift.checks._sex import Sexes
from labelsift.detectors._base import Detector, LabelFindings, Method
from labelsift.detectors._posterior import STANDINGS
from labelsift.model._codes import NONE, determines, renumbered, sizes_of
from labelsift.model._design import Design, Factor
from labelsift.model._findings import MOST, Assay, Assessment, Findings, Flag, Settings, SheetColumn
from labelsift.model._prepared import Prepared
from labelsift.model._remarks import Remarks, SexRemarks
from labelsift.model._words import SERIOUS, FlagKind, RepairKind, Role, Standing, Status, Verdict
from labelsift.pipeline._flags import model_flags
from labelsift.pipeline._judge import Judged
from labelsift.pipeline._repairs import Repairs, followers
from labelsift.pipeline._table import sample_table
from labelsift.runtime._threads import Runtime


@dataclass(frozen=True, eq=False)
class Parts:
    """What the stages found. ``flags`` are those of the checks."""

    prepared: Prepared
    design: Design
    screening: _core.Screening
    sexes: Sexes | None
    assays: list[LinkedAssay]
    judged: Judged
    labels: list[tuple[Factor, LabelFindings]]
    flags: list[Flag]


def assemble(
    parts: Parts, method: Method, scale: str, error_rate: float | None, seed: int, runtime: Runtime
) -> tuple[Findings, Remarks]:
    """The findings, with every sentence still empty."""
    prepared, design, judged = parts.prepared, parts.design, parts.judged
    study, is_paper = prepared.study, isinstance(method, Detector)
    standings = {each.factor.name: STANDINGS[each.found.standing] for each in judged.columns}
    standings |= {label.name: found.remarks.standing for label, found in parts.labels}
    checked = [
        each.factor
        for each in judged.columns
        if each.factor.named or standings[each.factor.name] == Standing.CHECKED
    ]
    follows = followers(design, checked)
    repairs = Repairs(judged, design, study.samples, follows).all() if judged.found.repairs else ()
    flags = [*model_flags(judged, repairs, study.samples), *parts.flags]
    flags += _detector_flags(parts) if is_paper else ()
    flags.sort(
        key=lambda each: (list(FlagKind).index(each.kind), -(each.probability or 0), each.row)
    )
    caught_share = None if is_paper else _caught_share(judged)

    assessments, genes_against = [], []
    for label, found in parts.labels:
        markers, genes = marker_genes(
            prepared, label, parts.screening.tubes != NONE, _rivals(label, flags), runtime
        )
        details = (
            found.details
            if caught_share is None
            else found.details | {"caught_share": caught_share}
        )
        sizes = dict(zip(label.levels.tolist(), sizes_of(label.codes).tolist(), strict=True))
        prefix = f"{label.name}_" if len(parts.labels) > 1 else ""
        is_informative = found.remarks.standing == Standing.CHECKED
        assessments.append(
            Assessment(label.name, prefix, sizes, "", is_informative, details, markers)
        )
        genes_against.append(genes)

    unkept = (Role.TECHNICAL, Role.UNUSED)
    kept = [each for each in design.factors if each.role not in unkept or each.name in follows]
    findings = Findings(
        table=sample_table(
            study.samples,
            parts.labels,
            genes_against,
            judged,
            parts.sexes,
            parts.assays,
            flags,
            repairs,
        ),
        assessments=tuple(assessments),
        settings=_settings(parts, method, error_rate, seed),
        notes=(),
        n_genes=len(study.genes),
        coordinates=_per_sample(
            parts, dict(zip("xy", parts.screening.coordinates.T, strict=False))
        ),
        sources=study.sources,
        caught_share=caught_share,
        repairs=repairs,
        flags=tuple(flags),
        columns=tuple(_columns(parts, standings, follows)),
        assays=tuple(_assays(parts)),
        sheet=pd.DataFrame({each.name: each.cells.array for each in kept}, index=study.samples),
        measures=_per_sample(parts, _measures(parts)),
        explained=tuple(parts.screening.explained),
    )
    findings = _with_statuses(findings, {label.name for label, _ in parts.labels})
    source: Literal["given", "read", "recognised"] = (
        "given" if scale != "auto" else "read" if study.scale else "recognised"
    )
    remarks = Remarks(
        design=design,
        prepared=prepared,
        preparation=method.preparation,
        scale_source=source,
        labels=tuple(found.remarks for _, found in parts.labels),
        sex=_sex_remarks(parts.sexes) if parts.sexes else None,
        assay_notes={each.name: each.prepared.study.notes for each in parts.assays},
    )
    return findings, remarks


def _with_statuses(findings: Findings, main: set[str]) -> Findings:
    def status(flags: list[Flag], is_out_of_order: bool, shares: list[float | None]) -> Status:
        if is_out_of_order or any(each.kind in SERIOUS for each in flags):
            return Status.FAIL
        if flags:
            return Status.REVIEW
        return Status.PASS if min(each or 0 for each in shares) >= MOST else Status.UNCHECKED

    columns = []
    for column in findings.columns:
        share = findings.caught_share if column.standing == Standing.CHECKED else 0.0
        own = [flag for flag in findings.flags if flag.column == column.name]
        found = status(own, column.standing == Standing.OUT_OF_ORDER, [share])
        tested = replace(column, is_main=column.name in main, status=found, caught_share=share)
        columns.append(tested if column.standing and column.role != Role.BATCH else column)
    shares = [findings.caught_share, *(each.caught_share for each in findings.assays)]
    shares += [column.caught_share for column in columns if column.is_main]
    is_out_of_order = any(column.standing == Standing.OUT_OF_ORDER for column in columns)
    return replace(
        findings,
        columns=tuple(columns),
        status=status(list(findings.flags), is_out_of_order, shares),
        repairs=tuple(
            replace(repair, is_safe=repair.is_sure and repair.kind != RepairKind.RELABEL)
            for repair in findings.repairs
        ),
    )


def _caught_share(judged: Judged) -> float:
    """An exchange with a sample that has a record, but could not be judged, is missed too."""
    was_judged = np.isfinite(judged.found.probabilities)
    has_record = np.any([was_judged, *(each.factor.codes != NONE for each in judged.columns)], 0)
    pairs, all_pairs = (math.comb(int(each.sum()), 2) for each in (was_judged, has_record))
    return judged.found.caught_share * pairs / max(all_pairs, 1)


def _detector_flags(parts: Parts) -> Iterator[Flag]:
    for label, found in parts.labels:
        recorded, suggested = label.values_of(label.codes), label.values_of(found.suggested)
        for row in np.flatnonzero(found.verdict == Verdict.MISLABELLED).tolist():
            measure = None if found.measure is None else float(found.measure[row])
            flag = Flag(row, FlagKind.LABEL, label.name, recorded[row], suggested[row])
            yield replace(flag, measure=measure if measure == measure else None)


def _rivals(label: Factor, flags: list[Flag]) -> dict[int, int]:
    """The other class of each sample whose label is in doubt, or ``NONE`` for the nearest."""
    codes = {value: code for code, value in enumerate(label.levels.tolist())}
    own = [each for each in flags if each.column == label.name or each.kind == FlagKind.MIXTURE]
    return {each.row: codes.get(each.suggested, NONE) for each in sorted(own, key=lambda f: f.row)}


def _settings(parts: Parts, method: Method, error_rate: float | None, seed: int) -> Settings:
    subject, judged = parts.design.first(Role.SUBJECT), parts.judged
    shown = zip(judged.batches, judged.found.batches_shown, strict=True)
    return Settings(
        method=method.name,
        method_settings=asdict(method) if is_dataclass(method) else {},
        scale=parts.prepared.plan.scale,
        batch=[each.name for each, is_shown in shown if each.named or is_shown],
        subject=subject.name if subject else None,
        sex=(parts.design.first(Role.SEX) or parts.sexes.column).name if parts.sexes else None,
        expected_error_rate=error_rate,
        random_state=seed,
        preparation="",
    )


def _columns(
    parts: Parts, standings: dict[str, Standing], follows: dict[str, list[Factor]]
) -> Iterator[SheetColumn]:
    """In the sheet's order. A column with two roles has the first."""
    judged, design = parts.judged, parts.design
    found = {each.factor.name: each.found for each in judged.columns}
    for batch, is_shown in zip(judged.batches, judged.found.batches_shown, strict=True):
        standings.setdefault(batch.name, Standing.CHECKED if is_shown else Standing.NO_SIGNAL)
    factors = {each.name: each for each in reversed(design.factors)}
    order = [name for name in map(str, parts.prepared.study.sheet.columns) if name in factors]
    for name in dict.fromkeys([*order, *(each.name for each in design.factors)]):
        factor, own = factors[name], found.get(name)
        confounded = [judged.batches[at] for at in own.confounded] if own else []
        if not own and factor.role == Role.LABEL:
            confounded = [
                each for each in judged.batches if determines(renumbered(each.codes), factor.codes)
            ]
        yield SheetColumn(
            name=name,
            role=factor.role,
            values=len(factor.levels),
            standing=standings.get(name),
            accuracy=own.accuracy if own else None,
            suggested=factor.suggested,
            confounded_with=tuple(each.name for each in confounded),
            follows=tuple(each.name for each in follows.get(name, ())),
        )


def _assays(parts: Parts) -> Iterator[Assay]:
    shares = {assay.name: found.caught_share for assay, found in parts.judged.assays}
    for each in parts.assays:
        theirs = each.prepared.study
        yield Assay(
            name=each.name,
            scale=each.prepared.plan.scale,
            samples=int((each.entries != NONE).sum()),
            features=len(theirs.genes),
            shared_features=each.shared_features,
            is_linked=each.link is not None,
            caught_share=shares.get(each.name) or 0.0,
            unmatched=tuple(
                theirs.samples.difference(parts.prepared.study.samples, sort=False).tolist()
            ),
        )


def _measures(parts: Parts) -> dict[str, Any]:
    study, plan = parts.prepared.study, parts.prepared.plan
    measures = {f"pc{at}": each for at, each in enumerate(parts.screening.coordinates.T, 1)}
    measures["detected"] = plan.detected
    if plan.scale == "counts":
        measures["depth"] = plan.levels * (len(study.genes) - plan.missing)
    if parts.design.tubes.max() + 1 < len(study.samples):
        measures["tube"] = parts.design.tubes
    if study.sheet_rows is not None:
        measures["sheet_row"] = np.where(study.sheet_rows == NONE, np.nan, study.sheet_rows + 1)
    if parts.sexes:
        markers = {"xist": parts.sexes.found.xist, "y_genes": parts.sexes.found.y}
        measures |= {name: each for name, each in markers.items() if np.isfinite(each).any()}
    for each in parts.assays:
        if each.link:
            measures |= {f"{each.name}_own": each.link.own, f"{each.name}_other": each.link.other}
    return measures


def _per_sample(parts: Parts, columns: dict[str, Any]) -> pd.DataFrame:
    """A frame of numbers, in which an empty sample has none."""
    values = np.column_stack(list(columns.values())).astype(float)
    is_empty = np.isnan(parts.prepared.plan.levels)
    values[np.ix_(is_empty, ~np.isin(list(columns), ("sheet_row", "tube")))] = np.nan
    return pd.DataFrame(values, index=parts.prepared.study.samples, columns=list(columns))


def _sex_remarks(sexes: Sexes) -> SexRemarks:
    levels: dict[Literal["xist", "y"], Any] = {"xist": sexes.found.xist, "y": sexes.found.y}
    markers = tuple(name for name, each in levels.items() if np.isfinite(each).any())
    return SexRemarks(
        markers, int((sexes.inferred != NONE).sum()), bool((sexes.recorded != NONE).any())
    )
