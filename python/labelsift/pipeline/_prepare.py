"""Recognising a study's scale, and preparing its values for the checks and the detectors."""

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift.model._codes import Codes
from labelsift.model._prepared import READS, Preparation, Prepared, for_core
from labelsift.model._study import Study
from labelsift.runtime._threads import Runtime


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
