"""Recognising a study's scale, and preparing its values for the checks and the detectors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._errors import InputError
from labelsift._text import counted, join_words, quoted
from labelsift.detectors._base import Preparation
from labelsift.model._study import Study
from labelsift.runtime._threads import Runtime

#: What each scale is called in a sentence.
SCALES = {
    "counts": "read counts",
    "tpm": "TPM, FPKM or similar abundances",
    "intensity": "unlogged intensities",
    "ratio": "unlogged ratios",
    "log": "log values",
    "log-ratio": "log ratios or standardised values",
}
#: Scales that come from sequencing. They are normalised and logged for every method.
READS = ("counts", "tpm")


@dataclass(frozen=True, eq=False)
class Prepared:
    """Normalised values, and where in the study they came from.

    Attributes
    ----------
    values : ndarray of shape (len(rows), len(plan.genes))
        float32, on a log2 scale.
    rows : ndarray
        The position in the study of each row.
    aligned : bool
        Whether the samples were brought into line with their mean profile.
    """

    study: Study
    plan: "_core.PreparationPlan"
    values: NDArray[np.float32]
    rows: NDArray[np.int64]
    aligned: bool

    def keeping(self, kept: NDArray[np.bool_]) -> "Prepared":
        """The marked rows, moved up in place to spare a copy. ``self`` is spent."""
        sources = np.flatnonzero(kept)
        for target in np.flatnonzero(sources != np.arange(len(sources))):
            self.values[target] = self.values[sources[target]]
        return replace(self, values=self.values[: len(sources)], rows=self.rows[kept])

    def logs_of(self, genes: list[int], runtime: Runtime) -> NDArray[np.float32]:
        """Log2 values of any of the study's genes, even of those left out, with NaN for gaps."""
        logs = _core.logs_of(_for_core(self.study.values), self.plan, genes, runtime)
        return logs[np.searchsorted(self.plan.samples, self.rows)]

    def for_detector(self, preparation: Preparation, runtime: Runtime) -> NDArray[Any]:
        """The values in the preparation that a detector asks for."""
        if preparation == "normalised":
            return self.values
        if preparation == "gene-scaled" and self.plan.scale not in READS:
            values = np.empty(self.values.shape)
            source = _for_core(self.study.values)
            _core.copy_values(source, self.rows, self.plan.genes, values, runtime)
            if self.plan.zeros_are_missing:
                values[values == 0] = np.nan
        else:
            values = self.values.astype(np.float64)
        scale = _core.scale_genes if preparation == "gene-scaled" else _core.scale_samples
        scale(values, runtime)
        return values


def survey(study: Study, scale: str, runtime: Runtime) -> "_core.PreparationPlan":
    """Read the values once, and decide how to normalise them."""
    if not isinstance(scale, str) or scale not in ("auto", *SCALES):
        raise InputError(f"there is no scale {quoted(scale)}; choose auto, {', '.join(SCALES)}")
    given = None if scale == "auto" else scale
    return _core.plan_preparation(_for_core(study.values), given, runtime)


def normalise(study: Study, plan: "_core.PreparationPlan", runtime: Runtime) -> Prepared:
    """Carry out the plan. The study is left as it is."""
    values = np.empty((len(plan.samples), len(plan.genes)), dtype=np.float32)
    aligned = _core.normalise(_for_core(study.values), plan, values, runtime)
    return Prepared(study, plan, values, plan.samples, aligned)


def methods_sentence(prepared: Prepared, preparation: Preparation) -> str:
    """What was done to the values that the detector saw, as a paper would say it."""
    plan, steps = prepared.plan, []
    if preparation != "gene-scaled" or plan.scale in READS:
        if plan.removes_depth:
            steps.append("normalised for depth" if plan.scale == "counts" else "scaled per sample")
        if not plan.scale.startswith("log"):
            steps.append(f"{'arcsinh' if plan.uses_arcsinh else 'log2'}-transformed")
        if prepared.aligned:
            steps.append("aligned to their mean profile")
    if preparation != "normalised":
        steps.append(f"standardised per {preparation.removesuffix('-scaled')}")
    return f"The values were {join_words(steps) or 'not transformed further'}."


def notes(study: Study, plan: "_core.PreparationPlan", scale: str, done: str) -> list[str]:
    """What was recognised and done, for the user. ``done`` is the methods sentence."""
    kind = SCALES[plan.scale]
    if plan.scale == "counts" and plan.has_fractions:
        kind = f"fractional {kind}"
    if plan.scale == "intensity" and plan.has_negatives:
        kind += " with negatives"
    verb = "recognised" if scale == "auto" else "given"
    said = [f"The scale was {verb} as {kind}. {done}"]
    if dropped := len(study.genes) - len(plan.genes):
        why = "constant or " + (
            "with hardly any reads" if plan.scale in READS else "hardly measured"
        )
        said.append(f"Left out {counted(dropped, 'gene')}, {why}.")
    if missing := int(plan.missing.sum()):
        zeros = ", zeros among them," if plan.zeros_are_missing else ""
        values = "value was" if missing == 1 else f"values{zeros} were"
        said.append(f"{missing:,} missing {values} filled with gene means, without the labels.")
    return said


def _for_core(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return values
    return (
        np.ascontiguousarray(values.indptr, dtype=np.int64),
        np.ascontiguousarray(values.indices, dtype=np.int32),
        np.ascontiguousarray(values.data),
        values.shape[1],
    )
