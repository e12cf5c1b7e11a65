"""The genes that should follow a column: those that the user expects, or that labels name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from labelsift._errors import InputError
from labelsift._text import fold, listing, quoted
from labelsift.knowledge._genes import MAX_CLASSES, find, names_in
from labelsift.knowledge._labels import CUES, genes_in, kinds_in, rows_of, with_prefixes
from labelsift.model._codes import determines
from labelsift.model._design import Design, Factor
from labelsift.model._study import Study
from labelsift.model._words import Role

#: The chance that the gene is changed in a class: named so, likely, not known, and a control.
CHANGED, _LIKELY, UNKNOWN, _CONTROL = 0.9, 0.7, 0.5, 0.03
#: The samples whose names are read.
_NAMES = 500
_EXPECTATION = re.compile(r"(?P<gene>.+?)(?::(?P<direction>low|high)(?::(?P<level>.+))?)?", re.S)
#: For some columns, each class's label and the genes that it names.
_Read = dict[int, list[tuple[str, dict[str, list[int]]]]]


@dataclass(frozen=True)
class Gene:
    """A gene's ``rows``, and for some columns the chance that it is changed in each class."""

    name: str
    rows: list[int]
    direction: Literal["low", "high"] | None
    columns: list[tuple[int, list[float]]]
    is_given: bool = False


def named_genes(
    study: Study, design: Design, columns: list[Factor], expect: Sequence[str]
) -> list[Gene]:
    """Each gene once."""
    read: _Read = {}
    copies = design.having(Role.DERIVED)[:MAX_CLASSES]
    stems = [
        re.sub(r"[\W_]+(?i:rep\w*|\w?\d+|\w)$", "", n) for n in names_in(study.samples[:_NAMES])
    ]
    for at, factor in enumerate(columns):
        if factor.role == Role.LABEL and 1 < len(factor.levels) <= MAX_CLASSES:
            labels = [with_prefixes(study, label) for label in _labels(factor, copies, stems)]
            is_genetic = any(kinds_in(each) - {"control"} for each in [str(factor.name), *labels])
            named = genes_in(study, labels) if is_genetic else [{} for _ in labels]
            read[at] = list(zip(labels, named, strict=True))
    genes = [_expected(text, study, columns, read) for text in expect]
    spelt = [each for classes in read.values() for _, named in classes for each in named.items()]
    for symbol, rows in spelt:
        gene = _gene(_as_in(study, rows[0], symbol), rows, read)
        genes += [gene] if max(gene.columns[0][1]) == CHANGED else []
    return list({tuple(gene.rows): gene for gene in reversed(genes)}.values())[::-1]


def _labels(factor: Factor, copies: list[Factor], stems: list[str]) -> list[str]:
    """Each class, with what the column's name, a copy in other words and its samples' names add."""
    labels, codes = names_in(factor.levels), factor.codes[:_NAMES].tolist()
    for copy in copies:
        if len(copy.levels) == len(labels) and determines(factor.codes, copy.codes):
            cells = dict(zip(codes, copy.cells.tolist(), strict=False))
            labels = [f"{label}; {cells.get(code, '')}" for code, label in enumerate(labels)]
    if not any(kinds_in(label) & CUES for label in labels):
        # With no class that has Cre, it is the floxed one that is meant to lack the gene.
        labels = [re.sub("(?i)floxed", "KO", label) for label in labels]
    labels = [f"{each}; of {factor.name}" if kinds_in(each) & CUES else each for each in labels]
    sizes = Counter(codes)
    for (code, stem), count in Counter(zip(codes, stems, strict=True)).items():
        if code >= 0 and 2 * count > sizes[code] > 1 and "control" not in kinds_in(labels[code]):
            labels[code] += f"; {stem}"
    return labels


def _as_in(study: Study, row: int, symbol: str) -> str:
    """A symbol as the matrix spells it."""
    name = str(study.genes[row] if study.symbols is None else study.symbols[row]) or symbol
    spelt = re.search(rf"(?<![^\W_]){re.escape(symbol)}(?![^\W_])", name, re.I)
    return spelt[0] if spelt else name


def _gene(name: str, rows: list[int], read: _Read) -> Gene:
    """The gene, with the columns that speak most plainly of a change in it."""
    chances = {at: _chances(rows, classes) for at, classes in read.items()}
    top = max(map(max, chances.values()))
    best = [(at, each) for at, each in chances.items() if max(each) == top or top <= UNKNOWN]
    kinds = [kinds_in(label) for label, _ in read[best[0][0]]]
    said = [each for each, chance in zip(kinds, best[0][1], strict=True) if chance > UNKNOWN]
    is_low, is_high = (any(kind in each for each in said) for kind in ("low", "high"))
    is_high |= bool(said) and not any(said) and any("vector" in each for each in kinds)
    return Gene(name, rows, None if is_low == is_high else "low" if is_low else "high", best)


def _chances(rows: list[int], classes: list[tuple[str, dict[str, list[int]]]]) -> list[float]:
    def chance(label: str, named: dict[str, list[int]]) -> float:
        kinds, is_named = kinds_in(label), rows in named.values()
        if kinds & {"control", "vector"} and not (is_named and kinds & CUES):
            return _CONTROL
        if is_named or named:
            return CHANGED if is_named else _CONTROL
        if any(rows in others.values() for _, others in classes):
            return UNKNOWN if kinds & {"low", "high"} else _CONTROL
        return _LIKELY if kinds & CUES else UNKNOWN

    return [chance(*each) for each in classes]


def _expected(text: str, study: Study, columns: list[Factor], read: _Read) -> Gene:
    parts = _EXPECTATION.fullmatch(text.strip())
    name, direction, level = parts.groups() if parts else (text, None, None)
    rows = rows_of(study, name.upper())
    rows = rows or find(replace(study, symbols=None), [name.upper()]).get(name.upper(), [])
    rows = rows or [at for at, each in enumerate(names_in(study.genes)) if each == name]
    if not rows:
        raise InputError(
            f"the expected gene {quoted(name)} is not in the matrix, whose genes are "
            f"{listing(study.genes[:3])} and so on. Write GENE, GENE:low:CLASS or GENE:high:CLASS"
        )
    if not read:
        raise InputError(f"no label has 2 to {MAX_CLASSES} classes for {quoted(name)} to follow")
    gene = replace(_gene(name, rows, read), is_given=True)
    if level is not None:
        matches = {at: [fold(each) == fold(level) for each in columns[at].levels] for at in read}
        # Beside a heterozygote, a class called KO is changed too.
        chances = {at: _chances(rows, read[at]) for at in read if any(matches[at])}
        if not chances:
            classes = listing(each for at in read for each in columns[at].levels)
            raise InputError(f"{quoted(level)} in {quoted(text)} is no class. There are {classes}")
        for at, each in chances.items():
            others = (UNKNOWN if len(each) > 2 and c > _CONTROL else _CONTROL for c in each)
            each[:] = [CHANGED if own else c for own, c in zip(matches[at], others, strict=True)]
        gene = replace(gene, columns=list(chances.items()))
    elif direction:
        # Where only the controls are known, it is the other classes that are changed.
        for _, each in gene.columns:
            each[:] = [_LIKELY if c == UNKNOWN == max(each) > min(each) else c for c in each]
    return replace(gene, direction=direction or gene.direction)  # type: ignore[arg-type]
