"""From the arguments of ``detect`` and the sheet to a design."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.intake._factors import factor_of, in_rising_order, numbers_of
from labelsift.intake._layout import are_tubes, groups_in_names, tubes_in_names, turns
from labelsift.intake._objects import columns
from labelsift.intake._roles import has_classes, is_called_a_label, role_of, words_of
from labelsift.model._codes import Codes, combined, determines, sizes_of
from labelsift.model._design import Design, Factor
from labelsift.model._findings import GROUP_FROM_NAMES
from labelsift.model._sheet_columns import find_column, suggest_label_columns
from labelsift.model._study import Study
from labelsift.model._words import MEASUREMENT, Role

#: The names of columns that may say which samples are one tube.
_TUBE = re.compile(
    r"(?:bio ?|geo )?(?:sample|library|tube|specimen|source|extract|experiment)"
    r"(?: (?:id|name|accession|number))?|geo accession.*"
)
_SPECIMEN = (Role.LABEL, Role.SUBJECT, Role.SEX)


def design_of(
    study: Study,
    y: Any,
    *,
    batch: Any,
    subject: Any,
    sex: Any,
    ignore: Iterable[str],
    one_label: bool,
    needs_label: bool,
) -> Design:
    """Give each column its role: the one that the user named, or else the one that it suggests.

    With a label named, or where the method takes ``one_label``, the other columns are not used.
    """
    if y is None and study.labels_named:
        y = list(study.label_columns)
    named = _named(study, y, batch, subject, sex)
    ignored = {find_column(study.sheet, name, role="ignored") for name in ignore}
    if both := ignored & {each.name for each in named}:
        raise InputError(f"the column {quoted(min(both))} is both named and ignored")
    taken = {each.name for each in named}
    others = [_guessed(cells) for name, cells in study.sheet.items() if str(name) not in taken]
    others = [_unused(each) if each.name in ignored else each for each in others]
    others = [replace(f, role=Role.TECHNICAL) if _names_samples(f, study) else f for f in others]
    factors = _one_of_each([*named, *sorted(others, key=lambda each: _rank(each, study))])
    factors, tubes, tubes_from = _with_tubes(factors, study, ignored)
    factors = _counted_once(factors)
    if y is not None or one_label:
        first = next((each for each in factors if each.role == Role.LABEL), None)
        kept = None if y is not None else first
        factors = [each if each.named or each is kept else _suggested(each) for each in factors]

    design = Design(tuple(factors), tubes, np.zeros(len(tubes), dtype=bool), tubes_from)
    if not design.having(*(Role.LABEL,) if one_label else (Role.LABEL, Role.SUBJECT)):
        design = _with_groups_from_names(design, study, needs_label, one_label)
    labels = design.having(Role.LABEL)
    main = [each for each in labels if each.named or is_called_a_label(each)] or labels
    return replace(
        design,
        factors=tuple(replace(each, is_main=each in main) for each in design.factors),
        turns=turns(design.first(Role.WELL), design.first(Role.PLATE)),
    )


def _named(study: Study, y: Any, batch: Any, subject: Any, sex: Any) -> list[Factor]:
    given = {Role.LABEL: y, Role.BATCH: batch, Role.SUBJECT: subject, Role.SEX: sex}
    found = {
        role: [
            replace(factor_of(each), role=role, named=True) for each in columns(cells, study, role)
        ]
        for role, cells in given.items()
    }
    labels = found[Role.LABEL]
    if y is not None and (not labels or len({each.name for each in labels}) < len(labels)):
        raise InputError("give at least one label column, and each under a name of its own")
    for each in labels:
        _require_classes(each, study)
    for role in (Role.SUBJECT, Role.SEX):
        if len(found[role]) > 1:
            raise InputError(f"give one {role} column, not {len(found[role])}")
    return [each for factors in found.values() for each in factors]


def _require_classes(label: Factor, study: Study) -> None:
    sizes = sizes_of(label.codes)
    if len(sizes) == 0:
        cause = "is empty"
    elif len(sizes) == 1:
        cause = f"has only one class, {quoted(label.levels[0])}; at least two are needed"
    elif not has_classes(label):
        cause = (
            f"has {len(sizes):,} different values in {sizes.sum():,} samples, "
            "like names or measurements and not like classes"
        )
    else:
        return
    others = study.sheet.columns.difference([label.name], sort=False)
    advice = f" {suggest_label_columns(study.sheet, exclude=[label.name])}" if len(others) else ""
    raise InputError(f"the label column {quoted(label.name)} {cause}.{advice}")


def _guessed(cells: Any) -> Factor:
    try:
        factor = factor_of(cells)
    except InputError:  # lists or the like, which nobody asked to have checked
        factor = factor_of(cells.astype(str))
    role = role_of(factor)
    if role == Role.NUMBER and (numbers := numbers_of(factor)) is not None:
        factor = in_rising_order(factor, numbers)
    return replace(factor, role=role)


def _names_samples(factor: Factor, study: Study) -> bool:
    """Several samples may share a row, as a patient's do. The key then says more than the name."""
    is_key = factor.name == study.key_column and not has_classes(factor)
    return is_key or factor.cells.tolist() == study.samples.tolist()


