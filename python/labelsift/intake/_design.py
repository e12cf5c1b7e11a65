"""From the arguments of ``detect`` and the sheet to a design."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, islice, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.intake import _layout as layout
from labelsift.intake import _roles as roles
from labelsift.intake._factors import factor_of, in_rising_order, without
from labelsift.intake._objects import columns
from labelsift.intake._roles import has_classes, is_design
from labelsift.intake._sexes import with_sexes
from labelsift.knowledge import names_tissues
from labelsift.model._codes import NONE, Codes, combined, determines, sizes_of
from labelsift.model._design import Design, Factor
from labelsift.model._findings import GROUP_FROM_NAMES
from labelsift.model._sheet_columns import find_column, suggest_label_columns
from labelsift.model._study import Study
from labelsift.model._words import MEASUREMENT, Role

#: The names of columns that may say which samples are one tube.
_TUBE = re.compile(
    r"(?:bio ?|geo )?(?:sample|library|tube|specimen|extract|experiment)"
    r"(?: (?:id|name|accession|no|number))?|geo accession.*"
)
_SPECIMEN = (Role.LABEL, Role.SUBJECT, Role.SEX)
_DERIVABLE = (Role.LABEL, Role.NUMBER, Role.OUTCOME)
#: A column is compared with this many of the likeliest others, which keeps the work linear.
MAX_COMPARED = 24
#: An experiment crosses a few factors. More columns that only look assigned are a cohort's traits.
MAX_UNNAMED_FACTORS = 3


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
    has_reference: bool = False,
) -> Design:
    """Give each column its role: the one that the user named, or else the one that it suggests.

    With a label named, or where the method takes ``one_label``, the other columns are not used.
    """
    if y is None and study.labels_named:
        y = list(study.label_columns)
    named = _named(study, y, batch, subject, sex)
    for label in (each for each in named if each.role == Role.LABEL and not has_classes(each)):
        if one_label or label.levels.empty or not (has_reference or names_tissues(label.levels)):
            raise _no_classes(label, study)
    ignored = {find_column(study.sheet, name, role="ignored") for name in ignore}
    if both := ignored & {each.name for each in named}:
        raise InputError(f"the column {quoted(min(both))} is both named and ignored")
    taken = {each.name for each in named}
    unnamed = (cells for name, cells in study.sheet.items() if str(name) not in taken)
    others = [guessed(cells, study.key_column) for cells in unnamed]
    factors = [*named, *sorted(others, key=lambda each: _rank(each, study))]
    controls = layout.controls(study.samples, factors)
    if controls.any():
        factors = [_without_controls(each, controls) for each in factors]
    factors = list(_one_of_each([_unused(f) if f.name in ignored else f for f in factors]))
    free = {each.name for each in others} - ignored
    factors, tubes, tubes_from = _with_tubes(factors, study, free)
    factors = _counted_once(factors)
    if y is None:
        factors = factors if one_label else _with_known_classes(factors, free, has_reference)
        factors = _with_only_grouping(factors, study, tubes, free, needs_label)
    if y is not None or one_label:
        kept = next((each for each in factors if each.role == Role.LABEL), None)
        factors = [each if each.named or each is kept else _suggested(each) for each in factors]
    factors, sexes = with_sexes(factors)
    main = {each: replace(each, is_main=True) for each in _main(factors)}
    design = Design(
        factors=tuple(main.get(each, each) for each in factors),
        tubes=tubes,
        controls=controls,
        sexes=tuple(replace(each, factor=main.get(each.factor, each.factor)) for each in sexes),
        tubes_from=tubes_from,
    )
    _require_something(design, study, needs_label, one_label)
    return replace(design, turns=layout.turns(design.first(Role.WELL), design.first(Role.PLATE)))


def _named(study: Study, y: Any, batch: Any, subject: Any, sex: Any) -> list[Factor]:
    given = {Role.LABEL: y, Role.BATCH: batch, Role.SUBJECT: subject, Role.SEX: sex}
    found = {role: list(map(factor_of, columns(given[role], study, role))) for role in given}
    labels = found[Role.LABEL]
    if y is not None and (not labels or len({each.name for each in labels}) < len(labels)):
        raise InputError("give at least one label column, and each under a name of its own")
    for role in (Role.SUBJECT, Role.SEX):
        if len(found[role]) > 1:
            raise InputError(f"give one {role} column, not {len(found[role])}")
    return [replace(each, role=role, named=True) for role in found for each in found[role]]


def _no_classes(label: Factor, study: Study) -> InputError:
    if (classes := len(label.levels)) > 1:
        cause = f"has {classes:,} different values in {sizes_of(label.codes).sum():,} samples, "
        cause += "like names or measurements and not like classes"
    elif classes:
        cause = f"has only one class, {quoted(label.levels[0])}; at least two are needed"
    else:
        cause = "is empty"
    others = study.sheet.columns.difference([label.name], sort=False)
    advice = f" {suggest_label_columns(study.sheet, exclude=[label.name])}" if len(others) else ""
    return InputError(f"the label column {quoted(label.name)} {cause}.{advice}")


def guessed(cells: pd.Series, key: str | None = None) -> Factor:
    """A column that nobody named, in the role that it suggests."""
    try:
        factor = factor_of(cells)
    except InputError:  # lists or the like, which nobody asked to have checked
        factor = factor_of(cells.astype(str))
    # Several samples may share a row, as a patient's do. The key then says more than the name.
    is_key = factor.name == key and not has_classes(factor)
    if is_key or cells.tolist() == cells.index.tolist():
        return replace(factor, role=Role.TECHNICAL)
    return _in_its_role(factor)


def _in_its_role(factor: Factor) -> Factor:
    role = roles.role_of(factor)
    return replace(in_rising_order(factor) if role == Role.NUMBER else factor, role=role)


def _without_controls(factor: Factor, controls: NDArray[np.bool_]) -> Factor:
    if factor.role in MEASUREMENT:
        return factor
    return without(factor, controls) if factor.named else _in_its_role(without(factor, controls))


def _rank(factor: Factor, study: Study) -> tuple[bool, ...]:
    is_likely = roles.names_design(words := factor.words) or roles.names_subject(words)
    return factor.name not in study.label_columns, not is_likely, bool(roles.names_title(words))


def _unused(factor: Factor) -> Factor:
    return replace(factor, role=Role.TECHNICAL if factor.role in MEASUREMENT else Role.UNUSED)


def _suggested(factor: Factor) -> Factor:
    if factor.role in (Role.TUBE, Role.DERIVED, Role.TECHNICAL, Role.UNUSED):
        return factor
    return replace(_unused(factor), suggested=factor.role)


def _one_of_each(factors: list[Factor]) -> Iterator[Factor]:
    """A study has one subject, plate and well. Further such columns play a plainer part."""
    plainer = {Role.SUBJECT: Role.LABEL, Role.PLATE: Role.BATCH, Role.WELL: Role.TECHNICAL}
    first = {each.role: each for each in reversed(factors)}
    for each in factors:
        if each.role in plainer and each is not first[each.role]:
            each = replace(each, role=plainer[each.role] if has_classes(each) else Role.UNUSED)
        yield each


def _with_tubes(
    factors: list[Factor], study: Study, free: set[str]
) -> tuple[list[Factor], Codes, str | None]:
    """The finest column that marks technical replicates, or else the samples' names."""
    candidates = [each for each in factors if each.name in free and _TUBE.fullmatch(each.words)]
    design = [each for each in factors if each.role in _SPECIMEN and each not in candidates]
    for each in sorted(candidates, key=lambda each: -len(each.levels)):
        # A "sample" such as WT_day1 may only spell out the group.
        labels = combined((f.codes for f in design if f.role == Role.LABEL), len(each.codes))
        if design and layout.are_tubes(each.codes, design) and not determines(labels, each.codes):
            same = [other for other in candidates if determines(other.codes, each.codes)]
            marked = [replace(f, role=Role.TUBE) if f in same else f for f in factors]
            return marked, each.codes, each.name
    tubes = layout.tubes_in_names(study.samples)
    if tubes is None or not layout.are_tubes(tubes, design or [_groups(study.samples, study)]):
        tubes = np.arange(len(study.samples))
    return factors, tubes, None


