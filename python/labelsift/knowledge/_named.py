"""The genes that should follow a column: those that the user expects, or that labels name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from labelsift._errors import InputError
from labelsift._text import fold, listing, quoted
from labelsift.knowledge._genes import MAX_CLASSES, find, has_names, names_in
from labelsift.knowledge._labels import CUES, LOW, Label, kinds_in, read, rows_by_name, unglued
from labelsift.model._codes import determines
from labelsift.model._design import Design, Factor
from labelsift.model._study import Study
from labelsift.model._words import Role

#: The chance that the gene is changed in a class: named so, likely, not known, and a control.
CHANGED, _LIKELY, UNKNOWN, _CONTROL = 0.9, 0.7, 0.5, 0.03
#: The samples whose names are read.
_NAMES = 500
_EXPECTATION = re.compile(
    r"(?P<gene>.+?)(?::\s*(?P<direction>low|high|down|up)\s*(?::\s*(?P<level>.+))?)?", re.S | re.I
)
_CONTROLS = frozenset({"control", "vector"})
_Rows = tuple[int, ...]
#: For some columns, what each class's label says.
_Read = dict[int, list[Label]]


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
    if not (expect or has_names(study)):
        return []
    said: _Read = {}
    copies = design.having(Role.DERIVED)[:MAX_CLASSES]
    stems = [
        re.sub(r"[\W_]+(?i:rep\w*|\w?\d+|\w)$", "", n) for n in names_in(study.samples[:_NAMES])
    ]
    for at, factor in enumerate(columns):
        if factor.role == Role.LABEL and 1 < len(factor.levels) <= MAX_CLASSES:
            labels = unglued(study, _labels(factor, copies, stems))
            is_genetic = any(kinds_in(each) - {"control"} for each in [str(factor.name), *labels])
            said[at] = read(study, labels, is_genetic)
    genes = [_expected(text, study, columns, said) for text in expect]
    for classes in said.values():
        for rows, mention in {r: m for each in classes for r, m in each.genes.items()}.items():
            chances = _chances(rows, classes)
            if _is_meant(rows, classes) and max(chances) == CHANGED > min(chances):
                genes.append(_gene(_as_in(study, rows[0], mention.symbol), rows, said))
    return list({tuple(gene.rows): gene for gene in reversed(genes)}.values())[::-1]


def _labels(factor: Factor, copies: list[Factor], stems: list[str]) -> list[str]:
    """Each class, with what the column's name, a copy in other words and its samples' names add."""
    labels, codes = names_in(factor.levels), factor.codes[:_NAMES].tolist()
    for copy in copies:
        if len(copy.levels) == len(labels) and determines(factor.codes, copy.codes):
            cells = dict(zip(codes, copy.cells.tolist(), strict=False))
            labels = [f"{label}; {cells.get(code, '')}" for code, label in enumerate(labels)]
    # The gene may be in the name, as in KO under `Chd8`, or the change, as in FOXA1 under `shRNA`.
    is_cued = bool(kinds_in(str(factor.name)) & CUES)
    for code, label in enumerate(labels):
        if kinds_in(label) & CUES or (is_cued and not kinds_in(label) & _CONTROLS):
            labels[code] += f"; {factor.name}"
    sizes = Counter(codes)
    for (code, stem), count in Counter(zip(codes, stems, strict=True)).items():
        if code >= 0 and 2 * count > sizes[code] > 1 and "control" not in kinds_in(labels[code]):
            labels[code] += f"; in {stem}"
    return labels


def _as_in(study: Study, row: int, symbol: str) -> str:
    """A symbol as the matrix spells it."""
    name = str(study.genes[row] if study.symbols is None else study.symbols[row]) or symbol
    spelt = re.search(rf"(?<![^\W_]){re.escape(symbol)}(?![^\W_])", name, re.I)
    return spelt[0] if spelt else name


def _is_meant(rows: _Rows, classes: list[Label]) -> bool:
    """Whether a gene is what was changed. In WT_IL6 and KO_IL6, it is what the cells were given."""
    naming = [each for each in classes if rows in each.genes]
    is_plain = any(each.genes[rows].is_own and not each.genes[rows].is_common for each in naming)
    is_cued_without = any(
        each.kinds & CUES and not each.genes and not each.kinds & _CONTROLS for each in classes
    )
    return is_plain or not (is_cued_without or any("control" in each.kinds for each in naming))


def _change(rows: _Rows, label: Label, classes: list[Label]) -> frozenset[str] | None:
    """The kinds of word that say how the gene is changed in a class, or None if it is not."""
    own = label.genes[rows].kinds if rows in label.genes else frozenset()
    if cues := own & CUES:
        return cues - {"high"} if "prefix" in cues else cues
    if "flox" in own or (rows not in label.genes and "flox" in label.kinds):
        # Without Cre a floxed allele is a control, unless no class has any other change.
        is_cut = bool(label.kinds & {"cre", "low"}) and not own & {"control"}
        is_only = not any(each.kinds & (CUES | {"cre"}) for each in classes)
        return frozenset({"low"} | label.free & {"het"}) if is_cut or is_only else None
    cues = label.free & CUES
    if cues and rows in label.genes and "control" not in own:
        return cues
    is_control = "control" in label.kinds or ("vector" in label.kinds and rows not in label.genes)
    return None if is_control or (label.kinds & CUES and not cues) else cues


def _chances(rows: _Rows, classes: list[Label]) -> list[float]:
    """The chance that the gene is changed in each class."""
    changes = [_change(rows, each, classes) for each in classes]
    is_named = any(rows in each.genes for each in classes)

    def chance(label: Label, change: frozenset[str] | None) -> float:
        if change is None:
            return _CONTROL
        if "undone" in label.kinds:
            return UNKNOWN if change else _CONTROL
        if rows in label.genes:
            return CHANGED
        if is_named:
            return UNKNOWN if change and not label.genes else _CONTROL
        return _LIKELY if change or "cre" in label.kinds else UNKNOWN

    chances = [*map(chance, classes, changes)]
    # Where every class lacks some of the gene, those that keep one copy are the controls.
    are_het = [bool(change and "het" in change) for change in changes]
    if min(chances) > UNKNOWN and not all(are_het):
        return [_CONTROL if is_het else c for is_het, c in zip(are_het, chances, strict=True)]
    return chances


def _gene(name: str, rows: _Rows, said: _Read) -> Gene:
    """The gene, with the columns that speak most plainly of a change in it."""
    chances = {at: _chances(rows, classes) for at, classes in said.items()}
    top = max(map(max, chances.values()))
    best = [(at, each) for at, each in chances.items() if max(each) == top or top <= UNKNOWN]
    classes = said[best[0][0]]
    changed = [each for each, chance in zip(classes, best[0][1], strict=True) if chance > UNKNOWN]
    cues = {kind for each in changed for kind in _change(rows, each, classes) or ()}
    has_vector = any(
        "carrier" in each.kinds or ("vector" in each.kinds and rows not in each.genes)
        for each in classes
    )
    is_low = bool(cues & LOW)
    is_high = "high" in cues or (has_vector and not cues and any(rows in c.genes for c in changed))
    return Gene(name, [*rows], None if is_low == is_high else "low" if is_low else "high", best)


def _expected(text: str, study: Study, columns: list[Factor], said: _Read) -> Gene:
    parts = _EXPECTATION.fullmatch(text.strip())
    name, direction, level = parts.groups() if parts else (text, None, None)
    name, word = name.strip(), name.strip().upper()
    rows = find(study, [word]).get(word) or rows_by_name(study, [word]).get(word)
    rows = rows or find(replace(study, symbols=None), [word]).get(word, [])
    rows = rows or [at for at, each in enumerate(names_in(study.genes)) if each == name]
    if not rows:
        raise InputError(
            f"the expected gene {quoted(name)} is not in the matrix, whose genes are "
            f"{listing(study.genes[:3])} and so on. Write GENE, GENE:low:CLASS or GENE:high:CLASS"
        )
    if not said:
        raise InputError(f"no label has 2 to {MAX_CLASSES} classes for {quoted(name)} to follow")
    gene = replace(_gene(name, tuple(rows), said), is_given=True)
    if level is not None:
        matches = {at: [fold(each) == fold(level) for each in columns[at].levels] for at in said}
        # Beside a heterozygote, a class called KO is changed too.
        chances = {at: _chances(tuple(rows), said[at]) for at in said if any(matches[at])}
        if not chances:
            classes = listing(each for at in said for each in columns[at].levels)
            raise InputError(f"{quoted(level)} in {quoted(text)} is no class. There are {classes}")
        for at, each in chances.items():
            others = (UNKNOWN if len(each) > 2 and c > _CONTROL else _CONTROL for c in each)
            each[:] = [CHANGED if own else c for own, c in zip(matches[at], others, strict=True)]
        gene = replace(gene, columns=list(chances.items()))
    elif direction:
        # Where only the controls are known, it is the other classes that are changed.
        for _, each in gene.columns:
            each[:] = [_LIKELY if c == UNKNOWN == max(each) > min(each) else c for c in each]
    if direction:
        return replace(gene, direction="low" if direction.lower() in ("low", "down") else "high")
    return gene
