"""From a study to its findings: one call to the core, and then names for its answer."""

from collections.abc import Mapping

from labelsift import _core
from labelsift.checks._assays import coded_assay
from labelsift.detectors._base import Detector, Method
from labelsift.detectors._posterior import Posterior, label_findings
from labelsift.model._design import Design
from labelsift.model._findings import Findings
from labelsift.model._prepared import Prepared, for_core
from labelsift.model._remarks import Remarks
from labelsift.model._study import Study
from labelsift.model._words import Role
from labelsift.pipeline._assemble import assemble
from labelsift.pipeline._inputs import Options, inputs_of
from labelsift.pipeline._naming import Labels, Names
from labelsift.pipeline._papers import by_detector
from labelsift.pipeline._prepare import normalise, survey
from labelsift.runtime._memory import require_memory, require_samples
from labelsift.runtime._progress import Progress


def check(
    study: Study, design: Design, assays: Mapping[str, Study], options: Options, bar: Progress
) -> tuple[Findings, Remarks]:
    """Everything that the data say of the sheet, as facts."""
    plan, coded = _plan(study, options.method, options.scale, bar), []
    for name, assay in assays.items():
        theirs = normalise(assay, _plan(assay, Posterior(), "auto", bar), bar.stage("Normalising"))
        coded.append(coded_assay(study, plan, name, theirs))
    runtime = bar.stage(f"Checking the sheet with {options.method.name}")
    inputs = inputs_of(study, design, coded, plan.scale, options)
    found = _core.detect(for_core(study.values), plan, inputs, runtime)
    names = Names(Prepared(study, plan, found["values"], found["alignment"]), design, inputs, found)
    if isinstance(options.method, Detector):
        return assemble(names, by_detector(options.method, names, runtime), options, runtime)
    return assemble(names, _labels(names), options, runtime)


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


def _labels(names: Names) -> Labels:
    """The labels that are main, were named or could be checked, or else the likeliest."""
    columns = zip(names.inputs.judged, names.found["columns"], strict=False)
    labels = [(f, own) for f, own in columns if f.role == Role.LABEL or f.is_main]
    shown = [(f, own) for f, own in labels if f.named or f.is_main or own["standing"] == "checked"]
    share = names.found["caught_share"]
    return [(label, label_findings(own, label, share)) for label, own in shown or labels[:1]]