def _counted_once(factors: list[Factor]) -> list[Factor]:
    """Mark as derived each column that nobody named, and that the others make up."""
    likeliest = [each for each in factors if each.role in _SPECIMEN][:MAX_COMPARED]
    open_ = [f for f in factors if not f.named and f.role in _DERIVABLE]
    # The least likely go first, so that of two names for one split the likelier stays.
    related, derived = dict(_related(open_[::-1], likeliest)), set[Factor]()
    for is_made_of, each in product((_is_combination, _adds_nothing), related):
        if is_made_of(each, [f for f in related[each] if f not in derived]):
            derived.add(each)
    return [replace(each, role=Role.DERIVED) if each in derived else each for each in factors]


def _related(factors: list[Factor], others: list[Factor]) -> Iterator[tuple[Factor, list[Factor]]]:
    """Each with those others that it may determine or be determined by, all tried at once."""
    if not (factors and others):
        return
    theirs = np.array([each.codes for each in others])
    their_peers = np.array([_peers(each.codes) for each in others])
    for factor in factors:
        own = factor.codes
        is_free = _differ(theirs, theirs[:, _peers(own)]) & _differ(own, own[their_peers])
        yield factor, [other for other in compress(others, ~is_free) if other is not factor]


def _peers(codes: Codes) -> Codes:
    """For each sample one of its class, or itself if it has none."""
    rows, one = np.arange(len(codes)), np.empty(codes.max() + 2, np.int64)
    one[codes] = rows
    return np.where(codes == NONE, rows, one[codes])


