"""All that is known, in the core's codes, and what the core found, in the user's words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._text import counted, quoted
from labelsift.knowledge._genes import vocabulary
from labelsift.knowledge._named import UNKNOWN, Gene, named_genes
from labelsift.knowledge._reference import reference_of
from labelsift.knowledge._sex import sex_of_study
from labelsift.knowledge._tissues import tissues_of
from labelsift.model._codes import NONE, Codes
from labelsift.model._design import Design, Factor
from labelsift.model._findings import NamedGene
from labelsift.model._study import Study


@dataclass(frozen=True, eq=False)
class Inputs:
    """The core's ``knowledge::Inputs``, whose positions refer to ``columns``.

    ``extra_levels`` has, by column, the words for the classes that follow its levels.
    """

    columns: list[Factor]
    extra_levels: dict[int, list[str]]
    sex: SimpleNamespace
    genes: list[Gene]
    tissues: SimpleNamespace | None
    reference: SimpleNamespace | None
    spare: list[int]


@dataclass(frozen=True, eq=False)
class Told:
    """What is known says of the study, beside its flags."""

    measures: dict[str, NDArray[np.float64]]
    inferred_sex: Codes | None
    sex_column: str | None
    #: By column, what it was held against.
    evidence: dict[str, tuple[str, ...]]
    named_genes: tuple[NamedGene, ...]
    notes: list[str]


def inputs(
    study: Study,
    design: Design,
    columns: list[Factor],
    expect: Sequence[str] = (),
    reference: Study | None = None,
) -> Inputs:
    """Resolve every name. The columns that may record sex are added to ``columns``."""
    every = list(dict.fromkeys([*columns, *(record.factor for record in design.sexes)]))
    sex, extra_levels, spare = sex_of_study(study, design.sexes, every)
    earlier = reference_of(study, reference, every, extra_levels) if reference else None
    genes, tissues = named_genes(study, design, every, expect), tissues_of(study, design, every)
    return Inputs(every, extra_levels, sex, genes, tissues, earlier, spare)


def told(known: Inputs, found: _core.KnowledgeFindings) -> Told:
    """Name what the core found."""
    levels = zip(("xist", "y_genes"), found.sex_levels, strict=False)
    measures = {name: values for name, values in levels if np.isfinite(values).any()}
    genes = []
    for gene, (at, values, _) in zip(known.genes, found.genes, strict=False):
        factor, chances = known.columns[at], dict(gene.columns)[at]
        level = factor.levels.tolist()[np.argmax(chances)] if max(chances) > UNKNOWN else None
        genes.append(NamedGene(gene.name, factor.name, gene.direction, level, gene.is_given))
        measures[f"gene_{gene.name}"] = values
    sex = None if found.sex_column is None else known.columns[found.sex_column].name
    fits = zip(known.reference.columns if known.reference else (), found.reference, strict=False)
    sources: dict[str, Sequence[int | None]] = {
        "sex genes": [found.sex_column],
        "tissue markers": found.tissue_columns,
        "reference": [column[0] for column, fit in fits if fit == "used"],
    }
    evidence = {
        factor.name: tuple(source for source, columns in sources.items() if at in columns)
        for at, factor in enumerate(known.columns)
    }
    return Told(
        measures, found.inferred_sex, sex, evidence, tuple(genes), list(_notes(known, found))
    )


def _notes(known: Inputs, found: _core.KnowledgeFindings) -> Iterator[str]:
    say, names = vocabulary("notes"), [quoted(factor.name) for factor in known.columns]
    if known.sex.records and found.sex_column is None:
        is_called = found.inferred_sex is not None and 2 * np.mean(found.inferred_sex != NONE) > 1
        why = "unfit" if is_called else "unclear" if known.sex.words else "absent"
        columns = " or ".join(names[record[0]] for record in known.sex.records)
        yield say["sex"][why].format(genes=known.sex.words, columns=columns)
    elif found.sex_column is not None and found.inferred_sex is not None:
        called = counted(int((found.inferred_sex != NONE).sum()))
        yield say["sex"]["inferred"].format(genes=known.sex.words, samples=called)
    for gene, (at, _, differs) in zip(known.genes, found.genes, strict=False):
        source = say["gene"]["given" if gene.is_given else "read"]
        outcome = say["gene"]["differs" if differs else "same"]
        yield f"{source} {outcome}".format(gene=quoted(gene.name), column=names[at])
    if known.genes and not found.genes:
        yield say["gene"]["unused"]
    yield from (say["tissues"].format(column=names[at]) for at in found.tissue_columns)
    if known.reference:
        for (at, *_), fit in zip(known.reference.columns, found.reference, strict=False):
            yield say["reference"][fit].format(column=names[at])
        if not found.reference:
            yield say["reference"]["no column"]
