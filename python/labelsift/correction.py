"""Malossini's correction heuristic: new labels from the suspects of any method."""

from typing import Any, Literal

import pandas as pd

from labelsift._errors import InputError
from labelsift.detectors import detector_class
from labelsift.model._result import Result


def correct(
    result: Result,
    *,
    label: str | None = None,
    action: Literal["relabel", "drop"] = "relabel",
    selective: bool = False,
    data: Any = None,
    batch: Any = None,
    subject: Any = None,
    n_jobs: int | None = None,
) -> pd.Series:
    """New labels, in which each ``mislabelled`` sample has its suggested label.

    Relabelling on expression alone inflates later differential expression and accuracy, because
    the labels then agree with the data by construction. Confirm each change by records or
    genotype, and report results both ways. A misfit to an outcome label, such as response or
    relapse, is usually biology and no error. A verdict of ``ok`` cannot rule out a swap within a
    class.

    Parameters
    ----------
    result
        From :func:`labelsift.detect`, by any method. It is not changed.
    label
        The label column to correct. It is needed only when several were checked.
    action
        ``"drop"`` makes the suspects' labels missing instead.
    selective
        Act only on the suspects that a second opinion confirms. The same method runs again with
        every suspect's label hidden, and must suggest the same class. The others keep their label.
    data
        The study or matrix that was checked. Selective correction needs it.
    batch, subject
        For selective correction: the values that ``detect`` was given, if they were not columns
        of ``data``.

    Returns
    -------
    pandas.Series
        Indexed like ``result.table``. A suspect with no suggested label becomes missing. Samples
        with any other verdict keep their label, or their lack of one.
    """
    if not isinstance(result, Result):
        raise InputError(f"correct takes the Result of detect, not a {type(result).__name__}")
    if action not in ("relabel", "drop"):
        raise InputError(f'the action must be "relabel" or "drop", not {action!r}')
    assessment = result.assessment(label)
    labels, verdicts, suggested = (
        result.table[assessment.prefix + name] for name in ("label", "verdict", "suggested_label")
    )
    labels, suspects = labels.rename(assessment.label), verdicts == "mislabelled"
    if selective:
        if data is None:
            raise InputError("selective correction needs data=, the study that was checked")
        if suspects.any():
            hidden = labels.astype(object).mask(suspects)
            again = _second_opinion(result, hidden, data, batch, subject, n_jobs)
            suspects &= again.astype(object) == suggested.astype(object)
    return _replaced(labels, suspects, suggested if action == "relabel" else None)


def _second_opinion(
    result: Result, hidden: pd.Series, data: Any, batch: Any, subject: Any, n_jobs: int | None
) -> pd.Series:
    """The labels that the result's own method suggests for the samples that have none."""
    from labelsift.intake._objects import as_study
    from labelsift.pipeline._detect import detect

    settings = result.settings
    batch = (settings["batch"] or None) if batch is None else batch
    subject = settings["subject"] if subject is None else subject
    study = as_study(
        data, [*(a.label for a in result.assessments), batch, subject, settings["sex"]]
    )
    if not study.samples.equals(hidden.index) or len(study.genes) != result.n_genes:
        raise InputError(
            "data= must be the study that was checked, but its samples or genes differ"
        )
    if hidden.nunique() < 2:
        return hidden
    again = detect(
        study,
        hidden,
        method=detector_class(settings["method"])(**settings["method_settings"]),
        batch=batch,
        subject=subject,
        scale=settings["scale"],
        expected_error_rate=settings["expected_error_rate"],
        n_jobs=n_jobs,
        random_state=settings["random_state"],
    )
    return again.table["suggested_label"]


def _replaced(labels: pd.Series, where: pd.Series, new: pd.Series | None) -> pd.Series:
    """A copy with some labels replaced, of the same type or else of its nullable form."""
    cells = labels.to_numpy(dtype=object, copy=True)
    cells[where.to_numpy()] = None if new is None else new[where].to_numpy(dtype=object)
    replaced = pd.Series(cells, index=labels.index, name=labels.name, dtype=object)
    if labels.dtype.kind in "iub" and replaced.isna().any():
        return replaced.astype(labels.convert_dtypes().dtype)
    return replaced.astype(labels.dtype)
