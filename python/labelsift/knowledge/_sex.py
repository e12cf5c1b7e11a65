"""The sex genes of the study's species."""

import re
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from labelsift.knowledge._genes import are_entrez_ids, find, vocabulary, words_in
from labelsift.model._codes import sizes_of
from labelsift.model._design import Factor, SexRecord
from labelsift.model._sexes import SEXES
from labelsift.model._study import Study
from labelsift.model._words import Role

#: Members of a protein group, which measures any of them.
_MEMBERS = re.compile(r"\s*(?:;|,|///)\s*")


@cache
def _names() -> dict[str, tuple[str, str]]:
    """Each name of a sex gene, and that gene, under the longest word of the name."""
    genes = vocabulary("sex")["names"]
    pairs = ((name, gene) for gene, names in genes.items() for name in (gene, *names.split()))
    return {max(words_in(name), key=len): (name, gene) for name, gene in pairs}


def _sex_genes(study: Study) -> tuple[list[list[int]], dict[str, Any]]:
    """The positions of the female and of the male genes, and their system in sex.toml.

    The group ``DDX3X;DDX3Y`` is no Y gene, and the row number 7503 is not XIST.
    """
    hits = [(*_names()[word], row) for word, rows in find(study, _names()).items() for row in rows]
    names = {name for name, _, _ in hits if not name.isdecimal() or are_entrez_ids(study.genes)}
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(sorted(names))})(?![^\W_])", re.I)
    found: dict[str, set[int]] = {}
    for name, gene, row in hits:
        cells = (str(each[row]) for each in (study.genes, study.symbols) if each is not None)
        if name in names and any(all(map(pattern.search, _MEMBERS.split(c))) for c in cells):
            found.setdefault(gene, set()).add(row)
    systems = vocabulary("sex")["systems"]
    system = next(each for each in systems if any(found.keys() >= set(n) for n in each["needs"]))
    sets = ([found.get(gene, ()) for gene in system.get(sex, ())] for sex in ("female", "male"))
    return [sorted(set().union(*each)) for each in sets], system


def sex_of_study(
    study: Study, records: Sequence[SexRecord], columns: list[Factor]
) -> tuple[SimpleNamespace, dict[int, list[str]], list[int]]:
    """The core's ``SexInputs``, the word for a sex that a column lacks, and the spare columns."""
    genes, system = _sex_genes(study)
    coded, extra_levels, spare = [], {}, []
    for record in records:
        factor, at = record.factor, columns.index(record.factor)
        sizes = [sizes_of(factor.codes[record.sexes == sex]) for sex in range(len(SEXES))]
        classes = [int(each.argmax()) if len(each) else len(factor.levels) for each in sizes]
        if classes[0] != classes[1]:
            coded.append((at, record.sexes, classes, record.is_worded, record.is_own))
        if len(factor.levels) in classes:
            word = SEXES[classes.index(len(factor.levels))] if record.is_worded else "the other sex"
            is_letter = record.is_worded and len(str(factor.levels[min(classes) - 1])) == 1
            extra_levels[at] = [word[0].upper() if is_letter else word]
        spare += [at] if factor.role == Role.SEX and not record.is_own else []
    words = " and ".join(word for word, rows in zip(system["words"], genes, strict=True) if rows)
    options = {name: system.get(name, False) for name in ("must_split", "is_methylation")}
    return SimpleNamespace(genes=genes, records=coded, words=words, **options), extra_levels, spare
