"""From a study to its findings: one call to the core, and then names for its answer."""

from collections.abc import Mapping

from labelsift import _core
from labelsift.checks._assays import coded_assay
from labelsift.detectors._base import Detector, Method, Posterior
from labelsift.model._design import Design
from labelsift.model._findings import Findings
from labelsift.model._prepared import Prepared, for_core
from labelsift.model._study import Study
from labelsift.pipeline._answer import Answer
from labelsift.pipeline._assemble import assemble
from labelsift.pipeline._inputs import Inputs, Options
from labelsift.pipeline._papers import by_detector
from labelsift.pipeline._prepare import normalise, survey
from labelsift.runtime._memory import require_memory, require_samples
from labelsift.runtime._progress import Progress


def check(
    study: Study, design: Design, assays: Mapping[str, Study], options: Options, bar: Progress
) -> tuple[Findings, Answer]:
    """Everything that the data say of the sheet, as facts."""
    plan, coded = _plan(study, options.method, options.scale, bar), []
    for name, assay in assays.items():
        theirs = normalise(assay, _plan(assay, Posterior(), "auto", bar), bar.stage("Normalising"))
        coded.append(coded_assay(study, plan, name, theirs))
    runtime = bar.stage(f"Checking the sheet with {options.method.name}")
    inputs = Inputs(study, design, coded, plan.scale, options)
    found = _core.detect(for_core(study.values), plan, inputs, runtime)
    answer = Answer(Prepared(study, plan, found["values"], found["alignment"]), inputs, found)
    if isinstance(options.method, Detector):
        by_detector(options.method, answer, runtime)
    return assemble(answer, runtime), answer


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
