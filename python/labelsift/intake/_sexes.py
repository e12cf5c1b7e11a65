"""Which columns may record the specimen's own sex, and what their cells mean."""

import re
from dataclasses import replace

import numpy as np

from labelsift._text import fold
from labelsift.intake._roles import PERSON, names_sex
from labelsift.model._codes import NONE
from labelsift.model._design import Factor, SexRecord
from labelsift.model._sexes import FEMALE, MALE, sex_of
from labelsift.model._words import Role

#: A name that says nothing of whose sex it is, as "maternal" or "recipient" would.
_PLAIN = re.compile(
    rf"(?:(?:sex[eo]?|gender|geschlecht|{PERSON}|sample|label|class|group|condition|self|reported"
    r"|recorded|biological|assigned|at|birth|of|code|demographics?)\b ?)+"
)
#: Columns that differ in more than this share of samples record different things.
MAX_SLIPS = 0.2


def with_sexes(factors: list[Factor]) -> tuple[list[Factor], tuple[SexRecord, ...]]:
    """The one record of the specimen's own sex, or else those among which the genes may choose."""
    records = [
        record
        for factor in factors
        if factor.role in (Role.SEX, Role.LABEL) and (record := _record(factor))
    ]
    given = next((each for each in records if each.factor.named and each.is_own), None)
    own = next((each for each in records if each.is_own), None)
    if given:
        # A label that says the same is judged in its place, so that it counts once.
        same = (each for each in records if each.factor.named and not _discord(each, given))
        return factors, (replace(next(same), is_own=True),)
    called = [each for each in records if each.factor.role == Role.SEX or _is_spelt(each.factor)]
    is_disputed = any(_discord(each, own or called[0]) > MAX_SLIPS for each in called)
    if own and not is_disputed:
        return factors, (own,)
    if is_disputed and any("xx" in fold(cell) for each in called for cell in each.factor.levels):
        # Crossed with the sex chromosomes, the recorded sex is a factor like any other.
        labels = {each.factor: replace(each.factor, role=Role.LABEL) for each in records}
        factors = [labels.get(each, each) for each in factors]
        records = [replace(each, factor=labels[each.factor]) for each in records]
    return factors, tuple(replace(each, is_own=False) for each in records)


def _record(factor: Factor) -> SexRecord | None:
    is_called = factor.role == Role.SEX or bool(names_sex(factor.words))
    cells = [fold(each).removesuffix(".0") for each in factor.levels.tolist()]
    sexes = np.array([*map(sex_of, cells), NONE])
    if not is_called and set(sexes[:-1]) != {FEMALE, MALE}:
        return None
    unknown = {"u", "9", "-9", "0" if "2" in cells else "9"}
    codes = [code for code, cell in enumerate(cells) if cell not in unknown]
    is_spelt = _is_spelt(factor)
    is_worded = is_spelt or len(codes) > 2 or NONE not in sexes[codes]
    if not is_worded:
        sexes[codes] = [FEMALE, MALE][: len(codes)]
    is_own = (is_called or is_spelt) and bool(_PLAIN.fullmatch(factor.words))
    is_given = factor.named and factor.role == Role.SEX
    return SexRecord(factor, sexes[factor.codes], is_worded, is_own or is_given)


def _is_spelt(factor: Factor) -> bool:
    """Whether a sex is written out. A letter could stand for fat or muscle as well."""
    return any(len(fold(each)) > 1 and sex_of(each) != NONE for each in factor.levels.tolist())


def _discord(first: SexRecord, second: SexRecord) -> float:
    known = (first.sexes != NONE) & (second.sexes != NONE)
    share = float((first.sexes != second.sexes)[known].sum() / max(known.sum(), 1))
    return share if first.is_worded and second.is_worded else min(share, 1 - share)
