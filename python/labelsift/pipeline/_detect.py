"""From a study to a result: preparation, the checks, then the detector on each label column."""

from dataclasses import asdict, is_dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import join_words, quoted
from labelsift.checks._duplicates import check_duplicates
from labelsift.checks._outcome import Outcome
from labelsift.checks._quality import check_empty, check_failures
from labelsift.checks._screening import Screening, screen
from labelsift.checks._several_labels import check_rows
from labelsift.checks._sex import check_sex
from labelsift.checks._subjects import check_subjects
from labelsift.detectors import METHODS, detector_class
from labelsift.detectors._base import Detector
from labelsift.intake._arrays import whole_number
from labelsift.intake._objects import as_study
from labelsift.model._design import Design
from labelsift.model._result import Result
from labelsift.model._study import Study
from labelsift.pipeline import _prepare as preprocess
from labelsift.pipeline._judge import Judgement, Samples, judge
from labelsift.runtime._memory import refusing_memory_errors, require_memory, require_samples
from labelsift.runtime._progress import Progress

#: From this share of wrong labels on, the wrong ones could as well be the right ones.
MAX_ERROR_RATE = 0.5
#: Bytes for each gene in each of the stripes of samples that a pass over the matrix sums up.
STRIPE_BYTES, STRIPES = 64, 32
#: Bytes for each sample in the search for neighbours, and in the table.
SAMPLE_BYTES = 8192


def detect(
    X: Any,
    y: Any = None,
    *,
    method: str | Detector = "posterior",
    batch: Any = None,
    subject: Any = None,
    sex: Any = None,
    scale: str = "auto",
    expected_error_rate: float | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool | None = None,
) -> Result:
    """Find the samples whose expression contradicts their label.

    Parameters
    ----------
    X : Study, AnnData, data frame, array or sparse matrix of shape (samples, genes)
        Values as published, with NaN for missing ones. They are never changed.
    y : array-like of shape (samples,) or (samples, labels), or column names, optional
        The labels; a :class:`Study` brings its own. A pandas Series is joined to a data frame by
        sample name. Column names refer to the study's sheet, ``.obs`` or the data frame itself.
    method : str or detector
        ``posterior``, ``cl-stability``, ``looe-sensitivity``, ``mfmw-outlier``, ``loo`` or
        ``furey``, or a method with its settings, such as ``CLStability(classifier="knn")``.
    batch : like ``y``, optional
        One or several factors whose effects must not count for or against a label.
    subject : array-like of shape (samples,) or column name, optional
        Who each sample came from. Also checks that a subject's samples resemble each other.
    sex : array-like of shape (samples,) or column name, optional
        The recorded sex, which is checked against XIST and the Y genes.
    scale : {"auto", "counts", "tpm", "intensity", "ratio", "log", "log-ratio"}
    expected_error_rate : float, optional
        The share of labels believed to be wrong, above 0 and below 0.5.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    random_state : int
        Recorded, and passed to the detector; no built-in one has a random step. ``None`` means 0.
    progress : bool, optional
        Whether a call that lasts over a second shows its progress on standard error. The
        default shows it on a terminal only.

    Raises
    ------
    InputError
        If the data or a setting cannot be used, or the job cannot fit in memory.
    """
    detector = _detector(method)
    seed = 0 if random_state is None else whole_number("the seed", random_state, minimum=0) % 2**64
    error_rate = _error_rate(expected_error_rate)
    with Progress(progress, n_jobs) as bar, refusing_memory_errors("checking this study"):
        study = as_study(X, (y, batch, subject, sex))
        design = Design.of(study, y, batch, subject, sex)
        prepared = _prepare(study, design, detector, scale, bar)
        screening = screen(prepared, design, bar.stage("Comparing samples"))
        prepared = prepared.keeping(screening.sound)
        twins = screening.twins[screening.sound]
        runtime = bar.stage(f"Checking labels with {detector.name}")
        values = prepared.for_detector(detector.preparation, runtime)
        samples = Samples(prepared, values, design, twins, error_rate, seed)
        judgements = [judge(detector, samples, label, runtime) for label in design.labels]
        failures = check_failures(screening, study.samples)
        outcomes = [
            check_empty(screening, study.samples),
            failures,
            check_duplicates(screening, study.samples, design),
            *_check_records(samples, judgements, bar),
        ]
        done = preprocess.methods_sentence(prepared, detector.preparation)
        notes = [*study.notes, *design.notes, *preprocess.notes(study, prepared.plan, scale, done)]
        notes += [note for each in outcomes for note in each.notes]
        notes += [note for each in judgements for note in each.notes]
        notes += _unused(detector, samples)
        return Result(
            table=_table(study, judgements, outcomes, list(failures.reasons)),
            assessments=tuple(each.assessment for each in judgements),
            settings={**_settings(detector, samples), "preparation": done},
            notes=tuple(dict.fromkeys(notes)),
            n_genes=len(study.genes),
            coordinates=_coordinates(study, screening),
            sources=study.sources,
        )


