"""Gathering the core's answer into one set of findings."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.checks._markers import marker_genes, shown_genes
from labelsift.detectors._base import Detector
from labelsift.model._codes import NONE, determines, renumbered, sizes_of
from labelsift.model._findings import Assay, Assessment, Findings, Impact, Settings, SheetColumn
from labelsift.model._prepared import for_core
from labelsift.model._remarks import Remarks
from labelsift.model._words import Role, Standing, Status
from labelsift.pipeline._inputs import Options
from labelsift.pipeline._naming import Labels, Names
from labelsift.pipeline._table import sample_table
from labelsift.runtime._threads import Runtime

#: Of the genes that raised flags, those whose values are kept for the figures.
GENES_OF_A_FLAG, GENES_OF_ALL_FLAGS = 6, 60
_XY = pd.Index(["x", "y"])


def assemble(
    names: Names, labels: Labels, options: Options, runtime: Runtime
) -> tuple[Findings, Remarks]:
    """The findings, with every sentence still empty."""
    study, design, found, told = names.study, names.design, names.found, names.told
    assessments, genes_against = [], []
    for label, own in labels:
        markers, genes = marker_genes(names.prepared, label, found["tubes"], names.flags, runtime)
        sizes = dict(zip(label.levels.tolist(), sizes_of(label.codes).tolist(), strict=True))
        prefix = f"{label.name}_" if len(labels) > 1 else ""
        is_checked = own.remarks.standing == Standing.CHECKED
        assessments.append(
            Assessment(label.name, prefix, sizes, "", is_checked, own.details, markers)
        )
        genes_against.append(genes)
    columns = {each.name: each for each in _columns(names, labels)}
    unkept = (Role.TECHNICAL, Role.UNUSED)
    kept = [f for f in design.factors if f.role not in unkept or columns[f.name].follows]
    measures = _measures(names, runtime)
    findings = Findings(
        table=sample_table(names, labels, genes_against),
        assessments=tuple(assessments),
        settings=_settings(names, options),
        notes=(),
        n_genes=len(study.genes),
        coordinates=pd.DataFrame(measures.to_numpy()[:, :2].copy(), study.samples, _XY.view()),
        sources=names.inputs.clues.sources,
        caught_share=None if isinstance(options.method, Detector) else found["caught_share"],
        repairs=tuple(map(names.repair, found["repairs"])),
        flags=tuple(names.flags),
        columns=tuple(columns.values()),
        assays=tuple(_assays(names)),
        sheet=pd.DataFrame({each.name: each.cells.array for each in kept}, index=study.samples),
        measures=measures,
        explained=tuple(found["explained"]),
        status=Status(found["status"]),
        named_genes=told.named_genes,
        impact=tuple(Impact(names.columns[at], *counts) for at, *counts in found["impact"]),
    )
    remarks = Remarks(
        design=design,
        prepared=names.prepared,
        preparation=options.method.preparation,
        scale_source="given"
        if options.scale != "auto"
        else "read"
        if study.scale
        else "recognised",
        labels=tuple(own.remarks for _, own in labels),
        knowledge_notes=told.notes,
        genotype_notes=names.inputs.clues.notes,
        assay_notes={assay.name: assay.study.notes for assay in names.inputs.assays},
    )
    return findings, remarks


def _settings(names: Names, options: Options) -> Settings:
    method, subject = options.method, names.design.first(Role.SUBJECT)
    sex = names.design.first(Role.SEX)
    shown = zip(names.inputs.batches, names.found["batches_shown"], strict=True)
    own: list[str] = [setting.name for setting in fields(method)] if is_dataclass(method) else []
    return Settings(
        method=method.name,
        method_settings={name: getattr(method, name) for name in own},
        scale=names.prepared.plan.scale,
        batch=[batch.name for batch, is_shown in shown if batch.named or is_shown],
        subject=subject.name if subject else None,
        sex=sex.name if sex and (sex.named or not names.told.sex_column) else names.told.sex_column,
        expected_error_rate=options.error_rate,
        random_state=options.seed,
        preparation="",
    )


def _columns(names: Names, labels: Labels) -> Iterator[SheetColumn]:
    """In the sheet's order. A column with two roles has the first."""
    found, batches = names.found, names.inputs.batches
    tested: dict[str, dict[str, Any]] = {
        batch.name: {"standing": Standing.CHECKED if is_shown else Standing.NO_SIGNAL}
        for batch, is_shown in zip(batches, found["batches_shown"], strict=True)
    }
    for at, factor in enumerate(names.inputs.judged):
        own = found["columns"][at]
        tested[factor.name] = {
            "standing": Standing(own["standing"]),
            "accuracy": own["accuracy"],
            "confounded_with": tuple(batches[batch].name for batch in own["confounded"]),
            "status": Status(found["statuses"][at]),
            "caught_share": own["caught_share"],
        }
    for label, assessed in labels if names.inputs.other_labels else ():
        confounded = (b.name for b in batches if determines(renumbered(b.codes), label.codes))
        is_wrong = any(flag.column == label.name for flag in names.flags)
        tested[label.name] = {
            "standing": assessed.remarks.standing,
            "confounded_with": tuple(confounded),
            "status": Status.FAIL if is_wrong else Status.UNCHECKED,
        }
    follows = {
        factor.name: tuple(names.columns[parent] for parent in found["follows"][at])
        for at, factor in names.factors.items()
    }
    factors = {factor.name: factor for factor in reversed(names.design.factors)}
    order = [name for name in map(str, names.study.sheet.columns.tolist()) if name in factors]
    for name in dict.fromkeys([*order, *(factor.name for factor in names.design.factors)]):
        by_genotype = factors[name].role == Role.SUBJECT and names.inputs.clues.genotypes
        yield SheetColumn(
            name=name,
            role=factors[name].role,
            values=len(factors[name].levels),
            suggested=factors[name].suggested,
            follows=follows.get(name, ()),
            is_main=factors[name].is_main,
            evidence=("genotypes",) if by_genotype else names.told.evidence.get(name, ()),
            **tested.get(name, {}),
        )


