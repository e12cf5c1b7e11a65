"""Acting on a result: the repairs of a whole sheet, or new labels for one column.

The latter is Malossini's correction heuristic, for the suspects of any method.
"""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd

from labelsift._detect import detect
from labelsift._errors import InputError
from labelsift._result import Result
from labelsift._text import listing, quoted
from labelsift.detectors import detector_class
from labelsift.intake._design import guessed
from labelsift.intake._objects import as_study
from labelsift.intake._roles import describes_specimen
from labelsift.model._mending import Mending, Request, checked_cells, mending
from labelsift.model._sheet_columns import new_cells, original_name, require_unchanged, rows_of
from labelsift.model._words import Role, Standing

Rows = dict[Any, list[int]]


def repair(
    result: Result,
    sheet: pd.DataFrame,
    *,
    accept: Iterable[int | Literal["sure"]] | Literal["sure"] = (),
    exchange: Iterable[Sequence[Any]] = (),
) -> pd.DataFrame:
    """A new sheet, with each repair applied that is safe or accepted.

    A repair changes the columns that were checked, and those that follow from them. Their old
    values go in ``<column>_original``. Relabelling on expression alone inflates later results, so
    confirm each change by records or genotype.

    Parameters
    ----------
    result
        From :func:`labelsift.detect`.
    sheet
        The sheet that was checked, with the samples' names in its index or in a column. It is not
        changed.
    accept
        Further repairs to apply: their numbers in ``result.repairs``, counted from 1, or ``"sure"``
        for all that have a probability above 0.9 and no rival.
    exchange
        Pairs of samples whose tubes are confirmed to have been exchanged. Every column that
        describes the specimens moves with them. Where there is none, their files are exchanged.

    Raises
    ------
    InputError
        If the sheet no longer holds the values that were checked.
    """
    if not isinstance(result, Result) or not isinstance(sheet, pd.DataFrame):
        raise InputError("repair takes the Result of detect, and the sheet as a pandas data frame")
    samples, names = result.table.index.tolist(), {str(each): each for each in sheet.columns}
    key, owners = _owners(result, sheet)
    listed, rows = np.flatnonzero(owners >= 0), Rows()
    for row in listed.tolist():
        rows.setdefault(samples[owners[row]], []).append(row)
    for name, recorded in checked_cells(result, names).items():
        checked, now = [recorded[at] for at in owners[listed]], sheet[names[name]].iloc[listed]
        require_unchanged(
            name, checked, now, lambda at: f"sample {quoted(samples[owners[listed[at]]])}"
        )
    is_one = isinstance(accept, str) or not isinstance(accept, Iterable)
    accepted: list[Any] = [accept] if is_one else [*accept]
    plan = planned(result, sheet.rename(columns=str), key, rows, Request(accepted, list(exchange)))
    mended = sheet.copy()
    for name in dict.fromkeys([*plan.values, *plan.copies]):
        old, changes = sheet[names[name]], (plan.copies.get(name, {}), plan.values.get(name, {}))
        copied, written = new_cells(old.tolist(), rows, *changes)
        cells = _replaced(old, {row: old.iloc[source] for row, source in copied.items()} | written)
        if not cells.equals(old):
            mended[names[name]], mended[original_name(name, mended.columns)] = cells, old
    return mended.iloc[~np.isin(owners, [samples.index(each) for each in plan.dropped])]


def planned(
    result: Result, sheet: pd.DataFrame, key: str | None, rows: Rows, request: Request
) -> Mending:
    """What to change in a sheet whose ``key`` column names the samples, which have these rows."""
    plan = mending(result, set(sheet.columns) - {key}, request)
    has_moves = any(repair.moves for repair in plan.applied) and not request.drop
    if not (plan.exchanged or has_moves):
        return plan
    # A sheet may lie within the matrix, whose genes must not move.
    known = sheet if len(sheet.columns) <= result.n_genes else result.roles
    factors = [guessed(cells) for name, cells in sheet.items() if name != key and name in known]
    varying = [each for each in factors if each.cells.nunique(dropna=False) > 1]
    roles = {name: role for name, role in result.roles.items() if role != Role.UNUSED}
    specimen = [f.name for f in varying if describes_specimen(f, roles.get(f.name, f.role))]
    if has_moves:
        mended = {k.name for k in result.columns if k.follows or k.standing == Standing.CHECKED}
        plan.unmoved += (name for name in specimen if name not in mended.union(plan.values))
    plan.moves_files = bool(plan.exchanged) and not specimen
    for first, second in plan.exchanged:
        moves = dict(zip(first, cycle(second))) | dict(zip(second, cycle(first)))
        names = specimen or [each.name for each in varying]
        sizes = [[len(rows_of(rows, each)) for each in tube] for tube in (first, second)]
        # Two files cannot go where three were, but the rows can trade their names.
        if plan.moves_files and sizes[0] != sizes[1]:
            names = [key] if key and len(first) == len(second) else []
        if not names:
            raise InputError(
                f"the sheet holds nothing that {quoted(first[0])} and {quoted(second[0])} can "
                "exchange; exchange their names in the matrix"
            )
        both = sheet.iloc[[row for each in first + second for row in rows[each]]]
        for name in (name for name in names if both[name].astype(str).nunique(dropna=False) > 1):
            plan.copies.setdefault(name, {}).update(moves)
    return plan


