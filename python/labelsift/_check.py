"""From a study to its findings: one call to the core, then names and sentences for its answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.checks._assays import coded_assay
from labelsift.detectors._base import Detector, Posterior
from labelsift.model._codes import NONE, determines, renumbered, sizes_of
from labelsift.model._design import Design
from labelsift.model._findings import Assay, Assessment, Findings, Impact, Settings, SheetColumn
from labelsift.model._prepared import Prepared, for_core
from labelsift.model._study import Study
from labelsift.model._words import Role, Standing, Status
from labelsift.pipeline._answer import Answer, shown_genes
from labelsift.pipeline._papers import by_detector
from labelsift.pipeline._prepare import Inputs, Options, normalise, plan_for
from labelsift.pipeline._table import marker_genes, sample_table
from labelsift.report._notes import notes, preparation, reasons, statement
from labelsift.report._sentences import with_sentence
from labelsift.runtime._progress import Progress

#: Of the genes that raised flags, those whose values are kept for the figures.
GENES_OF_A_FLAG, GENES_OF_ALL_FLAGS = 6, 60
_XY = pd.Index(["x", "y"])


def check(
    study: Study, design: Design, assays: Mapping[str, Study], how: Options, bar: Progress
) -> Findings:
    """Everything that the data say of the sheet."""
    plan, coded = plan_for(study, how.method, how.scale, bar), []
    for name, assay in assays.items():
        own = normalise(assay, plan_for(assay, Posterior(), "auto", bar), bar.stage("Normalising"))
        coded.append(coded_assay(study, plan, name, own))
    runtime = bar.stage(f"Checking the sheet with {how.method.name}")
    inputs = Inputs(study, design, coded, plan.scale, how)
    found = _core.detect(for_core(study.values), plan, inputs, runtime)
    prepared = Prepared(study, plan, found["values"], found["alignment"])
    answer = Answer(prepared, inputs, found, runtime)
    if isinstance(how.method, Detector):
        by_detector(how.method, answer)
    findings = _findings(answer)
    return replace(findings, notes=tuple(dict.fromkeys(notes(findings, answer))))


def _findings(answer: Answer) -> Findings:
    study, found, assessments, genes_against = answer.study, answer.found, [], []
    for label, own in answer.labels.items():
        markers, genes = marker_genes(answer, label)
        sizes = dict(zip(label.levels.tolist(), sizes_of(label.codes).tolist(), strict=True))
        about = statement(label.name, own), own.standing == Standing.CHECKED, own.details, markers
        assessments.append(Assessment(label.name, answer.prefix(label), sizes, *about))
        genes_against.append(genes)
    columns, factors = {each.name: each for each in _columns(answer)}, answer.design.factors
    checked = {k.name for k in columns.values() if k.standing == Standing.CHECKED}
    checked |= {factor.name for factor in factors if factor.named}
    checked -= {k.name for k in columns.values() if k.role in (Role.BATCH, Role.PLATE)}
    repairs = tuple(with_sentence(answer.repair(each), checked) for each in found["repairs"])
    measures, unkept = _measures(answer), (Role.TECHNICAL, Role.UNUSED)
    kept = [f for f in factors if f.role not in unkept or columns[f.name].follows]
    return Findings(
        table=sample_table(answer, genes_against, reasons(answer, repairs, columns.values())),
        assessments=tuple(assessments),
        settings=_settings(answer),
        notes=(),
        n_genes=len(study.genes),
        coordinates=pd.DataFrame(measures.to_numpy()[:, :2].copy(), study.samples, _XY.view()),
        sources=answer.inputs.clues.sources,
        caught_share=None if answer.inputs.is_paper else found["caught_share"],
        repairs=repairs,
        flags=tuple(answer.flags),
        columns=tuple(columns.values()),
        assays=tuple(_assays(answer)),
        sheet=pd.DataFrame({each.name: each.cells.array for each in kept}, index=study.samples),
        measures=measures,
        explained=tuple(found["explained"]),
        status=Status(found["status"]),
        named_genes=answer.told.named_genes,
        impact=tuple(Impact(answer.columns[at], *counts) for at, *counts in found["impact"]),
    )


def _settings(answer: Answer) -> Settings:
    options, design, told = answer.inputs.options, answer.design, answer.told
    method, subject, sex = options.method, design.first(Role.SUBJECT), design.first(Role.SEX)
    shown = zip(answer.inputs.batches, answer.found["batches_shown"], strict=True)
    return Settings(
        method=method.name,
        method_settings=dict(vars(method)),
        scale=answer.prepared.plan.scale,
        given_scale=(answer.study.scale or "auto") if options.scale == "auto" else options.scale,
        batch=[batch.name for batch, is_shown in shown if batch.named or is_shown],
        subject=subject.name if subject else None,
        sex=sex.name if sex and (sex.named or not told.sex_column) else told.sex_column,
        expected_error_rate=options.error_rate,
        random_state=options.seed,
        preparation=preparation(answer),
    )


def _columns(answer: Answer) -> Iterator[SheetColumn]:
    """In the sheet's order. A column with two roles has the first."""
    found, batches = answer.found, answer.inputs.batches
    tested: dict[str, dict[str, Any]] = {
        batch.name: {"standing": Standing.CHECKED if is_shown else Standing.NO_SIGNAL}
        for batch, is_shown in zip(batches, found["batches_shown"], strict=True)
    }
    for at, factor in enumerate(answer.inputs.judged):
        own = found["columns"][at]
        tested[factor.name] = {
            "standing": Standing(own["standing"]),
            "accuracy": own["accuracy"],
            "confounded_with": tuple(batches[batch].name for batch in own["confounded"]),
            "status": Status(found["statuses"][at]),
            "caught_share": own["caught_share"],
        }
    for label, assessed in answer.labels.items() if answer.inputs.is_paper else ():
        confounded = (b.name for b in batches if determines(renumbered(b.codes), label.codes))
        is_wrong = any(flag.column == label.name for flag in answer.flags_on(label))
        facts = {"standing": assessed.standing, "confounded_with": tuple(confounded)}
        tested[label.name] = facts | {"status": Status.FAIL if is_wrong else Status.UNCHECKED}
    parents = {factor.name: found["follows"][at] for at, factor in answer.factors.items()}
    factors = {factor.name: factor for factor in reversed(answer.design.factors)}
    order = [name for name in map(str, answer.study.sheet.columns.tolist()) if name in factors]
    for name in dict.fromkeys([*order, *(factor.name for factor in answer.design.factors)]):
        by_genotype = factors[name].role == Role.SUBJECT and answer.inputs.clues.genotypes
        yield SheetColumn(
            name=name,
            role=factors[name].role,
            values=len(factors[name].levels),
            suggested=factors[name].suggested,
            follows=tuple(answer.columns[at] for at in parents.get(name, ())),
            is_main=factors[name].is_main,
            evidence=("genotypes",) if by_genotype else answer.told.evidence.get(name, ()),
            **tested.get(name, {}),
        )


