"""The call that checks a study: it reads arguments, runs the pipeline and words the findings."""

import datetime
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from labelsift._check import check
from labelsift._errors import InputError
from labelsift._result import Result
from labelsift._text import quoted
from labelsift.detectors import METHODS, detector_class
from labelsift.detectors._base import Detector, Method
from labelsift.intake._arrays import whole_number
from labelsift.intake._assays import as_assays
from labelsift.intake._design import design_of
from labelsift.intake._objects import as_study
from labelsift.knowledge import with_symbols
from labelsift.model._findings import InputFile, Provenance
from labelsift.pipeline._prepare import Options
from labelsift.runtime._memory import refusing_memory_errors
from labelsift.runtime._progress import Progress
from labelsift.runtime._writing import sha256

#: From this share of wrong labels on, the wrong ones could as well be the right ones.
MAX_ERROR_RATE = 0.5
#: More files than this are one for each sample.
MAX_NAMED_FILES = 5
PLAIN_NAMES = frozenset({"counts", "data", "expression", "matrix", "salmon", "tpm"})


def detect(
    X: Any,
    y: Any = None,
    *,
    method: str | Method = "posterior",
    batch: Any = None,
    subject: Any = None,
    sex: Any = None,
    ignore: str | Iterable[str] = (),
    assays: Mapping[str, Any] | None = None,
    expect: str | Iterable[str] = (),
    genotypes: Any = None,
    reference: Any = None,
    scale: str = "auto",
    expected_error_rate: float | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool | None = None,
) -> Result:
    """Check a sample sheet against the expression, and say what happened to it.

    Parameters
    ----------
    X : Study, AnnData, data frame, array or sparse matrix of shape (samples, genes)
        Values as published, with NaN for missing ones. They are never changed.
    y : array-like of shape (samples,) or (samples, labels), or column names, optional
        The labels, which are judged together. A pandas Series is joined to a data frame by sample
        name. Column names refer to the study's sheet, ``.obs`` or the data frame itself. With no
        label named, every column of the sheet is given a role, and all are checked.
    method : str or method
        ``posterior``, ``cl-stability``, ``looe-sensitivity``, ``mfmw-outlier``, ``loo`` or
        ``furey``, or a method with its settings, such as ``CLStability(classifier="knn")``.
    batch : like ``y``, optional
        One or several factors whose effects must not count for or against a label.
    subject : array-like of shape (samples,) or column name, optional
        Who each sample came from. A subject's samples should resemble each other.
    sex : array-like of shape (samples,) or column name, optional
        The recorded sex, which is checked against XIST and the Y genes.
    ignore : column names, optional
        Columns of the sheet to leave out.
    assays : dict, optional
        Further assays of the same specimens, by name. Each is like ``X``, or the path of a file,
        and is joined by sample name.
    expect : str or list of str, optional
        Genes that should follow the labels, as ``GENE``, ``GENE:low:CLASS`` or ``GENE:high:CLASS``.
    genotypes : path, optional
        A comparison of the samples' genotypes, such as somalier's ``pairs.tsv``.
    reference : Study, AnnData or path, optional
        An earlier study with the same columns, which is trusted.
    scale : {"auto", "counts", "tpm", "intensity", "ratio", "log", "log-ratio", "ct", "beta"}
        Or ``"log-or-ct"``, for logs that may rise or fall with abundance.
    expected_error_rate : float, optional
        The share of labels believed to be wrong, above 0 and below 0.5.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    random_state : int
        Recorded only; no method has a random step. ``None`` means 0.
    progress : bool, optional
        Whether a call that lasts over a second shows its progress on standard error. The
        default shows it on a terminal only.

    Raises
    ------
    InputError
        If the data or a setting cannot be used, or the job cannot fit in memory.
    """
    seed = 0 if random_state is None else whole_number("the seed", random_state, minimum=0) % 2**64
    expected = (expect,) if isinstance(expect, str) else tuple(expect)
    method, rate = _method(method), expected_error_rate
    if rate is not None and not (isinstance(rate, Real) and 0 < rate < MAX_ERROR_RATE):
        limits = f"above 0 and below {MAX_ERROR_RATE}"
        raise InputError(f"the expected error rate must lie {limits}, not {rate!r}")
    if isinstance(reference, str | os.PathLike):
        from labelsift.io._reading import read_study

        reference = read_study(reference, n_jobs=n_jobs, progress=progress)
    if reference is not None and (reference := as_study(reference)).sheet.columns.empty:
        raise InputError("the reference has no sample sheet; read it with its own, as a study is")
    if isinstance(method, Detector) and (expected or reference):
        raise InputError("expected genes and a reference need the default method, posterior")
    options = Options(method, scale, rate and float(rate), seed, expected, genotypes, reference)
    with Progress(progress, n_jobs) as bar, refusing_memory_errors("checking this study"):
        study = with_symbols(as_study(X, (y, batch, subject, sex)))
        others = as_assays(assays, study, n_jobs, progress)
        design = design_of(
            study,
            y,
            batch=batch,
            subject=subject,
            sex=sex,
            ignore=[ignore] if isinstance(ignore, str) else ignore,
            one_label=isinstance(method, Detector),
            needs_label=not (others or genotypes),
            has_reference=reference is not None,
        )
        findings = check(study, design, others, options, bar)
    read = filter(None, (study, reference, *others.values(), findings))
    sources = tuple(dict.fromkeys(path for each in read for path in each.sources))
    return replace(Result(**vars(findings)), sources=sources, provenance=_provenance(sources))


def _method(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"there is no method {quoted(method)}; choose {', '.join(METHODS)}")
    return detector_class(method)()


def _provenance(sources: tuple[Path, ...]) -> Provenance:
    """A study has its matrix's name, or its folder's if that says nothing or there are many."""
    inputs, name = [], sources[0].name.partition(".")[0] if sources else ""
    for path in filter(Path.is_file, sources):
        with path.open("rb") as file:
            inputs.append(InputFile(path.name, os.fstat(file.fileno()).st_size, sha256(file)))
    if len(sources) > MAX_NAMED_FILES:
        name = Path(os.path.commonpath([path.absolute() for path in sources[:2]])).name
    elif name.lower() in PLAIN_NAMES:
        name = sources[0].absolute().parent.name
    return Provenance(name, tuple(inputs), datetime.date.today().isoformat())