def _assays(names: Names) -> Iterator[Assay]:
    linked = list(enumerate(names.found["columns"]))[len(names.inputs.judged) :]
    shares = {names.columns[at]: own["caught_share"] for at, own in linked}
    for assay in names.inputs.assays:
        unmatched = assay.study.samples.difference(names.study.samples, sort=False)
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


def _measures(names: Names, runtime: Runtime) -> pd.DataFrame:
    """What the figures show. An empty sample has a place in the sheet, and nothing else."""
    study, plan, tubes = names.study, names.prepared.plan, names.design.tubes
    measures = {f"pc{at}": scores for at, scores in enumerate(names.found["coordinates"].T, 1)}
    measures["detected"] = plan.detected
    if plan.scale == "counts":
        measures["depth"] = plan.levels * (len(study.genes) - plan.missing)
    telling = [gene for *_, own in names.found["flags"] for gene in own[:GENES_OF_A_FLAG]]
    if genes := sorted([*dict.fromkeys(telling)][:GENES_OF_ALL_FLAGS]):
        logs = _core.logs_of(for_core(study.values), plan, genes, runtime)
        measures |= zip(map("gene_{}".format, shown_genes(study, genes)), logs.T, strict=True)
    measures |= names.told.measures
    for assay, matches in zip(names.inputs.assays, names.found["matches"], strict=True):
        measures |= zip((f"{assay.name}_own", f"{assay.name}_other"), matches or (), strict=False)
    measures |= zip(("subject_own", "subject_other"), names.found["likeness"] or (), strict=False)
    measured = len(measures)
    if tubes.max() + 1 < len(tubes):
        measures["tube"] = tubes
    if study.sheet_rows is not None:
        measures["sheet_row"] = np.where(study.sheet_rows == NONE, np.nan, study.sheet_rows + 1)
    values = np.array(list(measures.values()), dtype=float)
    values[:measured, np.isnan(plan.levels)] = np.nan
    return pd.DataFrame(values.T, study.samples, list(measures), copy=False)