def _differ(first: Codes, second: Codes) -> Any:
    return ((first != second) & (np.minimum(first, second) != NONE)).any(axis=-1)


def _is_combination(factor: Factor, others: list[Factor]) -> bool:
    """Whether it only joins coarser columns, as a group joins genotype and time."""
    coarser = [each for each in others if len(each.levels) < len(factor.levels)]
    parts = [each.codes for each in coarser if determines(factor.codes, each.codes)]
    return len(parts) > 1 and determines(combined(parts, len(factor.codes)), factor.codes)


def _adds_nothing(factor: Factor, others: list[Factor]) -> bool:
    """Whether another determines it, and is the better one to check.

    A genotype is a label although the animal, its cage or its sex determines it.
    """
    for other in others:
        if len(other.levels) < len(factor.levels) or not determines(other.codes, factor.codes):
            continue
        is_label, is_twin = other.role == Role.LABEL, len(other.levels) == len(factor.levels)
        is_better = is_label and (is_twin or other.named or is_design(other))
        is_enough = factor.role == Role.NUMBER or (is_twin and not is_design(factor))
        if (is_better or is_enough) and not ((other.codes < 0) & (factor.codes >= 0)).any():
            return True
    return False


def _with_known_classes(factors: list[Factor], free: set[str], has_reference: bool) -> list[Factor]:
    """A column of one class, or of one sample to a class, is a label if its classes are known."""
    idle = [f for f in factors if f.role == Role.UNUSED and f.name in free and len(f.levels)]
    idle = [each for each in idle if is_design(each) or each.words == "source name"]
    labels = [each for each in factors if each.role == Role.LABEL]
    known = [each for each in idle if names_tissues(each.levels)]
    if has_reference and not (known or labels):
        known = sorted(idle, key=lambda each: -len(each.levels))
    if not known or any(names_tissues(each.levels) for each in labels):
        return factors
    return [*(each for each in factors if each is not known[0]), replace(known[0], role=Role.LABEL)]


