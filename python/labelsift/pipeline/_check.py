"""From a study to its findings: one call to the core, and then names for its answer."""

from collections.abc import Mapping

from labelsift import _core, knowledge
from labelsift.checks._assays import coded_assay
from labelsift.detectors._base import Detector, LabelFindings, Method
from labelsift.detectors._posterior import Posterior, label_findings
from labelsift.identity._clues import clues_of
from labelsift.model._design import Design, Factor
from labelsift.model._findings import Findings
from labelsift.model._prepared import Prepared, for_core
from labelsift.model._remarks import Remarks
from labelsift.model._study import Study
from labelsift.model._words import Role, Standing
from labelsift.pipeline._assemble import Options, assemble
from labelsift.pipeline._inputs import inputs_of
from labelsift.pipeline._naming import Names
from labelsift.pipeline._papers import by_detector
from labelsift.pipeline._prepare import normalise, survey
from labelsift.runtime._memory import require_memory, require_samples
from labelsift.runtime._progress import Progress


def check(
    study: Study, design: Design, assays: Mapping[str, Study], options: Options, bar: Progress
) -> tuple[Findings, Remarks]:
    """Everything that the data say of the sheet, as facts."""
    method, is_paper = options.method, isinstance(options.method, Detector)
    plan, coded = _plan(study, method, options.scale, bar), []
    for name, assay in assays.items():
        theirs = normalise(assay, _plan(assay, Posterior(), "auto", bar), bar.stage("Normalising"))
        coded.append(coded_assay(study, plan, name, theirs))
    runtime = bar.stage(f"Checking the sheet with {method.name}")
    roles = () if is_paper else (Role.LABEL, Role.NUMBER, Role.OUTCOME)
    judged = design.having(*roles, Role.SUBJECT)
    known = knowledge.inputs(study, design, judged, options.expect, options.reference)
    if is_paper:
        known.spare.extend(range(len(judged), len(known.columns)))
    clues = clues_of(study, design, options.genotypes, plan.scale)
    inputs = inputs_of(
        study, design, coded, clues, known, options.error_rate, with_labels=not is_paper
    )
    found = _core.detect(for_core(study.values), plan, inputs, runtime)

    prepared = Prepared(study, plan, found["values"], found["alignment"])
    names = Names(study, design, inputs, found)
    flags = list(map(names.flag, found["flags"]))
    if isinstance(method, Detector):
        labels, accused = by_detector(method, prepared, design, found, runtime)
        flags = accused + flags
    else:
        labels = _labels(names)
    told = knowledge.told(known, found["knowledge"])
    return assemble(prepared, names, labels, flags, told, options, runtime)


def _plan(study: Study, method: Method, scale: str, bar: Progress) -> _core.PreparationPlan:
    """How to normalise the study, unless it is too large. That depends on the genes that count."""
    (samples, genes), is_paper = study.values.shape, isinstance(method, Detector)
    fits_default = samples <= Posterior.max_samples
    advice = "use the default method, posterior" if fits_default else "split the study"
    require_samples(method.name, samples, method.max_samples, advice)
    require_memory(_core.survey_bytes(samples, genes), "checking this study")
    plan = survey(study, scale, bar.stage("Recognising the scale"), damped=not is_paper)
    genes = len(plan.genes)
    # The normalised values, and for a paper's method a copy in double precision.
    copies = (12 if is_paper else 4) * samples * genes
    working = max(method.working_bytes(samples, genes), _core.screening_bytes(samples, genes))
    require_memory(copies + working, f"{method.name} on {samples:,} samples and {genes:,} genes")
    return plan


def _labels(names: Names) -> list[tuple[Factor, LabelFindings]]:
    """The labels that are main, were named or could be checked, or else the likeliest."""
    columns = zip(names.inputs.judged, names.found["columns"], strict=False)
    labels = [(f, own) for f, own in columns if f.role == Role.LABEL or f.is_main]
    shown = [
        (label, own)
        for label, own in labels
        if label.named or label.is_main or own["standing"] == Standing.CHECKED
    ]
    return [(label, label_findings(own, label)) for label, own in shown or labels[:1]]