def _assays(answer: Answer) -> Iterator[Assay]:
    linked = list(enumerate(answer.found["columns"]))[len(answer.inputs.judged) :]
    shares = {answer.columns[at]: own["caught_share"] for at, own in linked}
    for assay in answer.inputs.assays:
        unmatched = assay.study.samples.difference(answer.study.samples, sort=False)
        yield Assay(
            name=assay.name,
            scale=assay.scale,
            samples=int((assay.entries != NONE).sum()),
            features=len(assay.study.genes),
            shared_features=len(assay.shared[0]),
            is_linked=assay.name in shares,
            caught_share=shares.get(assay.name) or 0.0,
            unmatched=tuple(unmatched.tolist()),
        )


def _measures(answer: Answer) -> pd.DataFrame:
    """What the figures show. An empty sample has a place in the sheet, and nothing else."""
    study, plan, tubes = answer.study, answer.prepared.plan, answer.design.tubes
    measures = {f"pc{at}": scores for at, scores in enumerate(answer.found["coordinates"].T, 1)}
    measures["detected"] = plan.detected
    if plan.scale == "counts":
        measures["depth"] = plan.levels * (len(study.genes) - plan.missing)
    telling = [gene for *_, own in answer.found["flags"] for gene in own[:GENES_OF_A_FLAG]]
    if genes := sorted([*dict.fromkeys(telling)][:GENES_OF_ALL_FLAGS]):
        logs = _core.logs_of(for_core(study.values), plan, genes, answer.runtime)
        measures |= zip(map("gene_{}".format, shown_genes(study, genes)), logs.T, strict=True)
    measures |= answer.told.measures
    for assay, matches in zip(answer.inputs.assays, answer.found["matches"], strict=True):
        measures |= zip((f"{assay.name}_own", f"{assay.name}_other"), matches or (), strict=False)
    measures |= zip(("subject_own", "subject_other"), answer.found["likeness"] or (), strict=False)
    measured = len(measures)
    if tubes.max() + 1 < len(tubes):
        measures["tube"] = tubes
    if study.sheet_rows is not None:
        measures["sheet_row"] = np.where(study.sheet_rows == NONE, np.nan, study.sheet_rows + 1)
    values = np.array(list(measures.values()), dtype=float)
    values[:measured, np.isnan(plan.levels)] = np.nan
    return pd.DataFrame(values.T, study.samples, list(measures), copy=False)
