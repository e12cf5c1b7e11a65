"""Recognising a study's scale, and preparing its values for the checks and the detectors."""

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.detectors._base import Detector, Method, Posterior
from labelsift.model._codes import Codes
from labelsift.model._prepared import READS, Preparation, Prepared, for_core
from labelsift.model._study import Study
from labelsift.runtime._memory import require_memory, require_samples
from labelsift.runtime._progress import Progress
from labelsift.runtime._threads import Runtime


def plan_for(study: Study, method: Method, scale: str, bar: Progress) -> _core.PreparationPlan:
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


def survey(study: Study, scale: str, runtime: Runtime, *, damped: bool) -> _core.PreparationPlan:
    """Read the values once, and decide how to normalise them.

    What the reader knows of the scale is not guessed again. ``damped`` flattens the dim values.
    """
    given = study.scale if scale == "auto" else str(scale)
    return _core.plan_preparation(for_core(study.values), given, damped, runtime)


def normalise(study: Study, plan: _core.PreparationPlan, runtime: Runtime) -> Prepared:
    """Carry out the plan. The study is left as it is."""
    values = np.empty((len(study.samples), len(plan.genes)), dtype=np.float32)
    alignment = _core.normalise(for_core(study.values), plan, values, runtime)
    return Prepared(study, plan, values, alignment)


def standardised(
    prepared: Prepared, rows: Codes, preparation: Preparation, runtime: Runtime
) -> NDArray[np.float64]:
    """Some rows in the preparation that one of the papers' methods asks for."""
    plan, values = prepared.plan, np.empty((len(rows), len(prepared.plan.genes)))
    if preparation == "gene-scaled" and plan.scale not in READS:
        _core.copy_values(for_core(prepared.study.values), rows, plan.genes, values, runtime)
        values[values >= plan.ceiling] = np.nan
        if plan.zeros_are_missing:
            values[values == 0] = np.nan
    else:
        _core.copy_values(prepared.values, rows, np.arange(len(plan.genes)), values, runtime)
    if preparation != "normalised":
        scale = _core.scale_genes if preparation == "gene-scaled" else _core.scale_samples
        scale(values, runtime)
    return values
