"""Gathering the core's answer into one set of findings."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.model._codes import NONE, determines, renumbered, sizes_of
from labelsift.model._findings import Assay, Assessment, Findings, Impact, Settings, SheetColumn
from labelsift.model._prepared import for_core
from labelsift.model._words import Role, Standing, Status
from labelsift.pipeline._answer import Answer, shown_genes
from labelsift.pipeline._table import marker_genes, sample_table
from labelsift.runtime._threads import Runtime

#: Of the genes that raised flags, those whose values are kept for the figures.
GENES_OF_A_FLAG, GENES_OF_ALL_FLAGS = 6, 60
_XY = pd.Index(["x", "y"])


def assemble(answer: Answer, runtime: Runtime) -> Findings:
    """The findings, with every sentence still empty."""
    study, found, labels = answer.study, answer.found, answer.labels
    assessments, genes_against = [], []
    for label, own in labels.items():
        markers, genes = marker_genes(answer, label, runtime)
        sizes = dict(zip(label.levels.tolist(), sizes_of(label.codes).tolist(), strict=True))
        prefix = f"{label.name}_" if len(labels) > 1 else ""
        is_checked = own.standing == Standing.CHECKED
        assessment = Assessment(label.name, prefix, sizes, "", is_checked, own.details, markers)
        assessments.append(assessment)
        genes_against.append(genes)
    columns = {each.name: each for each in _columns(answer)}
    unkept = (Role.TECHNICAL, Role.UNUSED)
    kept = [f for f in answer.design.factors if f.role not in unkept or columns[f.name].follows]
    measures, is_paper = _measures(answer, runtime), answer.inputs.is_paper
    return Findings(
        table=sample_table(answer, genes_against),
        assessments=tuple(assessments),
        settings=_settings(answer),
        notes=(),
        n_genes=len(study.genes),
        coordinates=pd.DataFrame(measures.to_numpy()[:, :2].copy(), study.samples, _XY.view()),
        sources=answer.inputs.clues.sources,
        caught_share=None if is_paper else found["caught_share"],
        repairs=tuple(map(answer.repair, found["repairs"])),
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
        batch=[batch.name for batch, is_shown in shown if batch.named or is_shown],
        subject=subject.name if subject else None,
        sex=sex.name if sex and (sex.named or not told.sex_column) else told.sex_column,
        expected_error_rate=options.error_rate,
        random_state=options.seed,
        preparation="",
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
        is_wrong = any(flag.column == label.name for flag in answer.flags)
        tested[label.name] = {
            "standing": assessed.standing,
            "confounded_with": tuple(confounded),
            "status": Status.FAIL if is_wrong else Status.UNCHECKED,
        }
    follows = {
        factor.name: tuple(answer.columns[parent] for parent in found["follows"][at])
        for at, factor in answer.factors.items()
    }
    factors = {factor.name: factor for factor in reversed(answer.design.factors)}
    order = [name for name in map(str, answer.study.sheet.columns.tolist()) if name in factors]
    for name in dict.fromkeys([*order, *(factor.name for factor in answer.design.factors)]):
        by_genotype = factors[name].role == Role.SUBJECT and answer.inputs.clues.genotypes
        yield SheetColumn(
            name=name,
            role=factors[name].role,
            values=len(factors[name].levels),
            suggested=factors[name].suggested,
            follows=follows.get(name, ()),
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


def _measures(answer: Answer, runtime: Runtime) -> pd.DataFrame:
    """What the figures show. An empty sample has a place in the sheet, and nothing else."""
    study, plan, tubes = answer.study, answer.prepared.plan, answer.design.tubes
    measures = {f"pc{at}": scores for at, scores in enumerate(answer.found["coordinates"].T, 1)}
    measures["detected"] = plan.detected
    if plan.scale == "counts":
        measures["depth"] = plan.levels * (len(study.genes) - plan.missing)
    telling = [gene for *_, own in answer.found["flags"] for gene in own[:GENES_OF_A_FLAG]]
    if genes := sorted([*dict.fromkeys(telling)][:GENES_OF_ALL_FLAGS]):
        logs = _core.logs_of(for_core(study.values), plan, genes, runtime)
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