def _with_only_grouping(
    factors: list[Factor], study: Study, tubes: Codes, free: set[str], needs_label: bool
) -> list[Factor]:
    """Where no label could be the design, an outcome is, or the samples' names, or a batch."""
    said = [f for f in factors if f.role in (Role.LABEL, Role.SUBJECT) and len(f.levels) > 1]
    if any(f.role == Role.LABEL and (is_design(f) or not roles.is_covariate(f)) for f in said):
        return factors
    groupings = [each for each in factors if each.name in free and has_classes(each)]
    if outcome := next((each for each in groupings if each.role == Role.OUTCOME), None):
        return factors if roles.is_prognosis(outcome) else _first(outcome, factors)
    batches = [f for f in groupings if f.role == Role.BATCH and not roles.names_replicate(f.words)]
    for groups in _groups_in_names(factors, study, tubes, free, needs_label):
        is_said = any(determines(each.codes, groups.codes) for each in said)
        if not (is_said or any(determines(groups.codes, each.codes) for each in batches)):
            return _first(groups, factors)
    # A plain batch stays one beside subjects, covariates or an assay, which can be checked.
    sets = [each for each in batches if roles.names_set(each.words)]
    batches = sets or (batches if needs_label and not said else [])
    return _first(batches[0], factors) if batches else factors


def _first(label: Factor, factors: list[Factor]) -> list[Factor]:
    return [replace(label, role=Role.LABEL), *(each for each in factors if each.name != label.name)]


def _groups(names: Iterable[Any], study: Study) -> Factor:
    cells = pd.Series(layout.groups_in_names(names), study.samples, object, GROUP_FROM_NAMES)
    return factor_of(cells)


def _groups_in_names(
    factors: list[Factor], study: Study, tubes: Codes, free: set[str], needs_label: bool
) -> Iterator[Factor]:
    """The groups that the samples' names hold, or their titles where the names are accessions."""
    titles = [f.cells for f in factors if f.name in free and roles.names_title(f.words)]
    firsts = np.unique(tubes, return_index=True)[1]
    for names in (study.samples, *titles):
        groups = _groups(names, study)
        # Beside an assay, which needs no groups, 05CO006 is a code and not a group's sixth sample.
        are_codes = not needs_label and all(str(name).isalnum() for name in names)
        if has_classes(groups) and (sizes_of(groups.codes[firsts]) > 1).sum() > 1 and not are_codes:
            yield groups


def _main(factors: list[Factor]) -> list[Factor]:
    """What the study is about. In doubt a label is main, as that can only withhold a pass."""
    labels = [each for each in factors if each.role == Role.LABEL]
    if given := [each for each in labels if each.named]:
        return given
    several = [each for each in labels if len(each.levels) > 1]
    design = {each for each in several if is_design(each)}
    # The parts of a derived group are what it would have been.
    joined = [f.codes for f in factors if f.role == Role.DERIVED and is_design(f)][:MAX_COMPARED]
    design |= {f for f in several if any(determines(each, f.codes) for each in joined)}
    plain = [each for each in several if each not in design and not roles.is_covariate(each)]
    outcomes = [each for each in factors if each.role == Role.OUTCOME]
    if design:
        assigned = list(islice(filter(roles.could_be_design, plain), MAX_UNNAMED_FACTORS + 1))
        return [*design, *(assigned if len(assigned) <= MAX_UNNAMED_FACTORS else ())]
    return plain or [*outcomes[:1], *several] or labels


def _require_something(design: Design, study: Study, needs_label: bool, one_label: bool) -> None:
    others = () if one_label else (Role.SUBJECT, Role.SEX, Role.NUMBER, Role.OUTCOME)
    if design.having(Role.LABEL, *others) or not (one_label or needs_label):
        return
    if study.sheet.columns.empty and not study.sources:
        raise InputError("no labels were given; pass one for each sample as y")
    raise InputError(
        "there is nothing to check: neither a column nor the samples' names put the samples "
        f"into groups. {suggest_label_columns(study.sheet)}"
    )