def _rank(factor: Factor, study: Study) -> tuple[bool, bool]:
    is_obvious = factor.name in study.label_columns
    return not is_obvious, not is_called_a_label(factor)


def _unused(factor: Factor) -> Factor:
    return replace(factor, role=Role.TECHNICAL if factor.role in MEASUREMENT else Role.UNUSED)


def _suggested(factor: Factor) -> Factor:
    if factor.role in (Role.TUBE, Role.DERIVED, Role.TECHNICAL, Role.UNUSED):
        return factor
    return replace(_unused(factor), suggested=factor.role)


def _one_of_each(factors: list[Factor]) -> list[Factor]:
    """A study has one subject, sex, plate and well. Further such columns play a plainer part."""
    plainer = {
        Role.SUBJECT: Role.LABEL,
        Role.SEX: Role.LABEL,
        Role.PLATE: Role.BATCH,
        Role.WELL: Role.TECHNICAL,
    }
    seen, result = set(), []
    for each in factors:
        is_further = each.role in seen and each.role in plainer
        seen.add(each.role)
        if is_further:
            each = replace(each, role=plainer[each.role] if has_classes(each) else Role.UNUSED)
        result.append(each)
    return result


def _with_tubes(
    factors: list[Factor], study: Study, ignored: set[str]
) -> tuple[list[Factor], Codes, str | None]:
    """The finest column that marks technical replicates, or else the samples' names."""
    free = [each for each in factors if not each.named and each.name not in ignored]
    candidates = [each for each in free if _TUBE.fullmatch(words_of(each.name))]
    design = [each for each in factors if each.role in _SPECIMEN and each not in candidates]
    for each in sorted(candidates, key=lambda each: -len(each.levels)):
        if design and are_tubes(each.codes, design):
            same = [other for other in candidates if determines(other.codes, each.codes)]
            marked = [replace(f, role=Role.TUBE) if f in same else f for f in factors]
            return marked, each.codes, each.name
    tubes = tubes_in_names(study.samples) if study.samples.dtype.kind == "O" else None
    design = design or [factor_of(groups_in_names(study.samples))] if tubes is not None else []
    if tubes is None or not are_tubes(tubes, design):
        tubes = np.arange(len(study.samples))
    return factors, tubes, None


def _counted_once(factors: list[Factor]) -> list[Factor]:
    """Mark as derived each column that nobody named, and that the others make up."""
    derived: list[Factor] = []
    # The least likely go first, so that of two names for one split the likelier stays.
    for each in reversed(factors):
        if each.named or each.role not in (Role.LABEL, Role.NUMBER, Role.OUTCOME):
            continue
        others = [f for f in factors if f is not each and f not in derived and f.role in _SPECIMEN]
        if _is_combination(each, others):
            derived.append(each)
    for each in reversed(factors):
        if (
            each.named
            or each in derived
            or each.role not in (Role.LABEL, Role.NUMBER, Role.OUTCOME)
        ):
            continue
        others = [f for f in factors if f is not each and f not in derived and f.role in _SPECIMEN]
        if any(_adds_nothing(each, other) for other in others):
            derived.append(each)
    return [replace(each, role=Role.DERIVED) if each in derived else each for each in factors]


def _is_combination(factor: Factor, others: list[Factor]) -> bool:
    """Whether it only joins coarser columns, as a group joins genotype and time."""
    coarser = [each for each in others if len(each.levels) < len(factor.levels)]
    parts = [each.codes for each in coarser if determines(factor.codes, each.codes)]
    return len(parts) > 1 and determines(combined(parts, len(factor.codes)), factor.codes)


def _adds_nothing(factor: Factor, other: Factor) -> bool:
    """Whether ``other`` determines it, and is the better one to check.

    A genotype is a label although the animal, or its cage, determines it.
    """
    if not determines(other.codes, factor.codes) or ((other.codes < 0) & (factor.codes >= 0)).any():
        return False
    if factor.role == Role.NUMBER or len(other.levels) == len(factor.levels):
        return True
    return other.role == Role.LABEL and (other.named or is_called_a_label(other))


def _with_groups_from_names(
    design: Design, study: Study, needs_label: bool, one_label: bool
) -> Design:
    groups = factor_of(groups_in_names(study.samples).rename(GROUP_FROM_NAMES))
    tubes = sizes_of(groups.codes[np.unique(design.tubes, return_index=True)[1]])
    has_others = bool(design.having(Role.SEX, Role.NUMBER, Role.OUTCOME)) and not one_label
    name_batches = any(determines(groups.codes, each.codes) for each in design.having(Role.BATCH))
    # Beside an assay, which needs no groups, 05CO006 is rather a code than a group's sixth sample.
    are_codes = not needs_label and all(str(name).isalnum() for name in study.samples)
    is_design = not (are_codes or (has_others and name_batches))
    if has_classes(groups) and (tubes > 1).sum() > 1 and is_design:
        label = replace(groups, role=Role.LABEL)
        return replace(design, factors=(label, *design.factors), from_names=True)
    if one_label or (needs_label and not has_others):
        if study.sheet.columns.empty and not study.sources:
            raise InputError("no labels were given; pass one for each sample as y")
        raise InputError(
            "there is nothing to check: neither a column nor the samples' names put the samples "
            f"into groups. {suggest_label_columns(study.sheet)}"
        )
    return design