def _detector(method: str | Detector) -> Detector:
    if isinstance(method, Detector):
        return method
    if isinstance(method, type) and issubclass(method, Detector):
        return method()
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"there is no method {quoted(method)}; choose {', '.join(METHODS)}")
    return detector_class(method)()


def _error_rate(rate: float | None) -> float | None:
    if rate is not None and not (isinstance(rate, Real) and 0 < rate < MAX_ERROR_RATE):
        raise InputError(
            f"the expected error rate must lie above 0 and below {MAX_ERROR_RATE}, not {rate!r}"
        )
    return None if rate is None else float(rate)


def _prepare(
    study: Study, design: Design, detector: Detector, scale: str, bar: Progress
) -> preprocess.Prepared:
    """Normalise the study, unless it is too large. The genes that count are known only midway."""
    samples, genes = study.values.shape
    overhead = STRIPE_BYTES * genes * min(STRIPES, samples) + SAMPLE_BYTES * samples
    fits_default = samples <= detector_class("posterior").max_samples
    advice = "use the default method, posterior" if fits_default else "split the study"
    require_samples(detector.name, samples, detector.max_samples, advice)
    require_memory(overhead, "checking this study")
    plan = preprocess.survey(study, scale, bar.stage("Recognising the scale"))
    genes = len(plan.genes)
    width = 4 if detector.preparation == "normalised" else 8
    copies = (width == 8) + (not detector.handles_design and bool(design.batches or design.sex))
    needed = (4 + copies * width) * samples * genes + detector.working_bytes(samples, genes)
    job = f"{detector.name} on {samples:,} samples and {genes:,} genes"
    require_memory(needed + overhead, job)
    return preprocess.normalise(study, plan, bar.stage("Normalising"))


def _unused(detector: Detector, samples: Samples) -> list[str]:
    """What was given, but has no place in a method of the papers."""
    given = {
        "the subjects": samples.design.subject,
        "the expected error rate": samples.expected_error_rate,
    }
    unused = [name for name, value in given.items() if value and not detector.handles_design]
    said = f"{detector.name} judges labels without {join_words(unused)}, unlike the default method."
    return [f"The method {said}"] if unused else []


def _check_records(samples: Samples, judgements: list[Judgement], bar: Progress) -> list[Outcome]:
    """The checks of the sheet's other columns, some of which build on the corrected labels."""
    prepared, design = samples.prepared, samples.design
    believed = [each.believed for each in judgements]
    outcomes = []
    if design.sex:
        outcomes.append(check_sex(prepared, design.sex, bar.stage("Checking sex")))
    if design.subject:
        conditions = [*believed, *(each.codes for each in design.batches)]
        runtime = bar.stage("Matching subjects")
        outcomes.append(
            check_subjects(prepared, design.subject, conditions, samples.twins, runtime)
        )
    if len(design.labels) > 1:
        outcomes.append(check_rows(design.labels, believed, prepared.study.samples))
    return outcomes


def _table(
    study: Study, judgements: list[Judgement], outcomes: list[Outcome], failed: list[int]
) -> pd.DataFrame:
    table: dict[str, Any] = {}
    for judgement in judgements:
        verdicts, reasons = judgement.columns["verdict"], judgement.columns["reason"]
        verdicts[failed] = "outlier"
        for row, reason in (each for outcome in outcomes for each in outcome.reasons.items()):
            reasons[row] = f"{reasons[row]} {reason[0].upper()}{reason[1:]}.".lstrip()
        prefix = judgement.assessment.prefix
        table |= {prefix + name: cells for name, cells in judgement.columns.items()}
    for outcome in outcomes:
        table |= outcome.columns
    return pd.DataFrame(table, index=study.samples)


def _settings(detector: Detector, samples: Samples) -> dict[str, Any]:
    design = samples.design
    return {
        "method": detector.name,
        "method_settings": asdict(detector) if is_dataclass(detector) else {},
        "scale": samples.prepared.plan.scale,
        "batch": [each.name for each in design.batches],
        "subject": design.subject and design.subject.name,
        "sex": design.sex and design.sex.name,
        "expected_error_rate": samples.expected_error_rate,
        "random_state": samples.seed,
    }


def _coordinates(study: Study, screening: Screening) -> pd.DataFrame:
    points = np.full((len(study.samples), 2), np.nan)
    points[screening.rows] = screening.coordinates
    return pd.DataFrame(points, index=study.samples, columns=["x", "y"])