def _owners(result: Result, sheet: pd.DataFrame) -> tuple[str | None, Any]:
    """The column that names the samples, if the index does not, and each row's sample or -1."""
    samples = pd.Index(list(map(str, result.table.index.tolist())))
    found: dict[str | None, Any] = {}
    for name, cells in [(None, sheet.index), *((str(k), cells) for k, cells in sheet.items())]:
        found[name] = samples.get_indexer(pd.Index(list(map(str, cells.tolist()))))
    key = max(found, key=lambda name: len(set(found[name]) - {-1}))
    if (found[key] >= 0).any():
        return key, found[key]
    is_unnamed = any(isinstance(each.index, pd.RangeIndex) for each in (result.table, sheet))
    if is_unnamed and len(sheet) == len(samples):
        return None, np.arange(len(sheet))
    raise InputError(f"the sheet names none of the result's samples, such as {listing(samples, 3)}")


def correct(
    result: Result,
    *,
    label: str | None = None,
    action: Literal["relabel", "drop"] = "relabel",
    selective: bool = False,
    data: Any = None,
    batch: Any = None,
    subject: Any = None,
    sex: Any = None,
    n_jobs: int | None = None,
) -> pd.Series:
    """New labels, in which each sample whose label is wrong has its suggested one.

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
    batch, subject, sex
        For selective correction: the values that ``detect`` was given, if they were not columns
        of ``data``.

    Returns
    -------
    pandas.Series
        Indexed like ``result.table``. A suspect with no suggested label becomes missing. A sample
        that only contradicts its sex or subject, or is part of a tie, keeps its label.
    """
    if not isinstance(result, Result):
        raise InputError(f"correct takes the Result of detect, not a {type(result).__name__}")
    if action not in ("relabel", "drop"):
        raise InputError(f'the action must be "relabel" or "drop", not {action!r}')
    assessment = result.assessment(label)
    labels = result.table[f"{assessment.prefix}label"].rename(assessment.label)
    new = {each.row: each.suggested for each in result.wrong_labels(assessment.label)}
    if selective and data is None:
        raise InputError("selective correction needs data=, the study that was checked")
    if selective and new:
        hidden = _replaced(labels.astype(object), dict.fromkeys(new))
        again = _second_opinion(result, hidden, data, (batch, subject, sex), n_jobs).tolist()
        new = {
            row: value for row, value in new.items() if value is not None and again[row] == value
        }
    return _replaced(labels, new if action == "relabel" else dict.fromkeys(new))


def _second_opinion(
    result: Result, hidden: pd.Series, data: Any, design: tuple[Any, Any, Any], n_jobs: int | None
) -> pd.Series:
    """The labels that the result's own method suggests for the samples that have none."""
    settings = result.settings
    recorded = (settings["batch"] or None, settings["subject"], settings["sex"])
    pairs = zip(design, recorded, strict=True)
    batch, subject, sex = (old if new is None else new for new, old in pairs)
    study = as_study(data, [*(each.label for each in result.assessments), batch, subject, sex])
    if not study.samples.equals(hidden.index) or len(study.genes) != result.n_genes:
        raise InputError(
            "data= must be the study that was checked, but its samples or genes differ"
        )
    if hidden.nunique() < 2:
        return hidden

    def given(column: Any) -> Any:
        """A column that the data lack is the result's own copy."""
        names = [column] if isinstance(column, str) else column
        are_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
        return result.sheet[names] if are_names and set(names) <= set(result.sheet) else column

    # A result of an earlier release may hold settings that the method no longer has.
    method = detector_class(settings["method"])
    known = vars(method())
    again = detect(
        study,
        hidden,
        method=method(**{k: v for k, v in settings["method_settings"].items() if k in known}),
        batch=given(batch),
        subject=given(subject),
        sex=None if sex == hidden.name else given(sex),
        scale=settings.get("given_scale", settings["scale"]),
        expected_error_rate=settings["expected_error_rate"],
        n_jobs=n_jobs,
        random_state=settings["random_state"],
    )
    return again.table["suggested_label"]


def _replaced(cells: pd.Series, new: dict[int, Any]) -> pd.Series:
    """A copy with some rows replaced, of the same type or else of one that can hold them."""
    values = cells.to_numpy(dtype=object, copy=True)
    for row, value in new.items():
        values[row] = value
    replaced = pd.Series(values, index=cells.index, name=cells.name, dtype=object)
    if cells.dtype.kind in "iub" and replaced.isna().any():
        return replaced.astype(cells.convert_dtypes().dtype)
    typed = replaced.astype(cells.dtype)
    return typed if typed.isna().equals(replaced.isna()) else replaced
